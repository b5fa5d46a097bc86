//! The time and memory that a process or a closure takes.

use std::io::{Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cpu_time::ProcessTime;
use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, prlimit};
use wait4::Wait4;

/// Short runs are repeated and averaged. The least of them would be too low beside a long run, which cannot dodge the
/// machine's slow spells.
const REPEATS: usize = 20;
const ENOUGH_SECONDS: f64 = 2.0;

/// What a process used, from its start to its exit.
pub(crate) struct Usage {
    /// Seconds, in user and kernel mode, of all its threads and of the children that it waited for.
    pub(crate) cpu: f64,
    pub(crate) wall: f64,
    pub(crate) peak_bytes: u64,
    /// What it wrote to its standard output.
    pub(crate) printed: String,
}

/// Runs a command once. It gives `None` if it was stopped at `limit` CPU seconds, and an error if it failed.
pub(crate) fn once(command: &mut Command, limit: u64) -> Result<Option<Usage>> {
    let (mut output, mut errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(errors.try_clone()?);
    let start = Instant::now();
    let child = command.spawn().with_context(|| format!("cannot start {command:?}"))?;
    // The limit on time ends a process with a signal that would dump its core.
    for (resource, most) in [(Resource::Core, 0), (Resource::Cpu, limit)] {
        prlimit(Some(Pid::from_child(&child)), resource, Rlimit { current: Some(most), ..getrlimit(resource) })?;
    }
    let ended = child.wait4()?;
    let (wall, cpu) = (start.elapsed().as_secs_f64(), (ended.rusage.utime + ended.rusage.stime).as_secs_f64());
    if ended.status.signal() == Some(Signal::XCPU.as_raw()) {
        return Ok(None);
    }
    ensure!(ended.status.success(), "{command:?} ended with {}:\n{}", ended.status, content(&mut errors)?);
    Ok(Some(Usage { cpu, wall, peak_bytes: ended.rusage.maxrss, printed: content(&mut output)? }))
}

/// As [`once`], with the mean CPU time of a few runs. `command` makes each run's command.
pub(crate) fn process(mut command: impl FnMut() -> Result<Command>, limit: u64) -> Result<Option<Usage>> {
    let (cpu, last) = averaged(|| {
        let usage = once(&mut command()?, limit)?;
        Ok((usage.as_ref().map_or(f64::INFINITY, |usage| usage.cpu), usage))
    })?;
    Ok(last.map(|usage| Usage { cpu, ..usage }))
}

/// The mean CPU seconds of a few calls, and what the last returned.
pub(crate) fn closure<T>(mut work: impl FnMut() -> Result<T>) -> Result<(f64, T)> {
    averaged(|| {
        let start = ProcessTime::try_now()?;
        let answer = work()?;
        Ok((start.try_elapsed()?.as_secs_f64(), answer))
    })
}

/// The mean of the seconds that a few runs report, and the last one's answer.
pub(crate) fn averaged<T>(mut run: impl FnMut() -> Result<(f64, T)>) -> Result<(f64, T)> {
    let (mut spent, mut runs) = (0.0, 0);
    loop {
        let (seconds, answer) = run()?;
        (spent, runs) = (spent + seconds, runs + 1);
        if spent >= ENOUGH_SECONDS || runs == REPEATS {
            return Ok((spent / runs as f64, answer));
        }
    }
}

fn content(file: &mut (impl Read + Seek)) -> Result<String> {
    file.rewind()?;
    Ok(std::io::read_to_string(file)?)
}
