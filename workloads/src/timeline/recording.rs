//! What a profiler saw of one process on one GPU, whatever the format.
//!
//! A trace can hold millions of events, so they are small, and times are bare nanoseconds from the window's start.

use rgpusim_sim::{Coverage, Time};
use serde::{Deserialize, Serialize};

use super::fault::Fault;
use super::tape::Tape;

/// A call to the runtime or the driver.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Call {
    pub(super) start: u64,
    pub(super) end: u64,
    /// Equal to that of the work that it issued. Zero is none.
    pub(super) correlation: u32,
    /// Its place in [`Recording::names`].
    pub(super) name: u16,
    /// Numbered from zero.
    pub(super) thread: u16,
}

/// Something that the GPU did.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Work {
    pub(super) start: u64,
    pub(super) end: u64,
    /// What a copy moved, or what an exchange sent to the next GPU of a ring. Zero where the trace does not tell.
    pub(super) bytes: u64,
    /// Zero is none.
    pub(super) correlation: u32,
    /// Numbered from zero.
    pub(super) stream: u16,
    pub(super) kind: WorkKind,
    pub(super) memory: HostMemory,
}

impl Work {
    pub(super) fn is_unsized_copy(&self) -> bool {
        matches!(self.kind, WorkKind::Upload | WorkKind::Download | WorkKind::DeviceCopy) && self.bytes == 0
    }

    pub(super) fn cover(&self, coverage: &mut Coverage) {
        coverage.add(Time::from_nanos(self.start), Time::from_nanos(self.end));
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum WorkKind {
    Kernel,
    /// A kernel that communicates with other GPUs, whose size the trace does not give.
    Collective,
    /// One whose size it gives.
    Exchange,
    Upload,
    Download,
    /// A copy within the device, or to or from another GPU.
    DeviceCopy,
    Memset,
}

/// The host's side of an upload or a download.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum HostMemory {
    Pinned,
    Pageable,
    Unknown,
}

#[derive(Debug, Default)]
pub(super) struct Recording {
    /// The functions that were called, without suffixes such as `_v7000` or `_ptsz`.
    pub(super) names: Vec<String>,
    /// In no order. Empty if the format has no calls.
    pub(super) calls: Tape<Call>,
    /// In no order, and never empty.
    pub(super) work: Tape<Work>,
    /// The length of the window. Every call and all work lie within it.
    pub(super) span: u64,
}

impl Recording {
    pub(super) fn sort_by_correlation(&mut self) -> Result<(), Fault> {
        self.calls.sort_by_key(|call| (call.correlation, call.start, call.thread))?;
        self.work.sort_by_key(|work| (work.correlation, work.start))
    }

    /// Visits each piece of work with its call, once they are sorted by correlation.
    ///
    /// In a merged trace, processes share correlation ids; the last such call before the work is its own.
    pub(super) fn pair(&self, mut visit: impl FnMut(Work, Option<Call>) -> Result<(), Fault>) -> Result<(), Fault> {
        let (mut calls, mut all_work, mut before) = (self.calls.read()?, self.work.read()?, None);
        while let Some(work) = all_work.next()? {
            while let Some(call) =
                calls.next_if(|call| (call.correlation, call.start) <= (work.correlation, work.start))?
            {
                before = Some(call);
            }
            // The two clocks may differ by enough that work seems to precede its call.
            let mut nearest = before.iter().chain(calls.peek()).copied();
            visit(work, nearest.find(|call| call.correlation == work.correlation && work.correlation != 0))?;
        }
        Ok(())
    }
}
