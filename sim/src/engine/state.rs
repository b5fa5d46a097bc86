//! Everything that changes during a run, and each way in which it does.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::agenda::Agenda;
use crate::catalog::Catalog;
use crate::execution::{Context, Executor};
use crate::meter::Meter;
use crate::running::Attempt;
use crate::view::ClusterState;
use crate::{
    Allocation, CapacityChange, Event, Execution, Fate, Fault, Free, JobId, JobSpec, NodeId, NodeSet, Outcome,
    Searches, SimError, Tally, Time, Usage, View,
};

/// What a queue tells the engine to do.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Decision {
    /// Start a waiting job here.
    Start(JobId, Allocation),
    /// End a running job now.
    Kill(JobId),
    /// End a running job's attempt now. The job loses its work and waits again, with the same id.
    Requeue(JobId),
    /// Examine the queue at this later time, even if nothing else happens then.
    WakeAt(Time),
    /// Move a running job to the GPUs of this allocation, which has the same nodes. It keeps the GPUs that it leaves
    /// until their memory has been copied.
    Migrate(JobId, Allocation),
}

/// Only [`State::transition`] changes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum JobState {
    Expected,
    Waiting,
    Running,
    Ended,
}

/// An event that the queue has yet to hear of.
pub(super) struct Notice {
    pub(super) event: Event,
    /// The attempt that it ended or changed, as it was before.
    pub(super) before: Option<Attempt>,
    pub(super) after: Option<Box<Attempt>>,
}

pub(super) struct State {
    pub(super) catalog: Catalog,
    pub(super) now: Time,
    pub(super) agenda: Agenda,
    pub(super) waiting: BTreeSet<JobId>,
    pub(super) notices: Vec<Notice>,
    /// The first impossible decision. It is kept so that a queue cannot hide it.
    pub(super) fault: Option<Fault>,
    /// The rounds and starts since a queue last had a round.
    pub(super) unheard: u64,
    /// By id.
    states: Vec<JobState>,
    free: Free,
    cluster: ClusterState,
    meter: Meter,
    /// Until an attempt ends, its job's fate is `Waiting`.
    outcome: Outcome,
}

impl State {
    pub(super) fn new(catalog: Catalog, executors: Vec<Box<dyn Executor>>) -> Self {
        let now = catalog.ids().next().map_or(Time::ZERO, |id| catalog.job(id).submit());
        let (fates, links) = (vec![Fate::NotSubmitted; catalog.ids().len()], catalog.costs.links());
        let (requeued, usage, timeline, activities, kernel_events) = Default::default();
        let (span, window) = (now..now, catalog.scenario.window());
        Self {
            now,
            agenda: Agenda::default(),
            waiting: BTreeSet::new(),
            notices: Vec::new(),
            fault: None,
            unheard: 0,
            states: vec![JobState::Expected; fates.len()],
            free: Free::new(catalog.cluster(), &catalog.requests, catalog.scenario.settings.max_jobs_per_gpu),
            cluster: ClusterState::new(&catalog, executors),
            meter: Meter::new(&catalog, now),
            outcome: Outcome { fates, requeued, span, window, usage, timeline, activities, links, kernel_events },
            catalog,
        }
    }

