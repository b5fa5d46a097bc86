//! A process for one client, so that whatever its kernels do ends no other.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::attendance::{attend, say_farewell};
use super::printing::Printing;
use super::zone::{start_above_the_zones, steer_allocations};
use crate::channel::{Channel, broken};
use crate::device::Cuda;
use crate::protocol::Choice;
use crate::region::CHUNK;
use crate::transport::{Stream, TICK};
use crate::{Error, Limits, Result};

/// How often the server looks whether a worker has ended.
const CHECK: Duration = Duration::from_millis(10);
const LONGEST_REASON: u64 = 2000;

/// A command that calls [`work`].
#[derive(Debug, Clone)]
pub struct WorkerCommand {
    /// Its file.
    pub program: PathBuf,
    /// Its arguments.
    pub arguments: Vec<OsString>,
    /// A variable of the environment that it must not get.
    pub secret: &'static str,
}

/// It goes to the worker's standard input, which then stays open for as long as the server lives. Standard output is
/// the connection, and standard error is a file that takes the reason for its end.
#[derive(Serialize, Deserialize)]
pub(super) struct Assignment {
    pub(super) limits: Limits,
    pub(super) choice: Choice,
    pub(super) steps_per_second: f64,
}

impl WorkerCommand {
    /// Has a new worker serve the connection, and returns why that ended.
    pub(super) fn run(&self, stream: &dyn Stream, assignment: &Assignment, stop: &AtomicBool) -> Result<Error> {
        let failed = |cause: io::Error| Error::Unavailable(format!("cannot start a process for this client: {cause}"));
        let (theirs, ours) = match stream.descriptor() {
            Some(socket) => (socket.try_clone_to_owned().map_err(failed)?, None),
            None => socket_pair().map(|(theirs, ours)| (theirs, Some(ours))).map_err(failed)?,
        };
        let mut log = tempfile::tempfile().map_err(failed)?;
        let worker = start_above_the_zones(&mut Command::new(&self.program))
            .args(&self.arguments)
            .env_remove(self.secret)
            // Otherwise a module's memory would be taken later, past the count.
            .env("CUDA_MODULE_LOADING", "EAGER")
            .stdin(Stdio::piped())
            .stdout(theirs)
            .stderr(log.try_clone().map_err(failed)?)
            .spawn()
            .map_err(failed)?;
        // If this fails, the worker has ended and says why.
        let _ = worker.stdin.as_ref().map(|input| postcard::to_io(assignment, input));
        let has_ended = AtomicBool::new(false);
        Ok(thread::scope(|scope| {
            if let Some(ours) = &ours {
                scope.spawn(|| {
                    relay(stream, ours, &has_ended)
                        .map(|()| rustix::net::shutdown(&*ours, rustix::net::Shutdown::Write))
                });
                scope.spawn(|| relay(ours, stream, &has_ended));
            }
            let ending = await_end(worker, &mut log, stop).unwrap_or_else(broken);
            has_ended.store(true, Ordering::Relaxed);
            ending
        }))
    }
}

fn socket_pair() -> io::Result<(OwnedFd, OwnedFd)> {
    let prepare =
        |end: UnixStream| end.set_read_timeout(Some(TICK)).and(end.set_write_timeout(Some(TICK))).map(|()| end.into());
    let (theirs, ours) = UnixStream::pair()?;
    Ok((prepare(theirs)?, prepare(ours)?))
}

/// An RDMA connection cannot leave its process, so its bytes are passed on.
fn relay(from: &dyn Stream, to: &dyn Stream, has_ended: &AtomicBool) -> Option<()> {
    let mut bytes = vec![0; CHUNK];
    let patiently = |attempt: &mut dyn FnMut() -> io::Result<usize>| loop {
        match attempt() {
            Err(cause) if cause.kind() == ErrorKind::WouldBlock && !has_ended.load(Ordering::Relaxed) => {}
            outcome => return outcome.unwrap_or(0),
        }
    };
    while let len @ 1.. = patiently(&mut || from.receive(&mut bytes)) {
        let mut rest = &bytes[..len];
        while !rest.is_empty() {
            rest = &rest[Some(patiently(&mut || to.send(rest))).filter(|&sent| sent > 0)?..];
        }
    }
    Some(())
}

fn await_end(mut worker: Child, log: &mut File, stop: &AtomicBool) -> io::Result<Error> {
    while worker.try_wait()?.is_none() {
        if stop.load(Ordering::Relaxed) {
            worker.kill()?;
        }
        thread::sleep(CHECK);
    }
    let (status, mut said) = (worker.wait()?, Vec::new());
    log.rewind().and_then(|()| log.take(LONGEST_REASON).read_to_end(&mut said))?;
    let said = String::from_utf8_lossy(&said);
    Ok(broken(if status.success() { said.into() } else { format!("its process ended with {status} {said}") }))
}

/// Serves the one client that a server has handed to this process, and ends the process.
pub fn work() -> io::Error {
    let start = || {
        let assignment = postcard::from_io((io::stdin(), &mut [0; 64])).map_err(io::Error::other)?.0;
        let socket = io::stdout().as_fd().try_clone_to_owned()?;
        Ok((assignment, socket, Printing::capture()?))
    };
    let (Assignment { limits, choice, steps_per_second }, socket, printing) = match start() {
        Ok(started) => started,
        Err(cause) => return cause,
    };
    let end = |channel: &mut Channel, ending: &Error| -> ! {
        // Held to the end, so that only one thread says why.
        let mut log = io::stderr().lock();
        say_farewell(channel, ending);
        let _ = write!(log, "{ending}");
        exit_now()
    };
    thread::spawn(|| {
        let _ = io::stdin().read(&mut [0]);
        exit_now()
    });
    let open = || {
        steer_allocations(choice.zone);
        let cuda = Cuda::new(choice.gpu, Some(steps_per_second))?;
        Ok((cuda.open_for_programs(limits.memory)?, cuda.description(), Some(printing)))
    };
    let mut channel = Channel::new(Arc::new(socket), limits.idle);
    let Err(ending) = attend(&mut channel, limits, open, &|channel, ending| end(channel, ending));
    end(&mut channel, &ending)
}

/// The driver's handlers at exit would wait for an endless kernel. The system frees all that the process held.
#[allow(unsafe_code)]
fn exit_now() -> ! {
    // SAFETY: it has no conditions.
    unsafe { libc::_exit(0) }
}
