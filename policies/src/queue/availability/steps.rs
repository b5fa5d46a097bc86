//! The times at which the profile changes, in order.

use std::cell::Cell;
use std::collections::VecDeque;

use rgpusim_sim::{Allocation, JobId, NodeId, Request, Running, Time, View};

use super::Stay;

/// Up to so many changes are made one by one, and more in one sweep along the list.
const FEW_CHANGES: usize = 8;

/// A prime, so that times in any rhythm spread over the places.
const KNOWN: usize = 61;

/// Sums over the cluster, which rule out most times at little cost.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::queue) struct Totals {
    pub(in crate::queue) milli_cpus: i64,
    /// Only those that are not shared count as held.
    pub(in crate::queue) gpus: i64,
}

impl Totals {
    pub(in crate::queue) fn of(request: &Request, counts_gpus: bool) -> Self {
        let milli_cpus = (request.cpus().milli() as i64).saturating_mul(request.nodes().into());
        Self { milli_cpus, gpus: if counts_gpus { request.gpus().into() } else { 0 } }
    }

    pub(in crate::queue) fn add(&mut self, other: Self, sign: i64) {
        self.milli_cpus += sign * other.milli_cpus;
        self.gpus += sign * other.gpus;
    }
}

/// A running job's end, or a reservation's start or end. At one time, ends come before starts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::queue) struct Step {
    pub(in crate::queue) time: Time,
    pub(in crate::queue) is_start: bool,
    pub(in crate::queue) job: JobId,
    pub(super) is_reserved: bool,
    pub(in crate::queue) held: Totals,
    /// The job's node, if it has just one.
    pub(in crate::queue) only_node: Option<NodeId>,
}

impl Step {
    fn end(time: Time, job: JobId, allocation: &Allocation, view: &View<'_>) -> Self {
        let (request, nodes) = (view.job(job).request(), allocation.nodes());
        let milli_cpus = allocation.cpus(view.cluster(), request).milli() as i64;
        let held = Totals { milli_cpus, ..Totals::of(request, !allocation.is_shared_by(request)) };
        let only_node = nodes.first().copied().filter(|_| nodes.len() == 1);
        Self { time, is_start: false, job, is_reserved: false, held, only_node }
    }

    fn of_running(job: Running<'_>, view: &View<'_>) -> Self {
        Self::end(job.planned_end(), job.job().id(), job.allocation(), view)
    }

    fn of_stay(job: JobId, stay: &Stay, view: &View<'_>) -> [Self; 2] {
        let end = Self { is_reserved: true, ..Self::end(stay.end, job, &stay.allocation, view) };
        [Self { time: stay.start, is_start: true, ..end }, end]
    }
}

/// The list is made when it is first read, and the running jobs' starts and ends wait until [`Steps::catch_up`].
#[derive(Default)]
pub(in crate::queue) struct Steps {
    /// Most changes are near the front.
    list: VecDeque<Step>,
    /// What the running jobs leave; `None` until there is a list.
    spare: Option<Totals>,
    started: Vec<Step>,
    ended: Vec<Step>,
    /// Some answers of [`Steps::before`], since the jobs of a pass ask about the same few times.
    known: Vec<Cell<(Time, usize)>>,
}

impl Steps {
    pub(super) fn started(&mut self, job: Running<'_>, view: &View<'_>) {
        self.started.extend(self.spare.map(|_| Step::of_running(job, view)));
    }

    pub(super) fn ended(&mut self, job: Running<'_>, view: &View<'_>) {
        self.ended.extend(self.spare.map(|_| Step::of_running(job, view)));
    }

    pub(super) fn reserve(&mut self, job: JobId, stay: &Stay, view: &View<'_>) {
        Step::of_stay(job, stay, view).into_iter().for_each(|step| insert(&mut self.list, step));
        self.known.clear();
    }

    pub(super) fn cancel(&mut self, job: JobId, stay: &Stay, view: &View<'_>) {
        Step::of_stay(job, stay, view).into_iter().for_each(|step| remove(&mut self.list, step));
        self.known.clear();
    }

    /// Says whether a job has ended meanwhile.
    pub(super) fn catch_up(&mut self, view: &View<'_>) -> bool {
        let spare = self.spare.get_or_insert_with(|| {
            self.started.extend(view.running(..).map(|job| Step::of_running(job, view)));
            let cluster = view.cluster();
            let milli_cpus = cluster.nodes().map(|node| cluster.cpus(node).milli() as i64).sum();
            Totals { milli_cpus, gpus: cluster.gpus().len() as i64 }
        });
        self.started.iter().for_each(|step| spare.add(step.held, -1));
        self.ended.iter().for_each(|step| spare.add(step.held, 1));
        let (has_ends, list) = (!self.ended.is_empty(), &mut self.list);
        if self.started.len() + self.ended.len() <= FEW_CHANGES {
            self.started.drain(..).for_each(|step| insert(list, step));
            self.ended.drain(..).for_each(|step| remove(list, step));
        } else {
            list.extend(self.started.drain(..));
            // The stable sort finds the part that is in order already, and merges the rest into it.
            list.make_contiguous().sort();
            self.ended.sort_unstable();
            let mut ended = self.ended.drain(..).peekable();
            list.retain(|step| ended.next_if_eq(step).is_none());
        }
        // No step is before the clock begins.
        self.known.clear();
        self.known.resize(KNOWN, Cell::new((Time::ZERO, 0)));
        has_ends
    }

    pub(in crate::queue) fn list(&self) -> &VecDeque<Step> {
        &self.list
    }

    /// What is spare before the first step.
    pub(in crate::queue) fn spare(&self) -> Totals {
        self.spare.unwrap_or_default()
    }

    /// How many steps are before `time`.
    pub(in crate::queue) fn before(&self, time: Time) -> usize {
        let count = || self.list.partition_point(|step| step.time < time);
        let Some(known) = self.known.get((time.nanos() % KNOWN as u64) as usize) else { return count() };
        if known.get().0 != time {
            known.set((time, count()));
        }
        known.get().1
    }
}

fn insert(list: &mut VecDeque<Step>, step: Step) {
    list.insert(list.partition_point(|other| *other < step), step);
}

fn remove(list: &mut VecDeque<Step>, step: Step) {
    list.remove(list.partition_point(|other| *other < step));
}