    pub(super) fn view(&self) -> View<'_> {
        View::new(&self.catalog, &self.cluster, &self.free, self.now)
    }

    /// A waiting job, or else a running one.
    pub(super) fn any_job(&self) -> Option<JobId> {
        let running = &self.cluster.running;
        self.waiting.first().copied().or_else(|| running.slots().next().map(|slot| running[slot].job))
    }

    fn executors(&mut self) -> (&mut [Box<dyn Executor>], Context<'_>) {
        let Self { catalog, cluster: ClusterState { running, executors, .. }, meter, now, .. } = self;
        (executors, Context { catalog, running, meter, now: *now })
    }

    fn with_executor<T>(&mut self, slot: u32, act: impl FnOnce(&mut dyn Executor, &mut Context<'_>) -> T) -> T {
        let place = self.cluster.executor_of(&self.catalog, self.cluster.running[slot].job);
        let (executors, mut context) = self.executors();
        act(executors[place].as_mut(), &mut context)
    }

    fn transition(&mut self, job: JobId, to: JobState) {
        let from = std::mem::replace(&mut self.states[job.index()], to);
        if from == JobState::Waiting {
            self.waiting.remove(&job);
            self.meter.add_waiting(self.catalog.request(job), -1);
        }
        if to == JobState::Waiting {
            self.waiting.insert(job);
            self.meter.add_waiting(self.catalog.request(job), 1);
            self.outcome.fates[self.catalog.spec_index(job)] = Fate::Waiting;
            self.notify(Event::Arrived(job));
        }
    }

    fn notify(&mut self, event: Event) {
        self.notices.push(Notice { event, before: None, after: None });
    }

    pub(super) fn submit(&mut self, job: JobSpec) -> Result<(), SimError> {
        let requests = self.catalog.requests.len();
        self.catalog.add(job)?;
        self.states.push(JobState::Expected);
        self.outcome.fates.push(Fate::NotSubmitted);
        if self.catalog.requests.len() > requests {
            self.meter.classify_again(&self.catalog, self.waiting.iter().map(|&job| self.catalog.request(job)));
        }
        Ok(())
    }

    pub(super) fn arrive(&mut self, job: JobId, rejection: Option<Arc<str>>) {
        self.transition(job, if rejection.is_some() { JobState::Ended } else { JobState::Waiting });
        if let Some(reason) = rejection {
            self.outcome.fates[self.catalog.spec_index(job)] = Fate::Rejected(reason);
            self.notify(Event::Rejected(job));
        }
    }

    /// When a running job next needs the engine, as far as can be known by `limit`.
    pub(super) fn next_job_event(&mut self, limit: Time) -> Result<Option<Time>, (Time, Fault)> {
        let (executors, mut context) = self.executors();
        // Those that only look go before those that run ahead.
        executors.iter_mut().rev().try_fold(None, |next: Option<Time>, executor| {
            let found = executor.next_event(next.map_or(limit, |next| next.min(limit)), &mut context)?;
            Ok(next.into_iter().chain(found).min())
        })
    }

    pub(super) fn advance(&mut self, to: Time) {
        self.now = self.now.max(to);
        self.meter.advance(self.now);
    }

    /// Handles all that is due now, but for the arrivals.
    pub(super) fn handle_events(&mut self) {
        let now = self.now;
        while let Some(event) = self
            .cluster
            .executors
            .iter_mut()
            .find_map(|executor| executor.take_event(now))
            .or_else(|| self.agenda.take(now))
        {
            match event {
                Event::Migrated(job) => self.end_migration(job),
                Event::Killed(job) => self.reach_walltime(job),
                Event::Finished(job) => _ = self.end_attempt(job, event),
                Event::Capacity(change) => self.change_capacity(change),
                _ => self.notify(event),
            }
        }
        self.cluster.running.settle();
    }

    fn reach_walltime(&mut self, job: JobId) {
        let Some(slot) = self.cluster.running.slot(job) else { return };
        let is_first_time = self.catalog.deadline(job, self.cluster.running[slot].start) == Some(self.now);
        match self.with_executor(slot, |executor, context| executor.rounding_left(slot, context.catalog)) {
            left if is_first_time && left > Time::ZERO => self.agenda.add(self.now + left, Event::Killed(job)),
            _ => _ = self.end_attempt(job, Event::Killed(job)),
        }
    }

    fn change_capacity(&mut self, change: CapacityChange) {
        match change {
            CapacityChange::Drain(node) => self.set_drained(node, true),
            CapacityChange::Resume(node) => self.set_drained(node, false),
            CapacityChange::PortRate(node, part) => {
                let ports = self.catalog.costs.ports_of(node);
                let users: BTreeSet<u32> =
                    ports.iter().flat_map(|&port| self.cluster.running.contention.users(port)).collect();
                users
                    .iter()
                    .for_each(|&slot| self.with_executor(slot, |executor, context| executor.book(slot, context)));
                self.catalog.costs.scale_ports(node, part);
                users.iter().for_each(|&slot| self.cluster.running.refit(&self.catalog, slot));
                let (executors, mut context) = self.executors();
                executors
                    .iter_mut()
                    .for_each(|executor| ports.iter().for_each(|&port| executor.link_changed(port, &mut context)));
            }
        }
        self.notify(Event::Capacity(change));
    }

    fn set_drained(&mut self, node: NodeId, is_drained: bool) {
        let mut drained = self.cluster.drained.take().unwrap_or_else(|| NodeSet::of(self.catalog.cluster(), []));
        let is_change = drained.contains(node) != is_drained;
        (if is_drained { NodeSet::insert } else { NodeSet::remove })(&mut drained, node);
        self.cluster.drained = Some(drained).filter(|nodes| !nodes.is_empty());
        let (executors, mut context) = self.executors();
        executors.iter_mut().filter(|_| is_change).for_each(|executor| executor.drain(node, is_drained, &mut context));
        self.meter.set_closed(self.catalog.cluster(), node, is_drained);
    }

    /// Fixes the rates and levels that hold until the next event.
    pub(super) fn close_instant(&mut self) -> Result<(), SimError> {
        let view = self.view();
        let is_recoverable = self.waiting.first().map(|&id| self.catalog.request(id)).is_some_and(|first| {
            first.gpus() > 0
                && first.models().iter().any(|model| view.idle_gpus_of(model) >= first.gpus())
                && view.has_clients(first, first.models(), 0, first.nodes())
        });
        self.meter.set_recoverable(is_recoverable);
        let (executors, mut context) = self.executors();
        executors.iter_mut().try_for_each(|executor| executor.close_instant(&mut context))?;
        self.cluster.running.solved.clear();
        if self.cluster.running.is_settled { Ok(()) } else { Err(SimError::Unsettled(self.now)) }
    }

    pub(super) fn apply(&mut self, decision: Decision) -> Result<(), Fault> {
        let (job, action, result) = match decision {
            Decision::Start(job, allocation) => (job, "start", self.start(job, allocation)),
            Decision::Kill(job) => (job, "be killed", self.end_attempt(job, Event::Killed(job))),
            Decision::Requeue(job) => (job, "be requeued", self.end_attempt(job, Event::Requeued(job))),
            Decision::Migrate(job, target) => (job, "migrate", self.begin_migration(job, target)),
            Decision::WakeAt(time) if time > self.now => {
                self.agenda.add(time, Event::Wake);
                return Ok(());
            }
            Decision::WakeAt(time) => {
                return Err(Fault::new(format!("it asks to wake at {time} s, which is not in the future")));
            }
        };
        self.cluster.running.settle();
        result.map_err(|cause| Fault::new(format!("job `{}` cannot {action}: {cause}", self.catalog.spec(job).id)))
    }

    fn start(&mut self, job: JobId, allocation: Allocation) -> Result<(), Fault> {
        if self.states[job.index()] != JobState::Waiting {
            return Err(Fault::new("it is not waiting"));
        }
        self.check_open(allocation.nodes_and_lenders())?;
        self.free.hold(self.catalog.cluster(), self.catalog.request(job), &allocation)?;
        self.unheard += 1;
        self.transition(job, JobState::Running);
        self.meter_holding(job, &allocation, 1);
        self.catalog.deadline(job, self.now).into_iter().for_each(|time| self.agenda.add(time, Event::Killed(job)));
        let slot = self.cluster.running.start(&self.catalog, job, allocation, self.now);
        self.with_executor(slot, |executor, context| executor.start(slot, context));
        Ok(())
    }

    fn check_open(&self, mut nodes: impl Iterator<Item = NodeId>) -> Result<(), Fault> {
        let drained = self.cluster.drained.as_ref().and_then(|drained| nodes.find(|&node| drained.contains(node)));
        drained.map_or(Ok(()), |node| Err(Fault::new(format!("{} is drained", self.catalog.cluster().name(node)))))
    }

    fn meter_holding(&mut self, job: JobId, allocation: &Allocation, change: i32) {
        self.meter.add_holders(allocation.cpus(self.catalog.cluster(), self.catalog.request(job)), allocation, change);
    }

    fn slot(&self, job: JobId) -> Result<u32, Fault> {
        self.cluster.running.slot(job).ok_or_else(|| Fault::new("it is not running"))
    }

    /// Stops a running job, and keeps what it did unless it is requeued.
    fn end_attempt(&mut self, job: JobId, event: Event) -> Result<(), Fault> {
        let (attempt, run) = self.stop(self.slot(job)?);
        let (place, is_requeued) = (self.catalog.spec_index(job), event == Event::Requeued(job));
        self.notices.push(Notice { event, before: Some(attempt), after: None });
        self.transition(job, if is_requeued { JobState::Waiting } else { JobState::Ended });
        if is_requeued {
            self.outcome.requeued.push((place, run));
        } else if event == Event::Finished(job) {
            self.meter.count_completion();
            self.keep(job, run, Fate::Completed);
        } else {
            self.keep(job, run, Fate::Killed);
        }
        Ok(())
    }

    fn keep(&mut self, job: JobId, run: Execution, fate: fn(Execution) -> Fate) {
        self.meter.usage.add_work(self.catalog.request(job).shape, run.tally.window_work);
        self.outcome.fates[self.catalog.spec_index(job)] = fate(run);
    }

    fn stop(&mut self, slot: u32) -> (Attempt, Execution) {
        let tally = self.with_executor(slot, |executor, context| executor.stop(slot, context));
        let attempt = self.cluster.running.stop(slot);
        let Attempt { job, start, migrations, ref allocation, ref origin, .. } = attempt;
        self.free.release(self.catalog.cluster(), self.catalog.request(job), allocation);
        self.meter_holding(job, allocation, -1);
        self.catalog
            .deadline(job, start)
            .into_iter()
            .for_each(|time| self.agenda.spare(job, time, time + tally.rounding));
        let (moves, cpu_seconds) = (tally.moves + u64::from(migrations), attempt.cpu_seconds(&self.catalog, self.now));
        let allocation = origin.as_deref().unwrap_or(allocation).clone();
        self.outcome.span.end = self.now;
        (attempt, Execution { start, end: self.now, allocation, tally: Tally { moves, cpu_seconds, ..tally } })
    }

    fn begin_migration(&mut self, job: JobId, target: Allocation) -> Result<(), Fault> {
        let slot = self.slot(job)?;
        if self.catalog.request(job).is_pooled {
            return Err(Fault::new("its mapping moves it"));
        }
        let old = &self.cluster.running[slot].allocation;
        self.check_open(target.grants().iter().filter(|grant| !old.grants().contains(grant)).map(|grant| grant.host))?;
        self.reallocate(slot, old.migrating_to(target)?)
    }

    fn end_migration(&mut self, job: JobId) {
        let arrived =
            self.slot(job).and_then(|slot| self.reallocate(slot, self.cluster.running[slot].allocation.arrived()));
        arrived.expect("a job that migrates is running, and can hold less than it does");
    }

    fn reallocate(&mut self, slot: u32, allocation: Allocation) -> Result<(), Fault> {
        let before = self.cluster.running[slot].clone();
        let (cluster, request) = (self.catalog.cluster(), self.catalog.request(before.job));
        self.free.release(cluster, request, &before.allocation);
        if let Err(fault) = self.free.hold(cluster, request, &allocation) {
            return self.free.hold(cluster, request, &before.allocation).and(Err(fault));
        }
        self.meter_holding(before.job, &before.allocation, -1);
        self.meter_holding(before.job, &allocation, 1);
        // The forecast and the solver need every earlier change settled.
        self.cluster.running.settle();
        let pauses = self.with_executor(slot, |executor, context| {
            executor.book(slot, context);
            executor.pauses_to_migrate()
        });
        self.cluster.running.reallocate(&self.catalog, slot, allocation, pauses, self.now);
        self.with_executor(slot, |executor, context| executor.reallocated(slot, context));
        self.cluster.running.settle();
        let after = Some(Box::new(self.cluster.running[slot].clone()));
        self.notices.push(Notice { event: Event::Migrated(before.job), before: Some(before), after });
        Ok(())
    }

    /// The use so far, with the work that the running jobs have done.
    pub(super) fn usage(&self) -> Usage {
        let (mut usage, ClusterState { running, executors, .. }) = (self.meter.usage.clone(), &self.cluster);
        for (slot, job) in running.slots().map(|slot| (slot, running[slot].job)) {
            let [_, work] = executors[self.cluster.executor_of(&self.catalog, job)].work_done(slot, self.now);
            usage.add_work(self.catalog.request(job).shape, work);
        }
        usage
    }

    pub(super) fn into_outcome(mut self) -> Outcome {
        if self.states.iter().any(|&state| state != JobState::Ended) {
            let Outcome { span, window, .. } = &mut self.outcome;
            (span.end, window.end) = (self.now, self.now.clamp(window.start, window.end));
        }
        for slot in self.cluster.running.slots().collect::<Vec<_>>() {
            let (attempt, run) = self.stop(slot);
            self.keep(attempt.job, run, Fate::Running);
        }
        let mut outcome = self.outcome;
        (outcome.usage, outcome.timeline) = self.meter.finish([outcome.span.end, outcome.window.end]);
        self.cluster.executors.iter_mut().for_each(|executor| executor.finish(&self.catalog, &mut outcome));
        outcome
    }
}
