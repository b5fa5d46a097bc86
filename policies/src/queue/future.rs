//! The free resources at a later time, moved from one planned end to the next instead of being rebuilt.

use rgpusim_sim::{Cluster, Fault, Free, Running, Time, View};

const TICK: Time = Time::from_nanos(1);

#[derive(Clone)]
pub(super) struct Future {
    pub(super) free: Free,
    /// Running jobs planned to end at or after this hold their resources in `free`.
    held_from: Time,
    changes: u64,
}

impl Future {
    pub(super) fn new(view: &View<'_>) -> Self {
        Self { free: view.free().clone(), held_from: Time::ZERO, changes: 0 }
    }

    pub(super) fn started(&mut self, job: Running<'_>, cluster: &Cluster) -> Result<(), Fault> {
        self.changes += 1;
        if job.planned_end() < self.held_from {
            return Ok(());
        }
        self.free.hold(cluster, job.job().request(), job.allocation())
    }

    pub(super) fn ended(&mut self, job: Running<'_>, cluster: &Cluster) {
        self.changes += 1;
        if job.planned_end() >= self.held_from {
            self.free.release(cluster, job.job().request(), job.allocation());
        }
    }

    pub(super) fn migrated(&mut self, before: Running<'_>, after: Running<'_>, cluster: &Cluster) {
        self.ended(before, cluster);
        // The engine has checked that the GPUs are free, and the future has all that is free now.
        self.started(after, cluster).expect("a migration fits");
    }

    /// How many starts and ends it has followed.
    pub(super) fn changes(&self) -> u64 {
        self.changes
    }

    pub(super) fn held_from(&self) -> Time {
        self.held_from
    }

    /// Lets go of just the jobs planned to end before `time`.
    pub(super) fn move_to(&mut self, time: Time, view: &View<'_>) -> Result<(), Fault> {
        if time > self.held_from {
            self.release_through(time - TICK, view);
        }
        self.hold_from(time, view)
    }

    /// The planned end of the last job that has been let go.
    pub(super) fn last_end(&self, view: &View<'_>) -> Option<Time> {
        view.running(..self.held_from).next_back().map(|job| job.planned_end())
    }

    /// The planned end of the first job that has not.
    pub(super) fn next_end(&self, view: &View<'_>) -> Option<Time> {
        view.running(self.held_from..).next().map(|job| job.planned_end())
    }

    /// Lets go of the jobs planned to end by `time`.
    pub(super) fn release_through(&mut self, time: Time, view: &View<'_>) {
        for job in view.running(self.held_from..=time) {
            self.free.release(view.cluster(), job.job().request(), job.allocation());
        }
        self.held_from = self.held_from.max(time + TICK);
    }

    /// Takes back the jobs planned to end at or after `time`.
    pub(super) fn hold_from(&mut self, time: Time, view: &View<'_>) -> Result<(), Fault> {
        let jobs = view.running(time..self.held_from);
        self.held_from = self.held_from.min(time);
        jobs.into_iter().try_for_each(|job| self.free.hold(view.cluster(), job.job().request(), job.allocation()))
    }
}
