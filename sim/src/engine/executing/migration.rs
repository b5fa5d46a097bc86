//! Moving a running job to other GPUs.

use super::progress::Pause;
use super::{Executing, latest_end};
use crate::catalog::Catalog;
use crate::cost::Footprint;
use crate::{Allocation, JobId, Time};

/// What the scheduler can expect of a migration.
pub(crate) struct Forecast {
    pub(crate) gain: Time,
    planned_end: Time,
    stretch: f64,
    copy: Footprint,
}

impl Executing {
    /// `None` unless the job runs on GPUs.
    pub(crate) fn forecast(
        &self,
        catalog: &Catalog<'_>,
        job: JobId,
        target: &Allocation,
        now: Time,
    ) -> Option<Forecast> {
        let (slot, plan, request) = (self.slot(job), self.plan(job)?, catalog.request(job));
        let memory =
            request.memory_on(catalog.cluster, catalog.cluster.model_of(plan.allocation.grants().first()?.gpu));
        let copy = catalog.costs.migration(&plan.allocation, target, memory);
        let work = (plan.planned_end - now).scaled(plan.stretch.recip());
        let [here, stretch] =
            [&plan.allocation, target].map(|place| self.stretch_without(slot, catalog, request, place));
        let moved = Time::from_seconds(self.contention.predict(&copy, slot)) + work.scaled(stretch);
        Some(Forecast {
            gain: work.scaled(here) - moved,
            planned_end: (now + moved).min(latest_end(catalog, job, plan.start)),
            stretch,
            copy,
        })
    }

    /// Whether the next end of a job that is not played is that of its migration.
    pub(in crate::engine) fn is_paused(&self, job: JobId) -> bool {
        self.slot(job).and_then(|slot| self.progress(slot)).is_some_and(|job| job.pause.is_some())
    }

    /// Begins a migration if the allocation vacates GPUs, and else ends one.
    pub(in crate::engine) fn reallocate(
        &mut self,
        catalog: &Catalog<'_>,
        job: JobId,
        allocation: Allocation,
        now: Time,
    ) -> Option<()> {
        let forecast = self.forecast(catalog, job, &allocation, now).filter(|_| !allocation.vacated().is_empty());
        let (slot, profile) = (self.slot(job)?, &catalog.request(job).profiles.as_ref()?.recorded);
        let progress = self.slots[slot as usize].as_mut()?;
        progress.advance(catalog, now, &self.window, &mut self.work);
        progress.book(profile, self.contention.footprint(slot), &mut self.busy);
        self.contention.remove(slot, progress.plan.allocation.grants());
        let (before, mut moving) = (std::mem::replace(&mut progress.plan.allocation, allocation.clone()), None);
        progress.plan.migrations += u32::from(forecast.is_none());
        progress.plan.origin = forecast.is_some().then(|| Box::new(before));
        progress.remaining = progress.pause.take().map_or(progress.remaining, |pause| pause.remaining);
        if let Some(Forecast { planned_end, stretch, copy, .. }) = forecast {
            let plan = &mut progress.plan;
            self.by_planned_end.remove(&(plan.planned_end, job));
            self.by_planned_end.insert((planned_end, job), slot);
            (plan.planned_end, plan.stretch) = (planned_end, stretch);
            if progress.end.is_some() {
                progress.pause = Some(Pause { remaining: progress.remaining, copy: copy.alone() });
                (progress.remaining, moving) = (Time::from_seconds(copy.alone()), Some(copy));
            }
        }
        self.contend(catalog, slot, catalog.request(job), &allocation, moving);
        self.retime(catalog, slot, now, true);
        self.settle();
        Some(())
    }
}
