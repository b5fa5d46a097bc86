//! The size of a connection's two buffers, which RDMA locks in memory.
#![allow(unsafe_code)]

use std::io;

use super::library::checked;
use super::unavailable;

/// 80 µs of a 100 Gb/s link, or many round trips. It also holds the two chunks that a copy has under way.
const LARGEST: usize = 1 << 20;
const SMALLEST: usize = 64 << 10;
/// Both ends of a server's default of eight clients, and some to spare for the queues.
const CONNECTIONS: usize = 20;
const PAGE: usize = 4 << 10;

/// The size of each buffer, under this process's limit.
pub(super) fn buffer_size() -> io::Result<usize> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointer is to a live `rlimit`.
    checked(unsafe { libc::getrlimit(libc::RLIMIT_MEMLOCK, &mut limit) })?;
    buffer_size_under(usize::try_from(limit.rlim_cur).unwrap_or(usize::MAX))
}

/// A listener that cannot lock memory turns its clients away in silence, so a low limit is refused at the start.
fn buffer_size_under(limit: usize) -> io::Result<usize> {
    match limit / (2 * CONNECTIONS) / PAGE * PAGE {
        ..SMALLEST => Err(unavailable(format!(
            "RDMA needs {} KiB of lockable memory and may lock {} KiB; raise `ulimit -l`",
            (2 * CONNECTIONS * SMALLEST) >> 10,
            limit >> 10
        ))),
        size => Ok(size.min(LARGEST)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_shrink_with_the_limit_until_it_is_refused() {
        assert_eq!(buffer_size_under(usize::MAX).unwrap(), 1 << 20);
        // Linux's default of 8192 KiB, over 40 buffers, is 204.8 KiB.
        assert_eq!(buffer_size_under(8 << 20).unwrap(), 204 << 10);
        let refusal = buffer_size_under(64 << 10).unwrap_err().to_string();
        assert!(refusal.contains("may lock 64 KiB; raise `ulimit -l`"), "{refusal}");
    }
}
