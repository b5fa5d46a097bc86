//! From recorded times to a program of durations and dependencies.
//!
//! A trace says when things happened, and seldom why. `order` puts the threads' calls and their work in one line,
//! `streams` infers what each waited for, and `builder` keeps of a call's time only what was not waiting.

mod builder;
mod order;
mod streams;

use rgpusim_sim::{CallKind, Program};

use self::builder::Builder;
use super::api::role;
use super::recording::Recording;

/// So many queries in a row are a loop that waits for the GPU.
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

/// A program, and what else is known of its calls.
#[derive(Debug)]
pub struct Sequence {
    /// What can be replayed.
    pub program: Program,
    /// The calls of threads that neither give the GPU work nor wait for it. They delay nothing, and are left out.
    pub background_calls: usize,
    names: Vec<String>,
    /// By call of the program. It is past the names if the call has none.
    name_of: Vec<u16>,
}

impl Sequence {
    pub(super) fn of(recording: Recording, stalls: Stalls) -> Self {
        let Recording { names, calls, work, span } = recording;
        let roles: Vec<_> = names.iter().map(|name| role(name)).collect();
        let (mut builder, recorded_calls) = (Builder::new(stalls), calls.len());
        let kept_calls = if calls.is_empty() {
            order::infer_calls(work, &mut builder);
            0
        } else {
            order::merge(calls, work, &roles, &mut builder)
        };
        let (program, name_of) = builder.finish(span);
        Self { program, background_calls: recorded_calls - kept_calls, names, name_of }
    }

    /// The function of a call of the program, or nothing if the trace does not name it.
    pub fn name(&self, call: usize) -> &str {
        self.names.get(usize::from(self.name_of[call])).map_or("", String::as_str)
    }

    /// The queries that stand in long loops of nothing else.
    pub fn spinning_queries(&self) -> usize {
        let runs = self.program.calls().chunk_by(|a, b| a.kind == b.kind);
        runs.filter(|run| run[0].kind == CallKind::Query && run.len() >= SPIN).map(<[_]>::len).sum()
    }
}
