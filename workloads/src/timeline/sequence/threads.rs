//! The threads of a process, whose calls go in one line.

use rustc_hash::FxHashMap;

use super::streams::Mark;
use crate::timeline::api::Role;
use crate::timeline::fault::Fault;
use crate::timeline::recording::Call;
use crate::timeline::tape::Tape;

/// Keeps a helper, such as a loader, from holding up a busier thread that was seen to go on.
#[derive(Default)]
pub(super) struct Helpers {
    /// By thread, the calls so far that issued work.
    launches: FxHashMap<u16, u64>,
    last_launch: Option<Call>,
    /// By thread, what it waits for before its next call.
    put_off: FxHashMap<u16, Vec<Mark>>,
}

impl Helpers {
    pub(super) fn add_launch(&mut self, call: &Call) {
        *self.launches.entry(call.thread).or_default() += 1;
        self.last_launch = Some(*call);
    }

    /// Takes the waits of a call during which a busier thread issued work.
    pub(super) fn put_off(&mut self, call: &Call, awaited: &mut Vec<Mark>) {
        let is_busier = |other: &Call| self.launches.get(&other.thread) > self.launches.get(&call.thread);
        if !awaited.is_empty() && self.last_launch.is_some_and(|other| other.end > call.start && is_busier(&other)) {
            self.put_off.insert(call.thread, std::mem::take(awaited));
        }
    }

    pub(super) fn due_before(&mut self, call: &Call) -> Vec<Mark> {
        self.put_off.remove(&call.thread).unwrap_or_default()
    }
}

/// Whether many calls follow one of another thread, or many waits have one during them.
pub(super) fn are_concurrent(calls: &Tape<Call>, role: impl Fn(&Call) -> Option<Role>) -> Result<bool, Fault> {
    let (mut before, mut switches, mut waits, mut overlapped) = (None::<Call>, 0, 0, 0);
    calls.for_each(|call| {
        let other = before.replace(call).filter(|before| before.thread != call.thread);
        let is_wait = role(&call).is_some_and(|role| role == Role::Copy || role.waits_for_earlier_work());
        switches += usize::from(other.is_some());
        waits += usize::from(is_wait);
        overlapped += usize::from(is_wait && other.is_some_and(|other| other.end > call.start));
    })?;
    let is_many = |part: usize, whole: usize| part > 2 && 10 * part > whole;
    Ok(is_many(switches, calls.len()) || is_many(overlapped, waits))
}
