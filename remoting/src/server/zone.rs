//! Where a worker's device memory lies. A program tells its GPUs' memory from each other's and from its own by address.

#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::ptr;

use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous, munmap};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::program::{DEVICE_ADDRESSES, MOST_GPUS};

const ZONE_BYTES: usize = (DEVICE_ADDRESSES.end - DEVICE_ADDRESSES.start) / MOST_GPUS;
const USUAL_STACK: u64 = 8 << 20;
/// A page.
const SMALLEST_GAP: usize = 4096;

/// With a stack of no limit, as on many clusters, a process would get addresses below all the zones.
pub(super) fn start_above_the_zones(command: &mut Command) -> &mut Command {
    let old = getrlimit(Resource::Stack);
    let new = Rlimit { current: Some(old.current.map_or(USUAL_STACK, |bytes| bytes.min(USUAL_STACK))), ..old };
    // SAFETY: the hook makes one system call.
    unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Stack, new)?)) }
}

/// Linux hands out addresses from the top down, and the driver asks it for those of the GPU. So this takes all that are
/// above the zone, which costs no memory. If that fails, the client finds any clash.
pub(super) fn steer_allocations(zone: u8) {
    let top = DEVICE_ADDRESSES.end - usize::from(zone) % MOST_GPUS * ZONE_BYTES;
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
