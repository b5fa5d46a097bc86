//! The free resources at one time of the profile.

use std::cell::OnceCell;

use rgpusim_sim::{Allocation, Fault, Free, GpuId, GpuSet, JobId, Request, Time, View};
use rustc_hash::FxHashMap;

use super::Stay;
use super::steps::Steps;

#[derive(Clone)]
pub(in crate::queue) struct Snapshot {
    time: Time,
    free: Free,
    /// Only loans need these, so they are listed when first asked for.
    roomy: OnceCell<GpuSet>,
}

impl Snapshot {
    pub(super) fn of_present(view: &View<'_>) -> Self {
        Self { time: Time::ZERO, free: view.free().clone(), roomy: OnceCell::new() }
    }

    /// All that is planned before this has happened.
    pub(in crate::queue) fn time(&self) -> Time {
        self.time
    }

    pub(in crate::queue) fn free(&self) -> &Free {
        &self.free
    }

    /// For a trial that leaves it as it was.
    pub(in crate::queue) fn free_mut(&mut self) -> &mut Free {
        &mut self.free
    }

    /// The GPUs that are not full.
    pub(in crate::queue) fn roomy_gpus(&self, view: &View<'_>) -> &GpuSet {
        let (cluster, then) = (view.cluster(), view.at(view.now(), &self.free));
        self.roomy.get_or_init(|| GpuSet::of(cluster, cluster.gpus().filter(|&gpu| is_roomy(gpu, &then))))
    }

    pub(super) fn is_during(&self, stay: &Stay) -> bool {
        stay.start < self.time && self.time <= stay.end
    }

    pub(super) fn hold(&mut self, request: &Request, allocation: &Allocation, view: &View<'_>) -> Result<(), Fault> {
        self.free.hold(view.cluster(), request, allocation).map(|()| self.review(allocation, view))
    }

    pub(super) fn release(&mut self, request: &Request, allocation: &Allocation, view: &View<'_>) {
        self.shift(false, request, allocation, view);
    }

    fn review(&mut self, allocation: &Allocation, view: &View<'_>) {
        let Some(roomy) = self.roomy.get_mut() else { return };
        let (then, held) = (view.at(view.now(), &self.free), allocation.grants().iter().chain(allocation.vacated()));
        held.for_each(|grant| roomy.set(grant.gpu, is_roomy(grant.gpu, &then)));
    }

    pub(super) fn move_to(
        &mut self,
        time: Time,
        steps: &Steps,
        reservations: &FxHashMap<JobId, Stay>,
        view: &View<'_>,
    ) {
        let (is_forward, passed) = (time > self.time, time.min(self.time)..time.max(self.time));
        let reserved =
            if reservations.is_empty() { 0..0 } else { steps.before(passed.start)..steps.before(passed.end) };
        self.time = time;
        // What is let go may be what another takes.
        for holds in [false, true] {
            let crossed = steps.list().range(reserved.clone());
            let crossed = crossed.filter(|step| step.is_reserved && (step.is_start == is_forward) == holds);
            for (job, stay) in crossed.map(|step| (step.job, &reservations[&step.job])) {
                if !(passed.contains(&stay.start) && passed.contains(&stay.end)) {
                    self.shift(holds, view.job(job).request(), &stay.allocation, view);
                }
            }
            if holds != is_forward {
                view.running(passed.clone())
                    .for_each(|job| self.shift(holds, job.job().request(), job.allocation(), view));
            }
        }
    }

    fn shift(&mut self, holds: bool, request: &Request, allocation: &Allocation, view: &View<'_>) {
        (if holds { Free::hold_again } else { Free::release })(&mut self.free, view.cluster(), request, allocation);
        self.review(allocation, view);
    }
}

fn is_roomy(gpu: GpuId, view: &View<'_>) -> bool {
    view.jobs_on(gpu) == 0 || view.gpu_room(gpu).is_some()
}
