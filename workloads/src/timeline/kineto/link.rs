//! Gives GPU work what only its call can tell: its process, and sometimes its size.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::timeline::capture::{Capture, Stream, check_room};
use crate::timeline::cautions::Quirk;
use crate::timeline::collective::Operation;
use crate::timeline::fault::Fault;
use crate::timeline::recording::{Call, Work, WorkKind};

const MAX_ANNOTATIONS: usize = 10_000_000;

/// A range named `nccl:*` on a host's thread.
pub(super) struct Annotation {
    pub(super) thread: u16,
    pub(super) time: Range<u64>,
    pub(super) operation: Operation,
    /// In bytes.
    pub(super) input: u64,
}

#[derive(Default)]
pub(super) struct Links {
    pub(super) world_size: Option<u32>,
    /// Process, correlation id and bytes.
    copy_sizes: Vec<(u64, u32, u64)>,
    annotations: Vec<Annotation>,
}

impl Links {
    pub(super) fn add_copy_size(&mut self, process: u64, correlation: u32, bytes: u64) {
        self.copy_sizes.push((process, correlation, bytes));
    }

    pub(super) fn add_annotation(&mut self, annotation: Annotation) -> Result<(), Fault> {
        check_room(self.annotations.len(), MAX_ANNOTATIONS, "`nccl:` ranges")?;
        self.annotations.push(annotation);
        Ok(())
    }

    pub(super) fn apply(mut self, capture: &mut Capture) -> Result<(), Fault> {
        capture.recording.calls.sort_unstable_by_key(|call| (call.correlation, call.start, call.thread));
        self.copy_sizes.sort_unstable();
        self.annotations.sort_unstable_by_key(|annotation| (annotation.thread, annotation.time.start));
        assign_processes(capture)?;
        self.size_copies(capture);
        self.size_collectives(capture);
        Ok(())
    }

    fn size_copies(&self, capture: &mut Capture) {
        let is_copy = |kind| matches!(kind, WorkKind::Upload | WorkKind::Download | WorkKind::DeviceCopy);
        let unsized_copies = capture.recording.work.iter_mut().filter(|work| is_copy(work.kind) && work.bytes == 0);
        for work in unsized_copies.filter(|work| work.correlation != 0) {
            let key = (capture.streams.items[usize::from(work.stream)].process, work.correlation);
            if let Ok(at) = self.copy_sizes.binary_search_by_key(&key, |&(process, id, _)| (process, id)) {
                work.bytes = self.copy_sizes[at].2;
            }
        }
    }

    fn size_collectives(&self, capture: &mut Capture) {
        let Some(ranks) = self.world_size else { return };
        let (calls, work) = (&capture.recording.calls, &mut capture.recording.work);
        let collectives = work.iter().enumerate().filter(|(_, work)| work.kind == WorkKind::Collective);
        let mut enclosed: Vec<(usize, usize)> = collectives
            .filter_map(|(index, work)| Some((self.annotation_around(call_of(work, calls)?)?, index)))
            .collect();
        enclosed.sort_unstable();
        for kernels in enclosed.chunk_by(|a, b| a.0 == b.0) {
            let annotation = &self.annotations[kernels[0].0];
            let Some(sent) = annotation.operation.sent(annotation.input, ranks) else { continue };
            for &(_, index) in kernels {
                work[index] = Work { kind: WorkKind::Exchange, bytes: sent / kernels.len() as u64, ..work[index] };
                let device = capture.streams.items[usize::from(work[index].stream)].device;
                capture.quirks.insert((device, Quirk::GroupIsWorld(ranks)));
            }
        }
    }

    fn annotation_around(&self, call: &Call) -> Option<usize> {
        let begun = |annotation: &Annotation| (annotation.thread, annotation.time.start) <= (call.thread, call.start);
        let at = self.annotations.partition_point(begun).checked_sub(1)?;
        (self.annotations[at].thread == call.thread && call.start <= self.annotations[at].time.end).then_some(at)
    }
}

/// Work without a call goes to the process with the most calls.
fn assign_processes(capture: &mut Capture) -> Result<(), Fault> {
    let process_of = |call: &Call| capture.threads.items[usize::from(call.thread)].process;
    let mut counts = BTreeMap::<u64, usize>::new();
    for call in &capture.recording.calls {
        *counts.entry(process_of(call)).or_default() += 1;
    }
    let busiest = counts.iter().max_by_key(|&(_, count)| count).map(|(&process, _)| process);
    let usual = busiest.or_else(|| Some(capture.steps.keys().next()?.0)).unwrap_or(0);
    let unassigned = std::mem::take(&mut capture.streams).items;
    for work in &mut capture.recording.work {
        let process = call_of(work, &capture.recording.calls).map_or(usual, process_of);
        work.stream = capture.streams.number(Stream { process, ..unassigned[usize::from(work.stream)] }, "streams")?;
    }
    Ok(())
}

/// In a merged trace, processes share correlation ids; the last such call before the work is taken to be its own.
fn call_of<'a>(work: &Work, sorted_calls: &'a [Call]) -> Option<&'a Call> {
    let after = sorted_calls.partition_point(|call| (call.correlation, call.start) <= (work.correlation, work.start));
    // The two clocks may differ by enough that work seems to precede its call.
    let mut nearest = sorted_calls[after.saturating_sub(1)..].iter().take(2);
    nearest.find(|call| call.correlation == work.correlation && work.correlation != 0)
}
