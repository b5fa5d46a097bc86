//! Where a worker's device memory lies. A program tells its GPUs' memory from each other's and from its own by address.

use std::ptr;

use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous, munmap};

/// Below where Linux puts a program, its heap and its libraries.
const TOP: usize = 0x5000_0000_0000;
const ZONE_BYTES: usize = 1 << 40;
/// A page.
const SMALLEST_GAP: usize = 4096;

/// Linux hands out addresses from the top down, and the driver asks it for those of the GPU. So this takes all that are
/// above the zone, which costs no memory. If that fails, the client finds any clash.
#[allow(unsafe_code)]
pub(super) fn steer_allocations(zone: u8) {
    let top = TOP - usize::from(zone % 64) * ZONE_BYTES;
    let mut len = ZONE_BYTES;
    while len >= SMALLEST_GAP {
        // SAFETY: the mapping is new, and only that is unmapped.
        unsafe {
            match mmap_anonymous(ptr::null_mut(), len, ProtFlags::empty(), MapFlags::PRIVATE | MapFlags::NORESERVE) {
                Ok(start) if start.addr() >= top => continue,
                Ok(start) => _ = munmap(start, len),
                Err(_) => return,
            }
        }
        len /= 2;
    }
}
