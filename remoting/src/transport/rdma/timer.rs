//! A timeout as a file descriptor.
#![allow(unsafe_code)]

use std::cell::OnceCell;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::time::Duration;
use std::{io, ptr};

use super::library::checked;

thread_local! {
    static TIMER: OnceCell<OwnedFd> = const { OnceCell::new() };
}

/// Restarts this thread's timer, which becomes readable after `time`.
pub(super) fn readable_after(time: Duration) -> io::Result<RawFd> {
    let timer = TIMER.with(|cell| match cell.get() {
        Some(timer) => Ok(timer.as_raw_fd()),
        None => create().map(|timer| cell.get_or_init(|| timer).as_raw_fd()),
    })?;
    // Zero would stop the timer.
    let time = time.max(Duration::from_nanos(1));
    let once = libc::itimerspec {
        it_interval: libc::timespec { tv_sec: 0, tv_nsec: 0 },
        it_value: libc::timespec { tv_sec: time.as_secs() as _, tv_nsec: time.subsec_nanos() as _ },
    };
    // SAFETY: the setting outlives the call, and the old one is not asked for.
    checked(unsafe { libc::timerfd_settime(timer, 0, &once, ptr::null_mut()) })?;
    Ok(timer)
}

fn create() -> io::Result<OwnedFd> {
    // SAFETY: the call takes no pointer, and nothing else owns the descriptor that it gives.
    unsafe {
        checked(libc::timerfd_create(libc::CLOCK_MONOTONIC, libc::TFD_CLOEXEC)).map(|fd| OwnedFd::from_raw_fd(fd))
    }
}
