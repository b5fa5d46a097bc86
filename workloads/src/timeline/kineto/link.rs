//! Gives GPU work what only its call can tell: its process, and sometimes its size and direction.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::timeline::capture::{Capture, Route, Stream, check_room};
use crate::timeline::collective::Operation;
use crate::timeline::fault::Fault;
use crate::timeline::quirk::Quirk;
use crate::timeline::recording::{Call, Work, WorkKind};
use crate::timeline::tape::Tape;

const MAX_ANNOTATIONS: usize = 10_000_000;

/// A range named `nccl:*` on a host's thread.
pub(super) struct Annotation {
    pub(super) thread: u16,
    pub(super) time: Range<u64>,
    pub(super) operation: Operation,
    /// In bytes.
    pub(super) input: u64,
}

/// What a call of HIP's says of its copy. ROCm's own record may lack the size, and label any direction `DtoD`.
#[derive(Clone, Copy)]
pub(super) struct AskedCopy {
    pub(super) route: Route,
    /// Zero if the call does not tell.
    pub(super) bytes: u64,
}

#[derive(Default)]
pub(super) struct Links {
    pub(super) world_size: Option<u32>,
    /// By process and correlation id.
    pub(super) copies: Vec<((u64, u32), AskedCopy)>,
    annotations: Vec<Annotation>,
}

impl Links {
    pub(super) fn add_annotation(&mut self, annotation: Annotation) -> Result<(), Fault> {
        check_room(self.annotations.len(), MAX_ANNOTATIONS, "`nccl:` ranges")?;
        self.annotations.push(annotation);
        Ok(())
    }

    pub(super) fn apply(mut self, capture: &mut Capture) -> Result<(), Fault> {
        capture.recording.sort_by_correlation()?;
        refuse_merged(capture)?;
        self.copies.sort_unstable_by_key(|&(key, _)| key);
        self.annotations.sort_unstable_by_key(|annotation| (annotation.thread, annotation.time.start));
        let (usual, unassigned) = (usual_process(capture)?, std::mem::take(&mut capture.streams).items);
        let is_of_driver: Vec<_> = capture.recording.names.iter().map(|name| name.starts_with("cuLaunch")).collect();
        // The work with the annotation around it, and by annotation how many collectives share its bytes.
        let (mut linked, mut enclosed) = (Tape::default(), vec![0; self.annotations.len()]);
        capture.recording.pair(|mut work, call| {
            let process = call.map_or(usual, |call| capture.threads.items[usize::from(call.thread)].process);
            let stream = Stream { process, ..unassigned[usize::from(work.stream)] };
            work.stream = capture.streams.number(stream, "streams")?;
            capture.quirks.extend(self.correct_copy(process, &mut work).map(|quirk| (stream.device, quirk)));
            if call.is_some_and(|call| is_of_driver[usize::from(call.name)]) {
                capture.quirks.insert((stream.device, Quirk::DriverCalls));
            }
            let around =
                call.filter(|_| work.kind == WorkKind::Collective).and_then(|call| self.annotation_around(&call));
            around.into_iter().for_each(|annotation| enclosed[annotation] += 1);
            linked.push((work, around))
        })?;
        capture.recording.work = linked.filter_map(|(mut work, around)| {
            if let Some((at, ranks)) = around.zip(self.world_size)
                && let Some(sent) = self.annotations[at].operation.sent(self.annotations[at].input, ranks)
            {
                (work.kind, work.bytes) = (WorkKind::Exchange, sent / enclosed[at]);
                let device = capture.streams.items[usize::from(work.stream)].device;
                capture.quirks.insert((device, Quirk::GroupIsWorld(ranks)));
            }
            Some(work)
        })?;
        Ok(())
    }

    fn correct_copy(&mut self, process: u64, work: &mut Work) -> Option<Quirk> {
        let key = (work.correlation != 0).then_some((process, work.correlation))?;
        let at = self.copies.binary_search_by_key(&key, |&(key, _)| key).ok()?;
        let (asked, labelled) = (&mut self.copies[at].1, work.kind);
        // The runtime may also copy with a kernel of its own.
        work.kind = match asked.route {
            Route::HostToDevice => WorkKind::Upload,
            Route::DeviceToHost => WorkKind::Download,
            _ => labelled,
        };
        // A copy in several pieces has its bytes once.
        let bytes = std::mem::take(&mut asked.bytes);
        if work.is_unsized_copy() {
            work.bytes = bytes;
        }
        (asked.route == Route::Unknown && labelled == WorkKind::DeviceCopy).then_some(Quirk::UnknownRoute)
    }

    fn annotation_around(&self, call: &Call) -> Option<usize> {
        let begun = |annotation: &Annotation| (annotation.thread, annotation.time.start) <= (call.thread, call.start);
        let at = self.annotations.partition_point(begun).checked_sub(1)?;
        (self.annotations[at].thread == call.thread && call.start <= self.annotations[at].time.end).then_some(at)
    }
}

/// Each process counts its correlation ids alone, so work that two have called for at once could be either's.
fn refuse_merged(capture: &Capture) -> Result<(), Fault> {
    if capture.threads.items.windows(2).all(|pair| pair[0].process == pair[1].process) {
        return Ok(());
    }
    let (mut calls, mut all_work) = (capture.recording.calls.read()?, capture.recording.work.read()?);
    while let Some(work) = all_work.next()? {
        let mut callers = BTreeSet::new();
        while let Some(call) = calls.next_if(|call| (call.correlation, call.start) <= (work.correlation, work.start))? {
            let is_own = call.correlation == work.correlation && work.correlation != 0;
            callers.extend(is_own.then(|| capture.threads.items[usize::from(call.thread)].process));
        }
        if callers.len() > 1 {
            let cause = "several ranks or processes are merged in this trace, and their GPU work cannot be told apart";
            return Err(Fault::new(cause, "import the trace of one rank, as the profiler wrote it"));
        }
    }
    Ok(())
}

/// The process with the most calls, to which work without a call goes.
fn usual_process(capture: &Capture) -> Result<u64, Fault> {
    let mut counts = BTreeMap::<u64, usize>::new();
    let process_of = |call: Call| capture.threads.items[usize::from(call.thread)].process;
    capture.recording.calls.for_each(|call| *counts.entry(process_of(call)).or_default() += 1)?;
    let busiest = counts.iter().max_by_key(|&(_, count)| count).map(|(&process, _)| process);
    Ok(busiest.or_else(|| Some(capture.steps.keys().next()?.0)).unwrap_or(0))
}
