//! What a profiler saw of one process on one GPU, whatever the format.
//!
//! A trace can hold millions of events, so they are small, and times are bare nanoseconds from the window's start.

/// A call to the runtime or the driver.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum WorkKind {
    Kernel,
    /// A kernel of NCCL or RCCL whose size the trace does not give.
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
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum HostMemory {
    Pinned,
    Pageable,
    Unknown,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Recording {
    /// The functions that were called, without suffixes such as `_v7000` or `_ptsz`.
    pub(super) names: Vec<String>,
    /// In no order. Empty if the format has no calls.
    pub(super) calls: Vec<Call>,
    /// In no order, and never empty.
    pub(super) work: Vec<Work>,
    /// The length of the window. Every call and all work lie within it.
    pub(super) span: u64,
}
