//! A running job, as far as the scheduler may know it.

use crate::catalog::Catalog;
use crate::{Allocation, Job, JobId, Time};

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

    /// Its start plus its walltime times the stretch predicted then. Only a migration changes this. If jobs are
    /// killed at their walltime, it is no later than that.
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
#[derive(Debug, Clone)]
pub(super) struct Plan {
    pub(super) job: JobId,
    pub(super) start: Time,
    pub(super) allocation: Allocation,
    pub(super) planned_end: Time,
    /// The stretch that `planned_end` assumes.
    pub(super) stretch: f64,
    /// Those that have ended, and where one that has not began.
    pub(super) migrations: u32,
    pub(super) origin: Option<Box<Allocation>>,
}
