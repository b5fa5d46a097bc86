//! When and where a job could start as the running jobs reach their limits: Slurm's will-run test.

use rgpusim_sim::{Allocation, GpuId, Job, Placement, Time, View};
use smallvec::SmallVec;

use super::batches::Batches;
use super::timetable::Closed;
use crate::queue::availability::{AvailabilityProfile, Snapshot, Stay, TICK};

/// One job, and what the reservations keep from it.
pub(super) struct Trial<'a> {
    pub(super) job: Job<'a>,
    pub(super) closed: &'a Closed,
    pub(super) placement: &'a dyn Placement,
    pub(super) view: View<'a>,
}

impl Trial<'_> {
    /// If not, the job cannot start now.
    pub(super) fn may_start(&self, profile: &mut AvailabilityProfile) -> bool {
        let lacks_gpus = self.closed.gpus.is_some() && self.lacks_gpus(profile.seek(Time::ZERO, &self.view), |_| true);
        !lacks_gpus && self.fits(self.view)
    }

    /// The first start that Slurm finds for the job, unless that is after `latest`.
    pub(super) fn first_start(
        &self,
        profile: &mut AvailabilityProfile,
        latest: Time,
        linear_step: Time,
    ) -> Option<Stay> {
        let (view, now) = (&self.view, self.view.now());
        // Most trials fail, and the snapshots at hand often show that with no need to move one.
        if profile.at_or_after(latest + TICK).is_some_and(|snapshot| self.rules_out(snapshot)) {
            return None;
        }
        let start_after = |end: Time| if end > now { end } else { now + Time::SECOND };
        let (request, closed, mut batches) = (self.job.request(), &self.closed.nodes, SmallVec::<[Time; 16]>::new());
        Batches { steps: profile.steps(), request, closed, view }.until(latest, linear_step, |end| batches.push(end));
        batches.truncate(batches.iter().take_while(|&&end| start_after(end) <= latest).count());
        let fits_at = match batches.last().and_then(|&end| profile.at_or_after(end + TICK)) {
            Some(snapshot) if self.rules_out(snapshot) => return None,
            snapshot => snapshot.map(Snapshot::time),
        };
        let misfit_before = |profile: &AvailabilityProfile, end: Time| {
            let snapshot = profile.at_or_after(end + TICK).filter(|snapshot| Some(snapshot.time()) != fits_at)?;
            self.rules_out(snapshot).then(|| snapshot.time())
        };
        let present = match self.offer(*view) {
            Some(offer) if !self.closed.admits(&offer) => self.stay_at(now, profile.seek(Time::ZERO, view)),
            offer => offer.and_then(|offer| self.accept(offer, *view)),
        };
        if present.is_some() {
            return present;
        }
        let mut misfits_before = Time::ZERO;
        for end in batches {
            if end < misfits_before {
                continue;
            }
            if let Some(time) = misfit_before(profile, end) {
                misfits_before = time;
            } else if let Some(plan) = self.stay_at(start_after(end), profile.seek(end + TICK, view)) {
                return Some(plan);
            }
        }
        None
    }

    /// If so, the job fits neither then nor sooner.
    fn rules_out(&self, snapshot: &Snapshot) -> bool {
        self.lacks_gpus(snapshot, |_| true) || !self.fits(self.view.at(snapshot.time(), snapshot.free()))
    }

    /// Whether loans leave the job too few GPUs that are not full and pass a test. A pool's job needs no set number.
    fn lacks_gpus(&self, snapshot: &Snapshot, is_usable: impl Fn(GpuId) -> bool) -> bool {
        let Some(taken) = self.closed.gpus.as_ref().filter(|_| !self.placement.is_pool()) else { return false };
        let mut others = snapshot.roomy_gpus(&self.view).outside(taken).filter(|&gpu| is_usable(gpu));
        others.nth(self.job.request().gpus() as usize - 1).is_none()
    }

    fn fits(&self, view: View<'_>) -> bool {
        self.placement.fits(self.job.request(), &view.avoiding(&self.closed.nodes))
    }

    fn offer(&self, view: View<'_>) -> Option<Allocation> {
        self.placement.place(self.job.request(), &view.avoiding(&self.closed.nodes))
    }

    fn accept(&self, allocation: Allocation, view: View<'_>) -> Option<Stay> {
        let (request, walltime, view) = (self.job.request(), self.job.walltime(), view.avoiding(&self.closed.nodes));
        // Whom a job will meet later is unknown, and the present users of its GPUs will have left.
        let stretch = if view.now() == self.view.now() { View::stretch } else { View::stretch_alone };
        let duration = view.expected_time(walltime, stretch(&view, request, &allocation));
        let is_declined = self.placement.declines(request, walltime, &allocation, &view);
        (!is_declined).then(|| Stay { start: view.now(), end: view.now() + duration, allocation })
    }

    /// Hiding the lent GPUs is costly, so it is done only if the placement picks one and there are enough others.
    fn stay_at(&self, time: Time, snapshot: &mut Snapshot) -> Option<Stay> {
        if self.lacks_gpus(snapshot, |_| true) {
            return None;
        }
        let (then, request, cluster) = (self.view.at(time, snapshot.free()), self.job.request(), self.view.cluster());
        let offer = self.offer(then)?;
        let Some(taken) = self.closed.gpus.as_ref().filter(|_| !self.closed.admits(&offer)) else {
            return self.accept(offer, then);
        };
        let is_shared = offer.is_shared_by(request);
        let is_usable = |gpu: GpuId| {
            !self.closed.nodes.contains(cluster.host(gpu))
                && (is_shared || then.jobs_on(gpu) == 0)
                && then.has_room(request, gpu)
        };
        if self.lacks_gpus(snapshot, is_usable) {
            return None;
        }
        let lent: Vec<GpuId> = snapshot.roomy_gpus(&self.view).inside(taken).filter(|&gpu| is_usable(gpu)).collect();
        snapshot.free_mut().withholding(cluster, &lent, |free| {
            let then = self.view.at(time, free);
            self.accept(self.offer(then)?, then)
        })
    }
}
