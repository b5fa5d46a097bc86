//! Allocations, each an anonymous mapping, so that a kernel on the CPU can use a device address as it is.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr;

use crate::code::{self, require};

const GARBAGE: u8 = 0xcd;
const LARGEST_ALLOCATION: usize = 1 << 30;

/// Its last page is closed, so that a kernel that runs far past the end faults.
struct Mapping {
    start: usize,
    len: usize,
    mapped: usize,
}

impl Mapping {
    fn new(len: usize) -> Option<Self> {
        // SAFETY: it touches only the new mapping.
        unsafe {
            let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let (open, flags) = (len.next_multiple_of(page), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
            let start = libc::mmap(ptr::null_mut(), open + page, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
            (start != libc::MAP_FAILED).then(|| {
                libc::mprotect(start.byte_add(open), page, libc::PROT_NONE);
                start.cast::<u8>().write_bytes(GARBAGE, open);
                Self { start: start as usize, len, mapped: open + page }
            })
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours.
        unsafe { libc::munmap(self.start as *mut _, self.mapped) };
    }
}

#[derive(Default)]
pub(crate) struct Heap {
    mappings: BTreeMap<usize, Mapping>,
    bytes: usize,
}

impl Heap {
    pub(crate) fn allocate(&mut self, len: usize) -> Result<usize, u32> {
        require(len > 0, code::INVALID_VALUE)?;
        require(len <= LARGEST_ALLOCATION, code::OUT_OF_MEMORY)?;
        let mapping = Mapping::new(len).ok_or(code::OUT_OF_MEMORY)?;
        let start = mapping.start;
        self.mappings.insert(start, mapping);
        self.bytes += len;
        Ok(start)
    }

    pub(crate) fn free(&mut self, start: usize) -> Option<Range<usize>> {
        let len = self.mappings.remove(&start)?.len;
        self.bytes -= len;
        Some(start..start + len)
    }

    /// The allocation that `address` is in.
    pub(crate) fn find(&self, address: usize) -> Option<Range<usize>> {
        let (&start, mapping) = self.mappings.range(..=address).next_back()?;
        Some(start..start + mapping.len).filter(|range| range.contains(&address))
    }

    pub(crate) fn count(&self) -> usize {
        self.mappings.len()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }
}
