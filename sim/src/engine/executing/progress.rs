//! How far one running job has come, and what it has used on the way.

use std::ops::Range;

use crate::catalog::Catalog;
use crate::cost::{Footprint, Profile};
use crate::engine::running::Plan;
use crate::{Tally, Time, Usage};

pub(super) struct Progress {
    pub(super) plan: Plan,
    /// The run time left at `since`, from when the job has advanced at `1 / stretch`.
    pub(super) remaining: Time,
    pub(super) since: Time,
    pub(super) stretch: f64,
    /// The seconds of run time done on this footprint, in all and in the window.
    pub(super) done: [f64; 2],
    /// `None` if the job is played.
    pub(super) end: Option<Time>,
    /// While it migrates, the fields above are of the copy.
    pub(super) pause: Option<Pause>,
    /// Only the CPU and kernel time.
    pub(super) used: Tally,
}

#[derive(Clone, Copy)]
pub(super) struct Pause {
    pub(super) remaining: Time,
    /// The copy's seconds with no other job.
    pub(super) copy: f64,
}

impl Progress {
    /// Books the traffic of the footprint that the job leaves: its cycles, or the copy of a migration.
    pub(super) fn book(&mut self, profile: &Profile, footprint: &Footprint, busy: &mut [[f64; 2]]) {
        let cycle = self.pause.map_or(profile.local_cycle(), |pause| pause.copy);
        let done = std::mem::take(&mut self.done);
        if self.end.is_some() && cycle > 0.0 {
            footprint.book(done.map(|done| done / cycle), busy);
        }
    }

    /// Books the work done up to `now`.
    pub(super) fn advance(&mut self, catalog: &Catalog<'_>, now: Time, window: &Range<Time>, work: &mut Usage) {
        let request = catalog.request(self.plan.job);
        let gpus = f64::from(request.gpus());
        let done = (now - self.since).scaled(self.stretch.recip()).min(self.remaining);
        let (elapsed, overlap) = (now - self.since, now.min(window.end) - self.since.max(window.start));
        let (in_window, cpus) = (overlap.seconds() / self.stretch, self.plan.allocation.cpus(catalog.cluster, request));
        self.used.cpu_seconds += cpus.count() * elapsed.seconds();
        work.whole.cpu_seconds += cpus.count() * elapsed.seconds();
        work.window.cpu_seconds += cpus.count() * overlap.seconds();
        (self.remaining, self.since) = (self.remaining - done, now);
        self.done = [self.done[0] + done.seconds(), self.done[1] + in_window];
        if self.end.is_none() || self.pause.is_some() {
            return;
        }
        if in_window > 0.0 {
            work.window_work += in_window;
            work.window_gpu_work += in_window * gpus;
            work.window_cpu_work += if request.gpus() == 0 { in_window * cpus.count() } else { 0.0 };
        }
        if let (Some(profiles), Some(grant)) = (&request.profiles, self.plan.allocation.grants().first()) {
            let model = catalog.cluster.model_of(grant.gpu);
            let kernels = |work: f64| work * profiles.on(model).duty() * gpus;
            self.used.gpu_kernels += kernels(done.seconds());
            work.gpu_kernels += kernels(done.seconds());
            work.whole.gpus[model.index()].kernels += kernels(done.seconds());
            work.window.gpus[model.index()].kernels += kernels(in_window);
        }
    }
}
