//! A sequence of calls, and the work that they give the GPU. It holds durations and dependencies, and no start times.

use std::ops::Range;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::Cycle;
use crate::{Bytes, Design, Rate, Time};

/// Assumed: the part of a recorded copy that no faster link would save. Copies of a few bytes take 1 to 2 us in traces.
pub(super) const COPY_START: f64 = 2e-6;

/// What a call needs of a remote GPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum CallKind {
    /// No call, but time on the host, after which it may issue work whose call is not known.
    Host,
    /// A client can answer it itself.
    Local,
    /// It asks whether work is done.
    Query,
    /// It needs no answer.
    Async,
    /// It needs the server's answer.
    Blocking,
}

impl Design {
    /// Whether such a call makes a round trip.
    pub(crate) fn waits_for(self, kind: CallKind) -> bool {
        match kind {
            CallKind::Host => false,
            CallKind::Local | CallKind::Async => self == Self::Blocking,
            CallKind::Query => self < Self::LocalQueries,
            CallKind::Blocking => true,
        }
    }
}

impl CallKind {
    /// In the order of their numbers.
    pub const ALL: [Self; 5] = [Self::Host, Self::Local, Self::Query, Self::Async, Self::Blocking];

    /// By kind, from the keys of an app file.
    pub(super) fn counts(sync_calls: u32, queries: u32, async_calls: u32, local_calls: u32) -> [f64; 5] {
        [0, local_calls, queries, async_calls, sync_calls.saturating_sub(queries)].map(f64::from)
    }
}

/// What a stream does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum WorkKind {
    /// A copy to the device.
    Upload,
    /// A copy back.
    Download,
    /// A collective that sends bytes to the job's next GPU.
    Exchange,
    /// What takes the GPU's time and crosses no link: also a memset, and a copy within the device.
    Kernel,
    /// Nothing that the trace shows.
    Stall,
}

/// The host runs for a time and makes the call, which issues its work and then waits for any that it awaits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Call {
    /// Since the call before, with what calls cost on a local GPU and without any waiting.
    pub host: Time,
    /// What it needs.
    pub kind: CallKind,
    /// The host's time since the last call that needed the server.
    pub(super) pause: Time,
    first_work: u32,
    first_awaited: u32,
}

/// It starts once it is issued, and its stream's earlier work and its dependencies are done.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Work {
    /// What it is.
    pub kind: WorkKind,
    /// Numbered from zero.
    pub stream: u16,
    /// What it took on a local GPU of its own.
    pub time: Time,
    /// What it sends over links.
    pub bytes: Bytes,
    first_dependency: u32,
}

/// Work is numbered from zero as it is issued. Only issued work can be waited for, so a program always ends.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Program {
    calls: Vec<Call>,
    work: Vec<Work>,
    awaited: Vec<u32>,
    dependencies: Vec<u32>,
    dispatch: Time,
    streams: usize,
    kernels: u64,
    pub(super) timing: OnceLock<(Time, Cycle)>,
}

impl Program {
    /// Lets the GPU start each piece of work this long after it could.
    pub fn set_dispatch(&mut self, dispatch: Time) {
        self.timing.take();
        self.dispatch = dispatch;
    }

    /// What a copy would be recorded to take at a rate.
    pub fn copy_time(bytes: Bytes, rate: Rate) -> Time {
        Time::from_seconds(COPY_START + bytes.get() as f64 / rate.bytes_per_second())
    }

    /// Adds a call.
    pub fn call(&mut self, host: Time, kind: CallKind) {
        self.timing.take();
        let before = self.calls.last().filter(|last| matches!(last.kind, CallKind::Host | CallKind::Local));
        let pause = host + before.map_or(Time::ZERO, |before| before.pause);
        self.calls.push(Call {
            host,
            kind,
            pause,
            first_work: self.work.len() as u32,
            first_awaited: self.awaited.len() as u32,
        });
    }

    /// Lets the last call issue work that also waits for `dependencies`, and returns its number.
    ///
    /// # Panics
    /// If there is no call yet, or a dependency has not been issued.
    pub fn issue(&mut self, kind: WorkKind, stream: u16, time: Time, bytes: Bytes, dependencies: &[u32]) -> u32 {
        let number = self.work.len() as u32;
        assert!(!self.calls.is_empty() && dependencies.iter().all(|&earlier| earlier < number));
        self.timing.take();
        self.work.push(Work { kind, stream, time, bytes, first_dependency: self.dependencies.len() as u32 });
        self.dependencies.extend_from_slice(dependencies);
        self.streams = self.streams.max(usize::from(stream) + 1);
        self.kernels += u64::from(kind == WorkKind::Kernel);
        number
    }

    /// Lets the last call wait for work.
    ///
    /// # Panics
    /// If that has not been issued.
    pub fn wait(&mut self, work: u32) {
        assert!((work as usize) < self.work.len());
        self.timing.take();
        self.awaited.push(work);
    }

    /// How many pieces of work take the GPU's time.
    pub(crate) fn kernels(&self) -> u64 {
        self.kernels
    }

    /// In the host's order.
    pub fn calls(&self) -> &[Call] {
        &self.calls
    }

    /// By number.
    pub fn work(&self) -> &[Work] {
        &self.work
    }

    /// The numbers of the work that a call issues.
    pub fn issued_by(&self, call: usize) -> Range<usize> {
        let end = self.calls.get(call + 1).map_or(self.work.len(), |next| next.first_work as usize);
        self.calls[call].first_work as usize..end
    }

    /// The work that a call waits for.
    pub fn awaited_by(&self, call: usize) -> &[u32] {
        let end = self.calls.get(call + 1).map_or(self.awaited.len(), |next| next.first_awaited as usize);
        &self.awaited[self.calls[call].first_awaited as usize..end]
    }

    /// The work of other streams that this waits for.
    pub fn dependencies_of(&self, work: usize) -> &[u32] {
        let end = self.work.get(work + 1).map_or(self.dependencies.len(), |next| next.first_dependency as usize);
        &self.dependencies[self.work[work].first_dependency as usize..end]
    }

    /// The time from when work could start until it does.
    pub fn dispatch(&self) -> Time {
        self.dispatch
    }

    /// One more than the highest number of a stream.
    pub fn streams(&self) -> usize {
        self.streams
    }

    pub(super) fn issuer_of(&self, work: usize) -> usize {
        self.calls.partition_point(|call| call.first_work as usize <= work) - 1
    }
}
