//! From recorded times to a program of durations and dependencies.
//!
//! A trace says when things happened, and seldom why. `order` puts the threads' calls and their work in one line,
//! `polls`, `streams` and `threads` infer what each waited for, and `builder` keeps of a call's time only what was not
//! waiting.

mod builder;
mod issued;
mod order;
mod polls;
mod streams;
mod threads;

use std::io::{self, Write};

use rgpusim_sim::{Bytes, CallKind, Cycle, Program, Rate, Stopwatch, Time, WorkKind};
use serde::{Deserialize, Serialize};

use self::builder::Builder;
use self::order::Merged;
use super::api::{Role, role};
use super::fault::Fault;
use super::recording::Recording;
use super::tape::Tape;
use crate::apps::SequenceWriter;

/// So many queries in a row may be a loop that waits for something that we do not see.
const SPIN: usize = 100;

/// What the time is taken for in which a stream had work that could start, and did not start it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Stalls {
    /// A delay, in which other jobs could use the GPU.
    #[default]
    Delays,
    /// Kernels that the profiler did not record.
    Kernels,
}

/// A call of a program, with its work. Times are nanoseconds.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Step {
    host: u64,
    kind: CallKind,
    /// It is past the names if the call has none.
    name: u16,
    work: Vec<Piece>,
    awaited: Vec<u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Piece {
    kind: WorkKind,
    stream: u16,
    time: u64,
    bytes: u64,
    dependencies: Vec<u32>,
}

impl Piece {
    fn parts(&self) -> (WorkKind, u16, Time, Bytes) {
        (self.kind, self.stream, Time::from_nanos(self.time), Bytes::new(self.bytes))
    }
}

/// A program that need not fit in memory, and the names of its calls.
#[derive(Debug)]
pub(super) struct Sequence {
    steps: Tape<Step>,
    dispatch: Time,
    names: Vec<String>,
    pub(super) merged: Merged,
}

impl Sequence {
    pub(super) fn of(mut recording: Recording, stalls: Stalls) -> Result<Self, Fault> {
        let (names, span) = (std::mem::take(&mut recording.names), recording.span);
        let roles: Vec<_> = names.iter().map(|name| role(name)).collect();
        let is_wait = |role: &Role| *role == Role::Fence || role.waits_for_earlier_work();
        let mut builder = Builder::new(stalls, !recording.calls.is_empty() && roles.iter().flatten().any(is_wait));
        let merged = if recording.calls.is_empty() {
            order::infer_calls(recording.work, &mut builder)?;
            Merged::default()
        } else {
            order::merge(recording, &roles, &mut builder)?
        };
        let (steps, dispatch) = builder.finish(span)?;
        Ok(Self { steps, dispatch, names, merged })
    }

    /// Lets no upload or download take longer than it would at this rate.
    pub(super) fn speed_up_copies(&mut self, rate: Rate) -> Result<(), Fault> {
        self.steps = self.steps.filter_map(|mut step| {
            for copy in step.work.iter_mut().filter(|work| matches!(work.kind, WorkKind::Upload | WorkKind::Download)) {
                copy.time = copy.time.min(Program::copy_time(Bytes::new(copy.bytes), rate).nanos());
            }
            Some(step)
        })?;
        Ok(())
    }

    /// Its span and its totals on a local GPU. Without its stalls, that is what the recorded work alone explains.
    pub(super) fn time(&self, has_stalls: bool) -> Result<(Time, Cycle), Fault> {
        let mut watch = Stopwatch::new(self.dispatch);
        self.steps.for_each(|step| {
            watch.call(Time::from_nanos(step.host), step.kind);
            for piece in &step.work {
                let (kind, stream, time, bytes) = piece.parts();
                let time = if has_stalls || kind != WorkKind::Stall { time } else { Time::ZERO };
                watch.issue(kind, stream, time, bytes, &piece.dependencies);
            }
            step.awaited.iter().for_each(|&work| watch.wait(work));
        })?;
        Ok(watch.stop())
    }

    /// All of it in memory.
    pub(super) fn program(&self) -> Result<Program, Fault> {
        let mut program = Program::default();
        program.set_dispatch(self.dispatch);
        self.steps.for_each(|step| {
            program.call(Time::from_nanos(step.host), step.kind);
            for piece in &step.work {
                let (kind, stream, time, bytes) = piece.parts();
                program.issue(kind, stream, time, bytes, &piece.dependencies);
            }
            step.awaited.iter().for_each(|&work| program.wait(work));
        })?;
        Ok(program)
    }

    pub(super) fn write(&self, file: &mut dyn Write) -> io::Result<()> {
        let (mut table, mut steps) = (SequenceWriter::new(file, self.dispatch)?, self.steps.read()?);
        while let Some(step) = steps.next()? {
            let name = self.names.get(usize::from(step.name)).map_or("", String::as_str);
            table.call(Time::from_nanos(step.host), step.kind, &step.awaited, name)?;
            for piece in &step.work {
                let (kind, stream, time, bytes) = piece.parts();
                table.issue(kind, stream, time, bytes, &piece.dependencies)?;
            }
        }
        table.finish()
    }

    /// The queries that stand in long loops of nothing else.
    pub(super) fn spinning_queries(&self) -> Result<usize, Fault> {
        let (mut spinning, mut in_a_row) = (0, 0);
        self.steps.for_each(|step| {
            in_a_row = if step.kind == CallKind::Query { in_a_row + 1 } else { 0 };
            spinning += if in_a_row == SPIN { SPIN } else { usize::from(in_a_row > SPIN) };
        })?;
        Ok(spinning)
    }
}
