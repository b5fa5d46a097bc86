//! The running jobs: how fast each advances, when it will end, and when the scheduler expects it to.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::catalog::Catalog;
use crate::cost::Contention;
use crate::{Allocation, Job, JobId, Request, Time, Usage};

/// A running job as policies see it.
#[derive(Debug, Clone, Copy)]
pub struct Running<'a> {
    job: Job<'a>,
    plan: &'a Plan,
    now: Time,
}

impl<'a> Running<'a> {
    pub(super) fn new(catalog: &'a Catalog<'a>, plan: &'a Plan, now: Time) -> Self {
        Self { job: catalog.job(plan.job), plan, now }
    }

    /// The job.
    pub fn job(&self) -> Job<'a> {
        self.job
    }

    /// Where it runs.
    pub fn allocation(&self) -> &'a Allocation {
        &self.plan.allocation
    }

    /// When it started.
    pub fn start(&self) -> Time {
        self.plan.start
    }

    /// Its start plus its walltime times the stretch predicted then. This never changes.
    pub fn planned_end(&self) -> Time {
        self.plan.planned_end
    }

    /// The planned end, or a second from now if the job is overdue.
    pub fn expected_end(&self) -> Time {
        let is_overdue = self.plan.planned_end <= self.now && self.plan.start < self.now;
        if is_overdue { self.now + Time::SECOND } else { self.plan.planned_end }
    }
}

/// What the scheduler may know of a running job.
#[derive(Debug)]
pub(super) struct Plan {
    pub(super) job: JobId,
    pub(super) start: Time,
    pub(super) allocation: Allocation,
    planned_end: Time,
}

struct Progress {
    plan: Plan,
    /// The run time left at `since`, from when the job has advanced at `1 / stretch`.
    remaining: Time,
    since: Time,
    stretch: f64,
    end: Time,
}

pub(crate) struct Executing {
    slots: Vec<Option<Progress>>,
    vacant: Vec<u32>,
    slot_of: FxHashMap<JobId, u32>,
    by_end: BTreeSet<(Time, JobId)>,
    by_planned_end: BTreeMap<(Time, JobId), u32>,
    contention: Contention,
    /// Jobs whose stretch may have changed in this instant.
    solved: Vec<u32>,
    is_settled: bool,
    window: Range<Time>,
    /// Only the work and the kernel time.
    work: Usage,
}

impl Executing {
    pub(super) fn new(catalog: &Catalog<'_>, tolerance: f64, window: Range<Time>) -> Self {
        Self {
            slots: Vec::new(),
            vacant: Vec::new(),
            slot_of: FxHashMap::default(),
            by_end: BTreeSet::new(),
            by_planned_end: BTreeMap::new(),
            contention: Contention::new(&catalog.costs, tolerance),
            solved: Vec::new(),
            is_settled: true,
            window,
            work: Usage::default(),
        }
    }

    pub(crate) fn predict(&self, catalog: &Catalog<'_>, request: &Request, allocation: &Allocation) -> f64 {
        request.profile.as_ref().map_or(1.0, |profile| self.contention.predict(&catalog.costs, profile, allocation))
    }

    pub(crate) fn planned<'a>(
        &'a self,
        ends: Range<Time>,
        catalog: &'a Catalog<'a>,
        now: Time,
    ) -> impl DoubleEndedIterator<Item = Running<'a>> + use<'a> {
        let slots = self.by_planned_end.range((ends.start, JobId(0))..(ends.end, JobId(0)));
        slots.filter_map(move |(_, &slot)| Some(Running::new(catalog, &self.slots[slot as usize].as_ref()?.plan, now)))
    }

    pub(super) fn plan(&self, job: JobId) -> Option<&Plan> {
        Some(&self.slots[*self.slot_of.get(&job)? as usize].as_ref()?.plan)
    }

    /// The job that ends first, and when.
    pub(super) fn next_end(&self) -> Option<(Time, JobId)> {
        self.by_end.first().copied()
    }

    pub(super) fn work(&self) -> &Usage {
        &self.work
    }

    pub(super) fn start(&mut self, catalog: &Catalog<'_>, job: JobId, allocation: Allocation, now: Time) {
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as u32 - 1
        });
        let stretch = catalog.request(job).profile.as_ref().map_or(1.0, |profile| {
            self.contention.add(slot, &catalog.costs, profile, &allocation);
            self.contention.stretch(slot, profile)
        });
        let spec = catalog.spec(job);
        // Short of the clock's end, so that a half-open range can hold it.
        let planned_end = (now + spec.walltime.scaled(stretch)).min(Time::MAX - Time::SECOND);
        let (plan, end) = (Plan { job, start: now, allocation, planned_end }, now + spec.runtime.scaled(stretch));
        self.slots[slot as usize] = Some(Progress { plan, remaining: spec.runtime, since: now, stretch, end });
        self.slot_of.insert(job, slot);
        self.by_end.insert((end, job));
        self.by_planned_end.insert((planned_end, job), slot);
        self.settle();
    }

    /// Takes a job out; `None` if it is not running. [`Executing::settle`] must follow before the next start.
    pub(super) fn stop(&mut self, catalog: &Catalog<'_>, job: JobId, now: Time) -> Option<Plan> {
        let slot = self.slot_of.remove(&job)?;
        let mut progress = self.slots[slot as usize].take()?;
        progress.advance(catalog, now, &self.window, &mut self.work);
        if catalog.request(job).profile.is_some() {
            self.contention.remove(slot);
        }
        self.by_end.remove(&(progress.end, job));
        self.by_planned_end.remove(&(progress.plan.planned_end, job));
        self.vacant.push(slot);
        Some(progress.plan)
    }

    pub(super) fn settle(&mut self) {
        self.is_settled = self.is_settled && self.contention.settle(|slot| self.solved.push(slot));
    }

    /// Moves the ends of the jobs whose stretch changed in this instant. Returns whether the solver settled.
    #[must_use]
    pub(super) fn update_ends(&mut self, catalog: &Catalog<'_>, now: Time) -> bool {
        for slot in self.solved.drain(..) {
            let Some(progress) = &mut self.slots[slot as usize] else { continue };
            let job = progress.plan.job;
            let stretch =
                catalog.request(job).profile.as_ref().map_or(1.0, |profile| self.contention.stretch(slot, profile));
            if stretch != progress.stretch {
                progress.advance(catalog, now, &self.window, &mut self.work);
                self.by_end.remove(&(progress.end, job));
                (progress.stretch, progress.end) = (stretch, now + progress.remaining.scaled(stretch));
                self.by_end.insert((progress.end, job));
            }
        }
        self.is_settled
    }
}

impl Progress {
    /// Books the work done up to `now`.
    fn advance(&mut self, catalog: &Catalog<'_>, now: Time, window: &Range<Time>, work: &mut Usage) {
        let request = catalog.request(self.plan.job);
        let gpus = f64::from(request.gpus());
        let done = (now - self.since).scaled(self.stretch.recip()).min(self.remaining);
        let in_window = (now.min(window.end) - self.since.max(window.start)).seconds() / self.stretch;
        if in_window > 0.0 {
            work.window_work += in_window;
            work.window_gpu_work += in_window * gpus;
        }
        if let (Some(profile), Some(grant)) = (&request.profile, self.plan.allocation.grants().first()) {
            let speed = catalog.cluster.model(catalog.cluster.model_of(grant.gpu)).speed;
            work.gpu_kernels += done.seconds() * profile.duty() / speed * gpus;
        }
        (self.remaining, self.since) = (self.remaining - done, now);
    }
}
