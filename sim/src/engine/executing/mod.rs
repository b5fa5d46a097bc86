//! The running jobs: when the scheduler expects each to end and, unless it is played, how fast it advances.

mod migration;
mod progress;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;

use self::progress::{Pause, Progress};
use super::running::{Plan, Running};
use super::timers::Timers;
use crate::catalog::Catalog;
use crate::cost::{Contention, Footprint};
use crate::{Allocation, Fidelity, JobId, Request, Settings, Tally, Time, Usage};

/// Short of the clock's end, so that a half-open range can hold it.
const LATEST_PLANNED_END: Time = Time::from_nanos(Time::MAX.nanos() - Time::SECOND.nanos());

fn latest_end(catalog: &Catalog<'_>, job: JobId, start: Time) -> Time {
    catalog.deadline(job, start).unwrap_or(Time::MAX).min(LATEST_PLANNED_END)
}

pub(crate) struct Executing {
    slots: Vec<Option<Progress>>,
    vacant: Vec<u32>,
    /// By job, up to the last that has started.
    slot_of: Vec<Option<u32>>,
    /// By slot.
    ends: Timers,
    /// Taken from `ends`, so that the jobs of one instant end in their own order.
    due: BinaryHeap<Reverse<JobId>>,
    by_planned_end: BTreeMap<(Time, JobId), u32>,
    contention: Contention,
    /// Jobs whose stretch may have changed in this instant.
    solved: Vec<u32>,
    is_settled: bool,
    fidelity: Fidelity,
    window: Range<Time>,
    /// Only the work, and the CPU and kernel time.
    work: Usage,
    /// By resource: the seconds for which the jobs that are not played would have filled it, in all and in the window.
    busy: Vec<[f64; 2]>,
}

impl Executing {
    pub(super) fn new(catalog: &Catalog<'_>, settings: &Settings, window: Range<Time>) -> Self {
        Self {
            slots: Vec::new(),
            vacant: Vec::new(),
            slot_of: Vec::new(),
            ends: Timers::default(),
            due: BinaryHeap::new(),
            by_planned_end: BTreeMap::new(),
            contention: Contention::new(&catalog.costs, settings.tolerance),
            solved: Vec::new(),
            is_settled: true,
            fidelity: settings.fidelity,
            window,
            work: Usage::new(catalog.cluster),
            busy: vec![[0.0; 2]; catalog.costs.resource_count()],
        }
    }

    pub(crate) fn predict(&self, catalog: &Catalog<'_>, request: &Request, allocation: &Allocation) -> f64 {
        self.stretch_without(None, catalog, request, allocation)
    }

    fn stretch_without(
        &self,
        slot: Option<u32>,
        catalog: &Catalog<'_>,
        request: &Request,
        allocation: &Allocation,
    ) -> f64 {
        request.profile_at(catalog.cluster, allocation).map_or(1.0, |profile| {
            let is_alone = self.contention.is_alone(request, allocation, slot);
            profile.stretch(self.contention.predict(&catalog.costs.footprint(profile, allocation, is_alone), slot))
        })
    }

    fn slot(&self, job: JobId) -> Option<u32> {
        *self.slot_of.get(job.index())?
    }

    fn progress(&self, slot: u32) -> Option<&Progress> {
        self.slots[slot as usize].as_ref()
    }

    /// Gives the solver a job's usual footprint, or else the copy of its migration.
    fn contend(
        &mut self,
        catalog: &Catalog<'_>,
        slot: u32,
        request: &Request,
        place: &Allocation,
        copy: Option<Footprint>,
    ) {
        let Some(profile) = request.profile_at(catalog.cluster, place) else { return };
        if copy.is_none() && self.contention.is_alone(request, place, None) {
            let tenancy = if place.is_shared_by(request) { place.grants() } else { &[] };
            return self.contention.add(slot, catalog.costs.footprint(profile, place, true), tenancy);
        }
        for grant in place.held() {
            let Some(tenant) = self.contention.tenant(grant.gpu) else { continue };
            let Some(Progress { plan, .. }) = &self.slots[tenant as usize] else { continue };
            let Some(profile) = catalog.request(plan.job).profile_at(catalog.cluster, &plan.allocation) else {
                continue;
            };
            self.contention.remove(tenant, plan.allocation.grants());
            self.contention.add(tenant, catalog.costs.footprint(profile, &plan.allocation, false), &[]);
        }
        self.contention.add(slot, copy.unwrap_or_else(|| catalog.costs.footprint(profile, place, false)), &[]);
    }

