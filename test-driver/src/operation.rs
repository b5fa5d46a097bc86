//! The work that waits in a stream.

#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Arc;
use std::{ptr, slice};

use crate::code::Outcome;
use crate::library::{Call, Library, Shape};

/// Where the rows of a copy or memset lie.
#[derive(Clone, Copy)]
pub(crate) struct Rows {
    pub(crate) start: usize,
    pub(crate) pitch: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub(crate) width: usize,
    pub(crate) height: usize,
}

impl Rows {
    fn row(self, index: usize) -> *mut u8 {
        (self.start + index * self.pitch) as *mut u8
    }

    /// One past the last byte, of an extent that is not empty.
    pub(crate) fn end(self, extent: Extent) -> Option<usize> {
        self.pitch.checked_mul(extent.height - 1)?.checked_add(extent.width)?.checked_add(self.start)
    }
}

pub(crate) enum Operation {
    Copy {
        to: Rows,
        from: Rows,
        extent: Extent,
    },
    /// The rest of an upload that has returned.
    Staged {
        bytes: Vec<u8>,
        device: usize,
    },
    Fill {
        to: Rows,
        extent: Extent,
        byte: u8,
    },
    Work {
        steps: u64,
    },
    Scramble {
        device: usize,
        len: usize,
        key: u8,
    },
    Compiled {
        library: Arc<Library>,
        call: Call,
        shape: Shape,
        arguments: Vec<u8>,
    },
    Record {
        event: usize,
    },
    /// It only holds its stream back.
    Wait,
}

impl Operation {
    /// Its name in faults and counts.
    pub(crate) fn step(&self) -> &'static str {
        match self {
            Self::Copy { .. } | Self::Staged { .. } => "copy",
            Self::Work { .. } | Self::Scramble { .. } | Self::Compiled { .. } => "kernel",
            Self::Fill { .. } | Self::Record { .. } | Self::Wait => "other",
        }
    }

    /// Whether it is known to need the memory. What a compiled kernel needs shows only when it runs.
    pub(crate) fn uses(&self, memory: &Range<usize>) -> bool {
        match self {
            Self::Copy { to, from, .. } => memory.contains(&to.start) || memory.contains(&from.start),
            Self::Fill { to, .. } => memory.contains(&to.start),
            Self::Staged { device, .. } | Self::Scramble { device, .. } => memory.contains(device),
            Self::Work { .. } | Self::Compiled { .. } | Self::Record { .. } | Self::Wait => false,
        }
    }

    /// Does what it does to memory.
    pub(crate) fn run(self) -> Outcome {
        // SAFETY: device ranges were checked when it was queued, and freeing them since would have aborted.
        // CUDA's caller keeps host memory until the copy is done.
        unsafe {
            match self {
                Self::Copy { to, from, extent } => {
                    (0..extent.height).for_each(|row| ptr::copy(from.row(row), to.row(row), extent.width));
                }
                Self::Staged { bytes, device } => ptr::copy(bytes.as_ptr(), device as *mut u8, bytes.len()),
                Self::Fill { to, extent, byte } => {
                    (0..extent.height).for_each(|row| to.row(row).write_bytes(byte, extent.width));
                }
                Self::Scramble { device, len, key } => {
                    for (index, byte) in slice::from_raw_parts_mut(device as *mut u8, len).iter_mut().enumerate() {
                        *byte = (3 * usize::from(*byte) + usize::from(key) + index % 251) as u8;
                    }
                }
                Self::Compiled { library, call, shape, arguments } => return library.run(call, shape, &arguments),
                Self::Work { .. } | Self::Record { .. } | Self::Wait => {}
            }
        }
        Ok(())
    }
}
