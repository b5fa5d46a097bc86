//! Everything that changes during a run.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::executing::Plan;
use super::meter::Meter;
use super::round::Engine;
use super::{Executing, Running};
use crate::catalog::Catalog;
use crate::{
    Allocation, Decision, Execution, Fate, Fault, Free, Job, JobId, Outcome, Queue, Scenario, SimError, Time, View,
};

/// Which of the fates that hold an execution a job meets.
type Ending = fn(Execution) -> Fate;

pub(super) struct State<'a> {
    catalog: &'a Catalog<'a>,
    now: Time,
    last_end: Time,
    free: Free,
    executing: Executing,
    waiting: BTreeSet<JobId>,
    wakes: BTreeSet<Time>,
    /// Jobs that have ended, of which the queue has yet to hear.
    unreported: Vec<(Plan, Ending)>,
    /// In the scenario's order. A running job's is still `Waiting`.
    fates: Vec<Fate>,
    meter: Meter,
}

impl<'a> State<'a> {
    pub(super) fn new(catalog: &'a Catalog<'a>, scenario: &Scenario<'_>) -> Self {
        let first_arrival = catalog.ids().next().map_or(Time::ZERO, |id| catalog.spec(id).submit);
        Self {
            catalog,
            now: first_arrival,
            last_end: first_arrival,
            free: Free::new(catalog.cluster, &catalog.requests, scenario.settings.max_jobs_per_gpu),
            executing: Executing::new(catalog, scenario.settings.tolerance, scenario.window()),
            waiting: BTreeSet::new(),
            wakes: BTreeSet::new(),
            unreported: Vec::new(),
            fates: vec![Fate::NotSubmitted; scenario.jobs.len()],
            meter: Meter::new(catalog.cluster, first_arrival),
        }
    }

    pub(super) fn now(&self) -> Time {
        self.now
    }

    pub(super) fn has_jobs(&self) -> bool {
        !self.waiting.is_empty() || self.next_end().is_some()
    }

    pub(super) fn next_end(&self) -> Option<Time> {
        self.executing.next_end().map(|(end, _)| end)
    }

    pub(super) fn next_wake(&self) -> Option<Time> {
        self.wakes.first().copied()
    }

    pub(super) fn advance(&mut self, to: Time) {
        self.now = self.now.max(to);
        self.meter.advance(self.now);
        self.wakes.remove(&to);
    }

    pub(super) fn admit(&mut self, id: JobId) -> Job<'a> {
        self.fates[self.catalog.spec_index(id)] = Fate::Waiting;
        self.waiting.insert(id);
        self.meter.enqueue(self.catalog.request(id));
        self.catalog.job(id)
    }

    pub(super) fn reject(&mut self, id: JobId, reason: Arc<str>) {
        self.fates[self.catalog.spec_index(id)] = Fate::Rejected(reason);
    }

    pub(super) fn complete_due_jobs(&mut self) {
        while let Some((_, id)) = self.executing.next_end().filter(|&(end, _)| end == self.now) {
            self.stop(id, Fate::Completed);
            self.meter.count_completion();
        }
        self.executing.settle();
    }

    /// Tells the queue of the jobs that have ended, and says whether there were any.
    pub(super) fn report_ends(&mut self, queue: &mut dyn Queue) -> bool {
        for (plan, _) in &self.unreported {
            queue.ended(Running::new(self.catalog, plan, self.now), &self.view());
        }
        self.record_ends()
    }

    fn record_ends(&mut self) -> bool {
        let any = !self.unreported.is_empty();
        for (Plan { job, start, allocation, .. }, ending) in self.unreported.drain(..) {
            self.fates[self.catalog.spec_index(job)] = ending(Execution { start, end: self.now, allocation });
        }
        any
    }

    /// Fixes the rates and levels that hold until the next event.
    pub(super) fn close_instant(&mut self) -> Result<(), SimError> {
        let view = self.view();
        let is_recoverable = self.waiting.first().map(|&id| self.catalog.request(id)).is_some_and(|first| {
            first.gpus() > 0
                && first.models().iter().any(|model| view.idle_gpus_of(model) >= first.gpus())
                && view.clients(first).len() >= first.nodes() as usize
        });
        self.meter.set_recoverable(is_recoverable);
        if self.executing.update_ends(self.catalog, self.now) { Ok(()) } else { Err(SimError::Unsettled(self.now)) }
    }

    pub(super) fn stuck(&self) -> Fault {
        let first = self.waiting.first().map_or("", |&id| &self.catalog.spec(id).id);
        Fault::new(format!("it leaves {} jobs waiting on an idle cluster, first `{first}`", self.waiting.len()))
    }

    /// The next event lies past the end of the clock.
    pub(super) fn overflow(&self) -> SimError {
        let job = self.executing.next_end().map(|(_, id)| id).or(self.waiting.first().copied());
        SimError::InvalidJob {
            job: job.map(|id| self.catalog.spec(id).id.to_string()).unwrap_or_default(),
            cause: "it would end after the clock does, in 584 years; check the times and bandwidths".to_owned(),
        }
    }

    pub(super) fn into_outcome(mut self) -> Outcome {
        if self.has_jobs() || self.fates.contains(&Fate::NotSubmitted) {
            self.last_end = self.now;
        }
        while let Some((_, id)) = self.executing.next_end() {
            self.stop(id, Fate::Running);
        }
        self.record_ends();
        let span = self.meter.start()..self.last_end;
        let (usage, timeline) = self.meter.finish(self.executing.work());
        Outcome { fates: self.fates, span, usage, timeline }
    }

    fn start(&mut self, id: JobId, allocation: Allocation) -> Result<(), Fault> {
        if !self.waiting.contains(&id) {
            return Err(Fault::new("it is not waiting"));
        }
        let request = self.catalog.request(id);
        self.free.hold(self.catalog.cluster, request, &allocation)?;
        self.waiting.remove(&id);
        self.meter.start_job(request, &allocation);
        self.executing.start(self.catalog, id, allocation, self.now);
        Ok(())
    }

    /// Says whether the job was running.
    fn stop(&mut self, id: JobId, ending: Ending) -> bool {
        let Some(plan) = self.executing.stop(self.catalog, id, self.now) else { return false };
        self.free.release(self.catalog.cluster, self.catalog.request(id), &plan.allocation);
        self.meter.stop_job(&plan.allocation);
        self.unreported.push((plan, ending));
        self.last_end = self.now;
        true
    }
}

impl Engine for State<'_> {
    fn view(&self) -> View<'_> {
        View::new(self.catalog, &self.executing, &self.free, self.now)
    }

    fn running(&self, job: JobId) -> Option<Running<'_>> {
        Some(Running::new(self.catalog, self.executing.plan(job)?, self.now))
    }

    fn apply(&mut self, decision: Decision) -> Result<(), Fault> {
        let catalog = self.catalog;
        match decision {
            Decision::Start(id, allocation) => self
                .start(id, allocation)
                .map_err(|cause| Fault::new(format!("job `{}` cannot start: {cause}", catalog.spec(id).id))),
            Decision::Kill(id) if self.stop(id, Fate::Killed) => {
                self.executing.settle();
                Ok(())
            }
            Decision::Kill(id) => {
                Err(Fault::new(format!("job `{}` cannot be killed: it is not running", catalog.spec(id).id)))
            }
            Decision::WakeAt(time) if time > self.now => {
                self.wakes.insert(time);
                Ok(())
            }
            Decision::WakeAt(time) => {
                Err(Fault::new(format!("it asks to wake at {time} s, which is not in the future")))
            }
        }
    }
}
