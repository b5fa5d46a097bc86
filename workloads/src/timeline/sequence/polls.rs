//! Finds the loops of queries in which a thread may be waiting for the GPU.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::timeline::api::Role;
use crate::timeline::fault::Fault;
use crate::timeline::recording::Call;
use crate::timeline::tape::Tape;

/// Assumed. Fewer queries in a row may well have the program's own work between them.
const SHORTEST_LOOP: u64 = 5;
/// So may queries that are more nanoseconds apart than this, on average.
const LONGEST_PAUSE: u64 = 2_000_000;

/// Queries of one thread with nothing between them but calls that a client answers.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Poll {
    /// The places of the first and the last query among the calls.
    pub(super) first: usize,
    pub(super) last: usize,
    /// When the first began, when the last but one did, and when the last returned.
    pub(super) start: u64,
    pub(super) missed: u64,
    pub(super) end: u64,
    latest: u64,
    queries: u64,
}

/// In the order of their first queries.
pub(super) fn polls(calls: &Tape<Call>, role: impl Fn(&Call) -> Option<Role>) -> Result<Tape<Poll>, Fault> {
    let (mut open, mut places) = (FxHashMap::<u16, Poll>::default(), 0..);
    let is_loop = |poll: &Poll| {
        poll.queries >= SHORTEST_LOOP && poll.end.saturating_sub(poll.start) <= poll.queries * LONGEST_PAUSE
    };
    let mut polls = calls.filter_map(|call @ Call { start, end, thread, .. }| {
        let place = places.next()?;
        match role(&call) {
            Some(Role::Local) => None,
            Some(Role::Query) => {
                let new = Poll { first: place, last: place, start, missed: start, end, latest: start, queries: 0 };
                let poll = open.entry(thread).or_insert(new);
                *poll =
                    Poll { last: place, missed: poll.latest, end, latest: start, queries: poll.queries + 1, ..*poll };
                None
            }
            _ => open.remove(&thread).filter(is_loop),
        }
    })?;
    open.into_values().filter(is_loop).try_for_each(|poll| polls.push(poll))?;
    polls.sort_by_key(|poll| poll.first)?;
    Ok(polls)
}
