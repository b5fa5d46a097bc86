//! Everything that changes during a run.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::kernel::{News, Player};
use super::meter::Meter;
use super::round::Engine;
use super::running::Plan;
use super::waiting::Waiting;
use super::{Executing, Running};
use crate::catalog::Catalog;
use crate::{
    Allocation, Decision, Execution, Fate, Fault, Fidelity, Free, Job, JobId, Mapping, Outcome, Queue, Scenario,
    Searches, SimError, Tally, Time, Usage, View,
};

/// Which of the fates that hold an execution a job meets.
type Ending = fn(Execution) -> Fate;

/// What the queue has yet to hear of.
enum Change {
    Ended(Plan, Ending, Tally),
    /// The plan before and after.
    Migrated(Plan, Plan),
}

pub(super) struct State<'a> {
    catalog: &'a Catalog<'a>,
    now: Time,
    last_end: Time,
    free: Free,
    executing: Executing,
    /// At kernel fidelity.
    player: Option<Player<'a>>,
    waiting: Waiting,
    wakes: BTreeSet<Time>,
    /// When the running jobs are killed, if they are.
    deadlines: BTreeSet<(Time, JobId)>,
    unreported: Vec<Change>,
    /// In the scenario's order. A running job's is still `Waiting`.
    fates: Vec<Fate>,
    meter: Meter<'a>,
}

impl<'a> State<'a> {
    pub(super) fn new(catalog: &'a Catalog<'a>, scenario: &Scenario<'a>, mapping: Option<Box<dyn Mapping>>) -> Self {
        let first_arrival = catalog.ids().next().map_or(Time::ZERO, |id| catalog.spec(id).submit);
        Self {
            catalog,
            now: first_arrival,
            last_end: first_arrival,
            free: Free::new(catalog.cluster, &catalog.requests, scenario.settings.max_jobs_per_gpu),
            executing: Executing::new(catalog, scenario.settings, scenario.window()),
            player: (scenario.settings.fidelity == Fidelity::Kernel).then(|| Player::new(catalog, scenario, mapping)),
            waiting: Waiting::default(),
            wakes: BTreeSet::new(),
            deadlines: BTreeSet::new(),
            unreported: Vec::new(),
            fates: vec![Fate::NotSubmitted; scenario.jobs.len()],
            meter: Meter::new(catalog, scenario, first_arrival),
        }
    }

    pub(super) fn now(&self) -> Time {
        self.now
    }

    pub(super) fn has_jobs(&self) -> bool {
        self.waiting.len() > 0 || self.executing.has_jobs()
    }

    pub(super) fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// What the jobs that are not played have done and used so far.
    pub(super) fn work(&mut self) -> &Usage {
        self.executing.book_all(self.catalog, self.now);
        self.executing.work()
    }

    fn any_running(&self) -> Option<JobId> {
        self.view().running(..).next().map(|running| running.job().id())
    }

    /// When a job or a migration ends next. Jobs are played no further than `limit`; if none has ended by then, all
    /// that is known of their ends is that the clock's is no sooner.
    pub(super) fn next_end(&mut self, limit: Time) -> Result<Option<Time>, (Time, Fault)> {
        let unplayed = self.executing.next_end().map(|(end, _)| end);
        let Some(player) = self.player.as_mut().filter(|player| player.has_jobs()) else { return Ok(unplayed) };
        let played = player.play_until(unplayed.map_or(limit, |end| end.min(limit)), &mut self.meter);
        Ok(played.map_err(|fault| (player.now(), fault))?.or(unplayed).or(Some(Time::MAX)))
    }

    pub(super) fn next_wake(&self) -> Option<Time> {
        self.wakes.first().copied()
    }

    pub(super) fn next_deadline(&self) -> Option<Time> {
        self.deadlines.first().map(|&(time, _)| time)
    }

    pub(super) fn advance(&mut self, to: Time) {
        self.now = self.now.max(to);
        self.meter.advance(self.now);
        self.player.iter_mut().for_each(|player| player.advance(self.now));
        self.wakes.remove(&to);
    }

