//! What a program takes on a local GPU of its own. It hears each step once and keeps only unfinished work, so a
//! program need not fit in memory.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::{CallKind, Cycle, Program, Work, WorkKind};
use crate::{Bytes, Time};

/// The time that intervals cover, if they are added in the order of their starts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Coverage {
    total: Time,
    until: Time,
}

impl Coverage {
    /// Counts what is not covered yet.
    pub fn add(&mut self, start: Time, end: Time) {
        self.total = self.total + (end - start.max(self.until));
        self.until = self.until.max(end);
    }

    /// So far.
    pub fn total(&self) -> Time {
        self.total
    }
}

/// Takes the steps with which a [`Program`](super::Program) is built.
#[derive(Debug, Default)]
pub struct Stopwatch {
    dispatch: Time,
    host: Time,
    /// By stream, the end of its last work.
    streams: Vec<Time>,
    /// The ends of the work from the number `first` on. What is before that ended before `host`.
    ends: VecDeque<Time>,
    first: usize,
    /// The start and end of kernels and copies that later work may still precede, and which of the two each is.
    open: BinaryHeap<Reverse<(Time, Time, bool)>>,
    busy: Coverage,
    kernels: Coverage,
    calls: [u32; 5],
    bytes: [u64; 5],
}

impl Program {
    /// What it takes on a local GPU of its own, from its durations and dependencies.
    pub fn span(&self) -> Time {
        self.timing().0
    }

    /// Its totals there, as [`Stopwatch::stop`] gives them.
    pub fn totals(&self) -> Cycle {
        self.timing().1.clone()
    }

    fn timing(&self) -> &(Time, Cycle) {
        self.timing.get_or_init(|| {
            let mut watch = Stopwatch::new(self.dispatch());
            for (index, call) in self.calls().iter().enumerate() {
                watch.call(call.host, call.kind);
                for number in self.issued_by(index) {
                    let Work { kind, stream, time, bytes, .. } = self.work()[number];
                    watch.issue(kind, stream, time, bytes, self.dependencies_of(number));
                }
                self.awaited_by(index).iter().for_each(|&work| watch.wait(work));
            }
            watch.stop()
        })
    }
}

impl Stopwatch {
    /// The GPU starts each piece of work `dispatch` after it could.
    pub fn new(dispatch: Time) -> Self {
        Self { dispatch, ..Self::default() }
    }

    /// The host runs for a time, and makes a call.
    pub fn call(&mut self, host: Time, kind: CallKind) {
        self.host = self.host + host;
        self.calls[kind as usize] = self.calls[kind as usize].saturating_add(1);
        while self.ends.pop_front_if(|end| *end <= self.host).is_some() {
            self.first += 1;
        }
        self.count_starts_until(self.host);
    }

    /// The last call issues work.
    pub fn issue(&mut self, kind: WorkKind, stream: u16, time: Time, bytes: Bytes, dependencies: &[u32]) {
        let stream = usize::from(stream);
        self.streams.resize(self.streams.len().max(stream + 1), Time::ZERO);
        let ends = dependencies.iter().map(|&work| self.end_of(work));
        let ready = ends.fold(self.host.max(self.streams[stream]), Time::max);
        let start = if kind == WorkKind::Stall { ready } else { ready + self.dispatch };
        self.streams[stream] = start + time;
        self.ends.push_back(start + time);
        self.bytes[kind as usize] = self.bytes[kind as usize].saturating_add(bytes.get());
        if matches!(kind, WorkKind::Kernel | WorkKind::Upload | WorkKind::Download) {
            self.open.push(Reverse((start, start + time, kind == WorkKind::Kernel)));
        }
    }

    /// The last call waits for work.
    pub fn wait(&mut self, work: u32) {
        self.host = self.host.max(self.end_of(work));
    }

    /// The whole time, and the totals. Kernels that overlap count once, and `host` is the time in which the GPU is not
    /// computing or copying, so that the steps one after another take about as long as the program.
    pub fn stop(mut self) -> (Time, Cycle) {
        let span = self.streams.iter().copied().fold(self.host, Time::max);
        self.count_starts_until(span);
        let [_, local_calls, queries, async_calls, blocking] = self.calls;
        let [h2d, d2h, exchange, ..] = self.bytes.map(Bytes::new);
        let (host, kernel) = (span - self.busy.total(), self.kernels.total());
        let sync_calls = blocking.saturating_add(queries);
        let totals = Cycle {
            host,
            sync_calls,
            queries,
            async_calls,
            local_calls,
            h2d,
            kernel,
            d2h,
            exchange,
            ..Cycle::default()
        };
        (span, totals)
    }

    fn end_of(&self, work: u32) -> Time {
        (work as usize).checked_sub(self.first).map_or(Time::ZERO, |index| self.ends[index])
    }

    fn count_starts_until(&mut self, time: Time) {
        while let Some(&Reverse((start, end, is_kernel))) = self.open.peek().filter(|first| first.0.0 <= time) {
            self.open.pop();
            self.busy.add(start, end);
            if is_kernel {
                self.kernels.add(start, end);
            }
        }
    }
}