    pub(crate) fn planned<'a>(
        &'a self,
        ends: Range<Time>,
        catalog: &'a Catalog<'a>,
        now: Time,
    ) -> impl DoubleEndedIterator<Item = Running<'a>> + use<'a> {
        let range = (ends.start, JobId(0))..(ends.end, JobId(0));
        let slots = if ends.is_empty() { Default::default() } else { self.by_planned_end.range(range) };
        slots.filter_map(move |(_, &slot)| Some(Running::new(catalog, &self.slots[slot as usize].as_ref()?.plan, now)))
    }

    pub(super) fn has_jobs(&self) -> bool {
        self.vacant.len() < self.slots.len()
    }

    pub(super) fn plan(&self, job: JobId) -> Option<&Plan> {
        Some(&self.progress(self.slot(job)?)?.plan)
    }

    /// A job that ends first, and when.
    pub(super) fn next_end(&mut self) -> Option<(Time, JobId)> {
        let (end, slot) = self.ends.first()?;
        Some((end, self.progress(slot)?.plan.job))
    }

    /// The first of the jobs that end at `now`. It must then be stopped or reallocated.
    pub(super) fn take_due(&mut self, now: Time) -> Option<JobId> {
        while let Some((_, slot)) = self.ends.first().filter(|&(end, _)| end == now) {
            self.ends.clear(slot);
            self.due.extend(self.slots[slot as usize].as_ref().map(|progress| Reverse(progress.plan.job)));
        }
        self.due.pop().map(|Reverse(job)| job)
    }

    /// Books what every running job has done up to `now`.
    pub(super) fn book_all(&mut self, catalog: &Catalog<'_>, now: Time) {
        self.slots.iter_mut().flatten().for_each(|job| job.advance(catalog, now, &self.window, &mut self.work));
    }

    pub(super) fn work(&self) -> &Usage {
        &self.work
    }

    pub(super) fn busy(&self, resource: usize) -> [f64; 2] {
        self.busy[resource]
    }

    /// Returns whether the job is to be played.
    pub(super) fn start(&mut self, catalog: &Catalog<'_>, job: JobId, allocation: Allocation, now: Time) -> bool {
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as u32 - 1
        });
        let (spec, request) = (catalog.spec(job), catalog.request(job));
        let profile = request.profile_at(catalog.cluster, &allocation);
        self.contend(catalog, slot, request, &allocation, None);
        let stretch = profile.map_or(1.0, |profile| profile.stretch(self.contention.cycle(slot)));
        let is_played = self.fidelity == Fidelity::Kernel && profile.is_some() && spec.runtime > Time::ZERO;
        let planned_end = (now + spec.walltime.scaled(stretch)).min(latest_end(catalog, job, now));
        let plan = Plan { job, start: now, allocation, planned_end, stretch, migrations: 0, origin: None };
        let end = (!is_played).then(|| now + spec.runtime.scaled(stretch));
        self.slots[slot as usize] = Some(Progress {
            plan,
            remaining: spec.runtime,
            since: now,
            stretch,
            done: [0.0; 2],
            end,
            pause: None,
            used: Tally::default(),
        });
        self.slot_of.resize(self.slot_of.len().max(job.index() + 1), None);
        self.slot_of[job.index()] = Some(slot);
        end.into_iter().for_each(|end| self.ends.set(slot, end));
        self.by_planned_end.insert((planned_end, job), slot);
        self.settle();
        is_played
    }

    /// Takes a job out; `None` if it is not running. [`Executing::settle`] must follow before the next start.
    pub(super) fn stop(&mut self, catalog: &Catalog<'_>, job: JobId, now: Time) -> Option<(Plan, Tally)> {
        let slot = self.slot_of.get_mut(job.index())?.take()?;
        let mut progress = self.slots[slot as usize].take()?;
        progress.advance(catalog, now, &self.window, &mut self.work);
        if let Some(profiles) = &catalog.request(job).profiles {
            progress.book(&profiles.recorded, self.contention.footprint(slot), &mut self.busy);
            self.contention.remove(slot, progress.plan.allocation.grants());
        }
        self.ends.clear(slot);
        self.by_planned_end.remove(&(progress.plan.planned_end, job));
        self.vacant.push(slot);
        Some((progress.plan, progress.used))
    }

    pub(super) fn settle(&mut self) {
        self.is_settled = self.is_settled && self.contention.settle(|slot| self.solved.push(slot));
    }

    /// Moves the ends of the jobs whose stretch changed in this instant. Returns whether the solver settled.
    #[must_use]
    pub(super) fn update_ends(&mut self, catalog: &Catalog<'_>, now: Time) -> bool {
        let mut solved = std::mem::take(&mut self.solved);
        solved.drain(..).for_each(|slot| self.retime(catalog, slot, now, false));
        self.solved = solved;
        self.is_settled
    }

    fn retime(&mut self, catalog: &Catalog<'_>, slot: u32, now: Time, has_new_work: bool) {
        let Some(progress @ Progress { end: Some(_), .. }) = &mut self.slots[slot as usize] else { return };
        let job = progress.plan.job;
        let stretch = match (progress.pause, &catalog.request(job).profiles) {
            (Some(Pause { copy, .. }), _) if copy > 0.0 => self.contention.cycle(slot) / copy,
            (None, Some(profiles)) => profiles.recorded.stretch(self.contention.cycle(slot)),
            _ => 1.0,
        };
        if has_new_work || stretch != progress.stretch {
            progress.advance(catalog, now, &self.window, &mut self.work);
            let end = now + progress.remaining.scaled(stretch);
            progress.stretch = stretch;
            progress.end = Some(end);
            self.ends.set(slot, end);
        }
    }
}
