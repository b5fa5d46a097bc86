//! What calls name: memory, streams, events and the built-in kernels.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The most that a built-in kernel may take. It is also the most that a client may have queued before a launch waits.
pub const LONGEST_KERNEL: Duration = Duration::from_secs(1);

/// Memory on the device, by the address at which kernels see it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Buffer(pub u64);

/// Memory on the caller's host.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct HostBuffer(pub(crate) u64);

/// A mark in the stream, which the device stamps with a time when it gets there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Event(pub u64);

/// A queue of work on the device. The default is CUDA's legacy stream.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StreamId(pub u64);

/// The kind of host memory that the device copies to or from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Memory {
    /// Locked in place, so that the device reaches it directly.
    #[default]
    Pinned,
    /// Ordinary memory, which the driver stages.
    Pageable,
}

/// The way that a copy goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Direction {
    /// Host to device.
    Upload,
    /// Device to host.
    Download,
}

/// The built-in kernels, which run in the default stream.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kernel {
    /// Does nothing.
    Empty,
    /// A fixed amount of work, which takes about this long on a device that runs nothing else.
    Work(Duration),
    /// Turns byte `i` of the whole buffer, `b`, into `3 b + key + i mod 251`, modulo 256.
    Scramble {
        /// What is changed.
        buffer: Buffer,
        /// What is added.
        key: u8,
    },
}
