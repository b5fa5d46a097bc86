//! GPU work, with the call that issued it.

use serde::{Deserialize, Serialize};

use crate::timeline::recording::Work;

/// In nanoseconds. Work that starts so soon after other work ends was queued already.
pub(super) const BACK_TO_BACK: u64 = 10_000;

/// Work, and when the host handed it over.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Issued {
    pub(super) work: Work,
    pub(super) at: u64,
    pub(super) caller: Caller,
}

/// What the call that issued a piece of work did next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Caller {
    Unknown,
    WentOn,
    Waited,
}
