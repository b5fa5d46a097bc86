//! Puts calls and work in the one order in which a remoting client would send them.

use std::cmp::Reverse;

use super::builder::{Builder, NO_NAME};
use crate::timeline::api::Role;
use crate::timeline::recording::{Call, HostMemory, Work, WorkKind};

/// In nanoseconds. Work that starts so soon after other work ends was queued already.
pub(super) const BACK_TO_BACK: u64 = 10_000;
/// The driver takes a pageable upload up to this size without waiting ("Asynchronous Concurrent Execution" in CUDA's
/// programming guide).
const BUFFERED_UPLOAD: u64 = 64 << 10;

/// Work, and when the host handed it over.
#[derive(Debug, Clone, Copy)]
pub(super) struct Issued {
    pub(super) work: Work,
    pub(super) at: u64,
}

/// Whether a call returned only once its own copy was done. For pageable memory the trace itself must tell.
pub(super) fn waits_for_copy(role: Option<Role>, call: &Call, work: &Work) -> bool {
    let outlasts = work.bytes > BUFFERED_UPLOAD && call.end > work.start.midpoint(work.end);
    match (work.kind, work.memory) {
        (WorkKind::Upload | WorkKind::Download, _) if role == Some(Role::Copy) => true,
        (WorkKind::Download, HostMemory::Pageable) => true,
        (WorkKind::Upload, HostMemory::Pageable) | (WorkKind::Upload | WorkKind::Download, HostMemory::Unknown) => {
            outlasts
        }
        _ => false,
    }
}

/// Hands over the calls as they return, each with its work. Returns how many were not in the background.
pub(super) fn merge(mut calls: Vec<Call>, work: Vec<Work>, roles: &[Option<Role>], builder: &mut Builder) -> usize {
    let role = |call: &Call| roles[usize::from(call.name)];
    let (mut work, mut is_foreground) = date(&mut calls, work, role);
    for call in calls.iter().filter(|call| matches!(role(call), Some(Role::Wait | Role::WaitAll))) {
        is_foreground[usize::from(call.thread)] = true;
    }
    if is_foreground.contains(&true) {
        calls.retain(|call| is_foreground[usize::from(call.thread)]);
    }
    let (kept, mut own) = (calls.len(), Vec::new());
    calls.sort_unstable_by_key(|call| Reverse((call.end, call.correlation)));
    work.sort_unstable_by_key(|issued| Reverse((issued.at, issued.work.start)));
    let mut work = from_the_back(work).peekable();
    for call in from_the_back(calls) {
        let is_own = |issued: &Issued| call.correlation != 0 && issued.work.correlation == call.correlation;
        let is_due = |issued: &Issued| {
            issued.at < call.end || (issued.at == call.end && issued.work.correlation <= call.correlation)
        };
        own.clear();
        while let Some(issued) = work.next_if(is_due) {
            if own.is_empty() && !is_own(&issued) { builder.add_work_without_call(issued) } else { own.push(issued) }
        }
        builder.add_call(&call, role(&call), &mut own);
    }
    work.for_each(|issued| builder.add_work_without_call(issued));
    kept
}

/// When each piece of work was issued, and by thread whether it issued any.
fn date(calls: &mut [Call], mut work: Vec<Work>, role: impl Fn(&Call) -> Option<Role>) -> (Vec<Issued>, Vec<bool>) {
    calls.sort_unstable_by_key(|call| (call.correlation, call.start));
    // Correlation ids rise with time, so work with a lower one than this was issued before the window.
    let first = calls.iter().find(|call| call.correlation > 0 && call.start > 0).map_or(0, |call| call.correlation);
    let (mut launches, mut last_in_stream) = (vec![false; 1 << u16::BITS], vec![(0, 0); 1 << u16::BITS]);
    work.sort_unstable_by_key(|work| Reverse((work.start, work.end)));
    let dated = from_the_back(work).map(|work| {
        let call = calls.get(calls.partition_point(|call| call.correlation < work.correlation));
        let (issued_before, ended_before) = last_in_stream[usize::from(work.stream)];
        let at = match call.filter(|call| call.correlation == work.correlation && call.correlation > 0) {
            Some(call) => {
                launches[usize::from(call.thread)] = true;
                if waits_for_copy(role(call), call, &work) {
                    call.start
                } else {
                    work.start.clamp(call.start, call.end)
                }
            }
            None if (1..first).contains(&work.correlation) => 0,
            None if work.start <= ended_before + BACK_TO_BACK => issued_before,
            None => work.start,
        };
        last_in_stream[usize::from(work.stream)] = (at, work.end);
        Issued { work, at }
    });
    let mut dated: Vec<Issued> = dated.collect();
    // A stream ran its work in the order in which it got it.
    let mut next_in_stream = vec![u64::MAX; 1 << u16::BITS];
    for Issued { work, at } in dated.iter_mut().rev() {
        let next = &mut next_in_stream[usize::from(work.stream)];
        (*at, *next) = (*at.min(next), *at.min(next));
    }
    (dated, launches)
}

/// For a trace with no calls: one for each piece of work, which for a copy blocks unless its memory is pinned.
pub(super) fn infer_calls(mut work: Vec<Work>, builder: &mut Builder) {
    work.sort_unstable_by_key(|work| Reverse((work.start, work.end)));
    let (mut returned, mut busy_until) = (0, 0);
    for work in from_the_back(work) {
        let blocks = matches!(work.kind, WorkKind::Upload | WorkKind::Download) && work.memory != HostMemory::Pinned;
        let was_queued = returned < busy_until && work.start <= busy_until + BACK_TO_BACK;
        if !was_queued {
            builder.wait_without_call(work.start);
        }
        let start = if was_queued { returned } else { work.start.max(returned) };
        (returned, busy_until) = (if blocks { work.end.max(start) } else { start }, busy_until.max(work.end));
        let call = Call { start, end: returned, correlation: work.correlation, name: NO_NAME, thread: 0 };
        builder.add_call(&call, Some(if blocks { Role::Copy } else { Role::Async }), &mut [Issued { work, at: start }]);
    }
}

/// Gives memory back as it goes, so that a trace and its program are never both held whole.
fn from_the_back<T>(mut items: Vec<T>) -> impl Iterator<Item = T> {
    std::iter::from_fn(move || {
        if items.len().is_multiple_of(1 << 16) {
            items.shrink_to_fit();
        }
        items.pop()
    })
}
