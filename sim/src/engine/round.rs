//! One examination of the queue.

use super::state::State;
use crate::{Allocation, Decision, Fault, Job, JobId, Placement, Queue, Running, View};

/// A queue's access to the cluster while it schedules. Each decision is checked and takes effect at once, so the
/// next placement sees it.
pub struct Round<'a> {
    engine: &'a mut dyn Engine,
    placement: &'a dyn Placement,
    /// Kept so that a queue cannot hide a fault by ignoring it.
    first_fault: Option<Fault>,
}

/// Hides the state's lifetime from the queues.
pub(super) trait Engine {
    fn view(&self) -> View<'_>;
    fn running(&self, job: JobId) -> Option<Running<'_>>;
    fn apply(&mut self, decision: Decision) -> Result<(), Fault>;
}

impl<'a> Round<'a> {
    pub(super) fn hold(
        state: &'a mut State<'_>,
        placement: &'a dyn Placement,
        queue: &mut dyn Queue,
    ) -> Result<(), Fault> {
        let mut round = Self { engine: state, placement, first_fault: None };
        let result = queue.schedule(&mut round);
        round.first_fault.map_or(result, Err)
    }

    /// The cluster as it is now.
    pub fn view(&self) -> View<'_> {
        self.engine.view()
    }

    /// The experiment's placement.
    pub fn placement(&self) -> &'a dyn Placement {
        self.placement
    }

    /// A job, if it is running.
    pub fn running(&self, job: JobId) -> Option<Running<'_>> {
        self.engine.running(job)
    }

    /// Where a job would start now; `None` if it does not fit or would rather wait.
    pub fn offer(&self, job: JobId) -> Option<Allocation> {
        let view = self.view();
        let job: Job<'_> = view.job(job);
        let offer = self.placement.place(job.request(), &view)?;
        (!self.placement.declines(job.request(), job.walltime(), &offer, &view)).then_some(offer)
    }

    /// Starts a waiting job on its [offer](Round::offer), if it has one, and says whether it did.
    pub fn try_start(&mut self, job: JobId) -> Result<bool, Fault> {
        self.offer(job).map_or(Ok(false), |offer| self.decide(Decision::Start(job, offer)).map(|()| true))
    }

    /// Carries out a decision. An impossible one ends the run.
    pub fn decide(&mut self, decision: Decision) -> Result<(), Fault> {
        self.engine.apply(decision).map_err(|fault| self.first_fault.get_or_insert(fault).clone())
    }
}
