//! Keeps librdmacm's list of connections from growing while it is in use.
//!
//! A thread of the library watches each connection. Until July 2024 (rdma-core's "Fix for cm_svc_run") it went on
//! using the old list after growing it, so a fourth connection corrupted the heap. But the thread safely adds four
//! places whenever it starts, and keeps them. So we start it many times first, and never pass the room that this made.

use std::io;

use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

const PLACES_PER_START: usize = 4;
/// A server's 64 strangers, and about as many clients.
const WANTED: usize = 127;
const MOST_ATTEMPTS: usize = 4096;

/// The next start adds its places too, and the thread takes one for itself.
static ROOM: AtomicUsize = AtomicUsize::new(PLACES_PER_START - 1);
static TAKEN: AtomicUsize = AtomicUsize::new(0);

/// A connection's place in the list, which is free again on drop.
pub(super) struct Place(());

impl Place {
    pub(super) fn take() -> io::Result<Self> {
        match TAKEN.fetch_update(SeqCst, SeqCst, |taken| (taken < ROOM.load(SeqCst)).then_some(taken + 1)) {
            Ok(_) => Ok(Self(())),
            Err(taken) => Err(io::Error::other(format!("this process has its limit of {taken} RDMA connections"))),
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        TAKEN.fetch_sub(1, SeqCst);
    }
}

/// Must come before any connection. The argument says whether the thread started.
pub(super) fn make_room(start_and_stop_the_thread: fn() -> io::Result<bool>) {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        for _ in 0..MOST_ATTEMPTS {
            // While a connection is left, the thread runs on and would not start again.
            if ROOM.load(SeqCst) >= WANTED || TAKEN.load(SeqCst) > 0 {
                break;
            }
            if start_and_stop_the_thread().is_ok_and(|started| started) {
                ROOM.fetch_add(PLACES_PER_START, SeqCst);
            }
        }
    });
}
