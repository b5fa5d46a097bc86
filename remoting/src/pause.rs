//! Waits that end on time and use little CPU.

use std::thread;
use std::time::Duration;

/// A sleep ends up to this much late, so the last of a wait is spent awake.
const SLEEP_ERROR: Duration = Duration::from_micros(300);
/// What is left may shrink while we sleep.
const LONGEST_SLEEP: Duration = Duration::from_millis(50);

/// Waits until no time is left.
pub fn pause(mut time_left: impl FnMut() -> Duration) {
    loop {
        match time_left() {
            Duration::ZERO => return,
            left if left <= SLEEP_ERROR => thread::yield_now(),
            left => thread::sleep((left - SLEEP_ERROR).min(LONGEST_SLEEP)),
        }
    }
}
