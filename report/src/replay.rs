//! How far a replay is from the waits in its log.

/// A replay is of the site if its mean wait is within this factor of the logged one, give or take so many seconds.
const REPLAY_FACTOR: f64 = 2.0;
const REPLAY_SECONDS: f64 = 60.0;
/// The mean waits of a replay and of its log.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Miss {
    pub(crate) whose: &'static str,
    pub(crate) replayed: f64,
    pub(crate) logged: f64,
}

impl Miss {
    pub(crate) fn is_far(&self) -> bool {
        self.factor() > REPLAY_FACTOR
    }

    /// Many CPU jobs that wait as in the log would hide GPU jobs that do not.
    pub(crate) fn worst(waits: [Option<(f64, f64)>; 2]) -> Option<Self> {
        let misses = ["jobs", "GPU jobs"].into_iter().zip(waits).rev();
        let misses =
            misses.filter_map(|(whose, waits)| waits.map(|(replayed, logged)| Self { whose, replayed, logged }));
        misses.max_by(|a, b| a.factor().total_cmp(&b.factor()))
    }

    pub(crate) fn factor(&self) -> f64 {
        (self.replayed.max(self.logged) - REPLAY_SECONDS) / self.replayed.min(self.logged).max(1e-9)
    }
}
