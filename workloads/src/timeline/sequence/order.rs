//! Puts calls and work in the one order in which a remoting client would send them.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::builder::{Builder, NO_NAME};
use super::issued::{BACK_TO_BACK, Caller, Issued};
use super::polls::polls;
use super::threads::are_concurrent;
use crate::timeline::api::Role;
use crate::timeline::fault::Fault;
use crate::timeline::recording::{Call, HostMemory, Recording, Work, WorkKind};
use crate::timeline::tape::Tape;

/// The driver takes a pageable upload up to this size without waiting ("Asynchronous Concurrent Execution" in CUDA's
/// programming guide).
const BUFFERED_UPLOAD: u64 = 64 << 10;
/// No driver queues so much work, and it bounds what must be remembered.
const LONGEST_QUEUE: usize = 1 << 16;

/// Whether a call returned only once its own copy was done. For pageable memory the trace itself must tell.
fn waits_for_copy(role: Option<Role>, call: &Call, work: &Work) -> bool {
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

/// What became of the calls.
#[derive(Debug, Default)]
pub(in crate::timeline) struct Merged {
    /// Those of threads that neither give the GPU work nor wait for it. They delay nothing, and are left out.
    pub(in crate::timeline) background_calls: usize,
    /// The loops of queries that became one wait each.
    pub(in crate::timeline) polls: usize,
    /// Whether threads worked side by side, and not in turns.
    pub(in crate::timeline) has_concurrent_threads: bool,
}

/// Hands over the calls as they return, each with its work.
///
/// The recording must be sorted by correlation.
pub(super) fn merge(recording: Recording, roles: &[Option<Role>], builder: &mut Builder) -> Result<Merged, Fault> {
    let role = |call: &Call| roles[usize::from(call.name)];
    let (mut work, mut is_foreground) = date(&recording, role)?;
    recording.calls.for_each(|call| {
        is_foreground[usize::from(call.thread)] |= role(&call).is_some_and(Role::waits_for_earlier_work);
    })?;
    let keeps_all = !is_foreground.contains(&true);
    let is_kept = |call: &Call| keeps_all || is_foreground[usize::from(call.thread)];
    let mut calls = recording.calls.filter_map(|call| Some(call).filter(is_kept))?;
    let mut merged = Merged { background_calls: recording.calls.len() - calls.len(), ..Merged::default() };
    drop(recording);
    calls.sort_by_key(|call| (call.end, call.correlation))?;
    work.sort_by_key(|issued| (issued.at, issued.work.start, issued.work.end, issued.work.correlation))?;
    merged.has_concurrent_threads = are_concurrent(&calls, role)?;
    let polls = polls(&calls, role)?;
    let (mut calls, mut work, mut polls) = (calls.read()?, work.read()?, polls.read()?);
    // By thread, the loop in which it waits, and for what.
    let (mut polling, mut own) = (FxHashMap::default(), Vec::new());
    for place in 0.. {
        let Some(call) = calls.next()? else { break };
        let is_own = |issued: &Issued| call.correlation != 0 && issued.work.correlation == call.correlation;
        let is_due = |issued: &Issued| {
            issued.at < call.end || (issued.at == call.end && issued.work.correlation <= call.correlation)
        };
        while let Some(issued) = work.next_if(is_due)? {
            if own.is_empty() && !is_own(&issued) { builder.add_work_without_call(issued)? } else { own.push(issued) }
        }
        if let Some(poll) = polls.next_if(|poll| poll.first == place)? {
            let awaited = builder.awaited_by(&poll);
            polling.extend((!awaited.is_empty()).then_some((call.thread, (poll, awaited))));
        }
        match polling.get(&call.thread) {
            Some((poll, awaited)) if poll.last == place => {
                builder.add_poll(poll, call.name, awaited)?;
                polling.remove(&call.thread);
                merged.polls += 1;
            }
            Some(_) => {}
            None => builder.add_call(&call, role(&call), &mut std::mem::take(&mut own))?,
        }
        own.drain(..).try_for_each(|issued| builder.add_work_without_call(issued))?;
    }
    while let Some(issued) = work.next()? {
        builder.add_work_without_call(issued)?;
    }
    Ok(merged)
}

/// When each piece of work was issued, and by thread whether it issued any.
fn date(recording: &Recording, role: impl Fn(&Call) -> Option<Role>) -> Result<(Tape<Issued>, Vec<bool>), Fault> {
    // Correlation ids rise with time, so work with a lower one than this was issued before the window.
    let mut calls = recording.calls.read()?;
    while calls.next_if(|call| call.correlation == 0 || call.start == 0)?.is_some() {}
    let first = calls.peek().map_or(0, |call| call.correlation);

    let (mut launches, mut called) = (vec![false; 1 << u16::BITS], Tape::default());
    recording.pair(|work, call| {
        call.into_iter().for_each(|call| launches[usize::from(call.thread)] = true);
        called.push(match call {
            None => Issued { work, at: work.start, caller: Caller::Unknown },
            Some(call) if waits_for_copy(role(&call), &call, &work) => {
                Issued { work, at: call.start, caller: Caller::Waited }
            }
            Some(call) => Issued { work, at: work.start.clamp(call.start, call.end), caller: Caller::WentOn },
        })
    })?;
    called.sort_by_key(|Issued { work, .. }| (work.start, work.end))?;
    let (mut last_in_stream, mut queue) = (vec![(0, 0); 1 << u16::BITS], VecDeque::new());
    let dated = called.filter_map(|Issued { work, at, caller }| {
        let (issued_before, ended_before) = last_in_stream[usize::from(work.stream)];
        let at = match caller {
            Caller::Unknown if (1..first).contains(&work.correlation) => 0,
            Caller::Unknown if work.start <= ended_before + BACK_TO_BACK => issued_before,
            _ => at,
        };
        let room = if queue.len() == LONGEST_QUEUE { queue.pop_front() } else { None };
        let at = at.max(room.unwrap_or(0));
        queue.push_back(work.start);
        last_in_stream[usize::from(work.stream)] = (at, work.end);
        Some(Issued { work, at, caller })
    })?;
    // A stream ran its work in the order in which it got it.
    let mut next_in_stream = vec![u64::MAX; 1 << u16::BITS];
    let ordered = dated.reversed()?.filter_map(|Issued { work, at, caller }| {
        let next = &mut next_in_stream[usize::from(work.stream)];
        *next = at.min(*next);
        Some(Issued { work, at: *next, caller })
    })?;
    Ok((ordered, launches))
}

/// For a trace with no calls: one for each piece of work, which for a copy blocks unless its memory is pinned.
///
/// The work must be in the order of its start.
pub(super) fn infer_calls(work: Tape<Work>, builder: &mut Builder) -> Result<(), Fault> {
    let (mut all_work, mut returned, mut busy_until, mut queued) = (work.read()?, 0, 0, 0);
    while let Some(work) = all_work.next()? {
        let blocks = matches!(work.kind, WorkKind::Upload | WorkKind::Download) && work.memory != HostMemory::Pinned;
        let was_queued = returned < busy_until && work.start <= busy_until + BACK_TO_BACK && queued < LONGEST_QUEUE;
        queued = if was_queued { queued + 1 } else { 0 };
        if !was_queued {
            builder.wait_without_call(work.start)?;
        }
        let start = if was_queued { returned } else { work.start.max(returned) };
        (returned, busy_until) = (if blocks { work.end.max(start) } else { start }, busy_until.max(work.end));
        let call = Call { start, end: returned, correlation: work.correlation, name: NO_NAME, thread: 0 };
        let (role, caller) = if blocks { (Role::Copy, Caller::Waited) } else { (Role::Async, Caller::WentOn) };
        builder.add_call(&call, Some(role), &mut [Issued { work, at: start, caller }])?;
    }
    Ok(())
}