    pub(super) fn admit(&mut self, id: JobId) -> Job<'a> {
        self.fates[self.catalog.spec_index(id)] = Fate::Waiting;
        self.waiting.push(id);
        self.meter.enqueue(self.catalog.request(id));
        self.catalog.job(id)
    }

    pub(super) fn reject(&mut self, id: JobId, reason: Arc<str>) {
        self.fates[self.catalog.spec_index(id)] = Fate::Rejected(reason);
    }

    pub(super) fn complete_due_jobs(&mut self) {
        for news in self.player.as_mut().map(Player::take_news).into_iter().flatten() {
            match news {
                News::Migrated(id) => self.end_migration(id),
                News::Finished(id) => self.complete(id),
            }
        }
        while let Some(id) = self.executing.take_due(self.now) {
            if self.executing.is_paused(id) { self.end_migration(id) } else { self.complete(id) }
        }
        while let Some(&(_, id)) = self.deadlines.first().filter(|&&(time, _)| time == self.now) {
            self.stop(id, Fate::Killed);
        }
        self.executing.settle();
    }

    fn complete(&mut self, id: JobId) {
        self.stop(id, Fate::Completed);
        self.meter.count_completion();
    }

    /// Tells the queue of the ends and migrations since the last time, and says whether there were any.
    pub(super) fn report_changes(&mut self, queue: &mut dyn Queue) -> bool {
        let running = |plan| Running::new(self.catalog, plan, self.now);
        for change in &self.unreported {
            match change {
                Change::Ended(plan, ..) => queue.ended(running(plan), &self.view()),
                Change::Migrated(before, after) => queue.migrated(running(before), running(after), &self.view()),
            }
        }
        self.record_ends()
    }

    fn record_ends(&mut self) -> bool {
        let any = !self.unreported.is_empty();
        for change in self.unreported.drain(..) {
            let Change::Ended(Plan { job, start, allocation, migrations, origin, .. }, ending, mut tally) = change
            else {
                continue;
            };
            let allocation = origin.map_or(allocation, |origin| *origin);
            tally.moves += u64::from(migrations);
            self.fates[self.catalog.spec_index(job)] = ending(Execution { start, end: self.now, allocation, tally });
        }
        any
    }

    /// Fixes the rates and levels that hold until the next event.
    pub(super) fn close_instant(&mut self) -> Result<(), SimError> {
        let view = self.view();
        let is_recoverable = self.waiting.first().map(|id| self.catalog.request(id)).is_some_and(|first| {
            first.gpus() > 0
                && first.models().iter().any(|model| view.idle_gpus_of(model) >= first.gpus())
                && view.has_clients(first, first.models(), 0, first.nodes())
        });
        self.meter.set_recoverable(is_recoverable);
        if self.player.as_ref().is_some_and(Player::has_overflowed) {
            return Err(SimError::LongRecording(self.now));
        }
        if self.executing.update_ends(self.catalog, self.now) { Ok(()) } else { Err(SimError::Unsettled(self.now)) }
    }

    pub(super) fn stuck(&self) -> Fault {
        let first = self.waiting.first().map_or("", |id| &self.catalog.spec(id).id);
        Fault::new(format!("it leaves {} jobs waiting on an idle cluster, first `{first}`", self.waiting.len()))
    }

    /// The next event lies past the end of the clock.
    pub(super) fn overflow(&mut self) -> SimError {
        let job = self.executing.next_end().map(|(_, id)| id).or(self.any_running()).or(self.waiting.first());
        SimError::InvalidJob {
            job: job.map(|id| self.catalog.spec(id).id.to_string()).unwrap_or_default(),
            cause: "it would end after the clock does, in 584 years; check the times and bandwidths".to_owned(),
        }
    }

    pub(super) fn into_outcome(mut self) -> Outcome {
        if self.has_jobs() || self.fates.contains(&Fate::NotSubmitted) {
            self.last_end = self.now;
        }
        while let Some(id) = self.executing.next_end().map(|(_, id)| id).or(self.any_running()) {
            self.stop(id, Fate::Running);
        }
        self.record_ends();
        let span = self.meter.start()..self.last_end;
        let played = |resource| self.player.as_ref().map_or([0.0; 2], |player| player.busy(resource));
        let links = self
            .catalog
            .costs
            .links(|resource| [0, 1].map(|span| self.executing.busy(resource)[span] + played(resource)[span]));
        let kernel_events = self.player.as_ref().map_or(0, Player::events);
        let (mut work, activities) =
            self.player.map_or_else(|| (Usage::new(self.catalog.cluster), Vec::new()), Player::finish);
        work.gpu_kernels += self.executing.work().gpu_kernels;
        work.window_work += self.executing.work().window_work;
        work.window_gpu_work += self.executing.work().window_gpu_work;
        work.window_cpu_work += self.executing.work().window_cpu_work;
        work.whole.add(&self.executing.work().whole);
        work.window.add(&self.executing.work().window);
        let (usage, timeline) = self.meter.finish(work, span.end);
        Outcome { fates: self.fates, span, usage, timeline, activities, links, kernel_events }
    }

    fn start(&mut self, id: JobId, allocation: Allocation) -> Result<(), Fault> {
        if !self.waiting.contains(id) {
            return Err(Fault::new("it is not waiting"));
        }
        let request = self.catalog.request(id);
        self.free.hold(self.catalog.cluster, request, &allocation)?;
        self.waiting.remove(id);
        self.deadlines.extend(self.catalog.deadline(id, self.now).map(|time| (time, id)));
        self.meter.start_job(request, &allocation);
        let is_played = self.executing.start(self.catalog, id, allocation, self.now);
        if let (Some(player), true, Some(plan)) = (&mut self.player, is_played, self.executing.plan(id)) {
            player.start(id, &plan.allocation, &mut self.meter);
        }
        Ok(())
    }

    fn begin_migration(&mut self, id: JobId, target: Allocation) -> Result<(), Fault> {
        let plan = self.executing.plan(id).ok_or_else(|| Fault::new("it is not running"))?;
        if self.catalog.request(id).is_pooled {
            return Err(Fault::new("its mapping moves it"));
        }
        let allocation = plan.allocation.migrating_to(target)?;
        self.reallocate(id, allocation.clone())?;
        self.player.iter_mut().for_each(|player| player.migrate(id, &allocation));
        Ok(())
    }

    fn end_migration(&mut self, id: JobId) {
        if let Some(allocation) = self.executing.plan(id).map(|plan| plan.allocation.arrived()) {
            self.reallocate(id, allocation).expect("a job can hold less than it does");
        }
    }

    fn reallocate(&mut self, id: JobId, allocation: Allocation) -> Result<(), Fault> {
        let (cluster, request) = (self.catalog.cluster, self.catalog.request(id));
        let Some(before) = self.executing.plan(id).cloned() else { return Ok(()) };
        self.free.release(cluster, request, &before.allocation);
        if let Err(fault) = self.free.hold(cluster, request, &allocation) {
            return self.free.hold(cluster, request, &before.allocation).and(Err(fault));
        }
        self.meter.add_holders(&before.allocation, -1);
        self.meter.add_holders(&allocation, 1);
        // The forecast and the solver need every earlier change settled.
        self.executing.settle();
        self.executing.reallocate(self.catalog, id, allocation, self.now);
        self.unreported.extend(self.executing.plan(id).map(|after| Change::Migrated(before, after.clone())));
        Ok(())
    }

    /// Says whether the job was running.
    fn stop(&mut self, id: JobId, ending: Ending) -> bool {
        let Some((plan, used)) = self.executing.stop(self.catalog, id, self.now) else { return false };
        self.free.release(self.catalog.cluster, self.catalog.request(id), &plan.allocation);
        if let Some(time) = self.catalog.deadline(id, plan.start) {
            self.deadlines.remove(&(time, id));
        }
        let played = self.player.as_mut().map(|player| player.stop(id, &mut self.meter)).unwrap_or_default();
        let gpu_kernels = played.gpu_kernels + used.gpu_kernels;
        let tally = Tally { cpu_seconds: used.cpu_seconds, gpu_kernels, ..played };
        self.meter.add_holders(&plan.allocation, -1);
        self.unreported.push(Change::Ended(plan, ending, tally));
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
            Decision::Migrate(id, target) => self
                .begin_migration(id, target)
                .map_err(|cause| Fault::new(format!("job `{}` cannot migrate: {cause}", catalog.spec(id).id))),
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
