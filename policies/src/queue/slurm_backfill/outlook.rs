//! When and where a job could start as the running jobs reach their limits: Slurm's will-run test.

use rgpusim_sim::{Allocation, Cluster, Fault, Free, GpuId, Job, NodeSet, Placement, Running, Time, View};

use super::timetable::Unreserved;
use crate::queue::future::Future;

/// Slurm's first window of ends, and the marks that it is aligned to.
const FIRST_WINDOW: Time = Time::from_nanos(30 * Time::SECOND.nanos());
const TICK: Time = Time::from_nanos(1);

/// When and where a job could run.
pub(super) struct Plan {
    pub(super) start: Time,
    pub(super) duration: Time,
    pub(super) allocation: Allocation,
}

/// One job, and what the reservations leave it.
pub(super) struct Trial<'a> {
    job: Job<'a>,
    open: &'a Unreserved,
    avoided: NodeSet,
    placement: &'a dyn Placement,
    view: View<'a>,
}

impl<'a> Trial<'a> {
    pub(super) fn new(job: Job<'a>, open: &'a Unreserved, placement: &'a dyn Placement, view: View<'a>) -> Self {
        let mut avoided = view.cluster().all_nodes().clone();
        avoided.subtract(&open.nodes);
        Self { job, open, avoided, placement, view }
    }

    /// Whether the job fits now, if no GPU were lent.
    pub(super) fn may_fit_now(&self) -> bool {
        self.placement.place(self.job.request(), &self.view.avoiding(&self.avoided)).is_some()
    }

    fn plan(&self, view: View<'_>) -> Option<Plan> {
        let (request, walltime, view) = (self.job.request(), self.job.walltime(), view.avoiding(&self.avoided));
        let allocation = self.placement.place(request, &view)?;
        let duration = view.expected_time(walltime, view.stretch(request, &allocation));
        let is_declined = self.placement.declines(request, walltime, &allocation, &view);
        (!is_declined).then(|| Plan { start: view.now(), duration, allocation })
    }

    /// Hiding the lent GPUs is costly, so it is done only if the placement picks one.
    fn plan_at(&self, time: Time, free: &mut Free) -> Option<Plan> {
        let plan = self.plan(self.view.at(time, free))?;
        if self.open.admits(&plan.allocation) {
            return Some(plan);
        }
        let cluster = self.view.cluster();
        let gpus = self.open.nodes.iter().flat_map(|node| cluster.gpus_in(node));
        let lent: Vec<GpuId> = gpus.filter(|&gpu| self.open.is_lent(gpu)).collect();
        free.withholding(cluster, &lent, |free| self.plan(self.view.at(time, free)))
    }

    /// Whether a job is on an open node that is large enough. Slurm does not ask whether that has the GPUs.
    fn gains_from(&self, job: &Running<'_>) -> bool {
        let (cluster, request) = (self.view.cluster(), self.job.request());
        let is_large = |node| cluster.cpus(node) >= request.cpus() && cluster.memory(node) >= request.memory();
        job.allocation().nodes().iter().any(|&node| self.open.nodes.contains(node) && is_large(node))
    }

    /// The job whose end closes the batch that begins at `from`: the last one planned to end by `limit` or, if nothing
    /// is gained from that one, the next from which something is. Other jobs may still free GPUs to borrow, so they
    /// make batches once none of those is left.
    fn last_of_batch(&self, from: Time, limit: Time) -> Option<Running<'a>> {
        let last = self.view.running(from..=limit).next_back().map_or(from, |job| job.planned_end());
        let of_use = |job: &Running<'_>| self.gains_from(job);
        let found = self.view.running(last..).find(of_use).or_else(|| self.view.running(from..last).rfind(of_use));
        found.or_else(|| self.view.running(last..).next().filter(|_| self.job.request().gpus() > 0))
    }
}

/// The cluster now and at later times. Batches end about twice as far ahead each time, so there is one future for
/// each power of two of seconds, and none has far to move.
#[derive(Default)]
pub(super) struct Outlook {
    futures: Vec<Option<Future>>,
}

impl Outlook {
    pub(super) fn started(&mut self, job: Running<'_>, cluster: &Cluster) -> Result<(), Fault> {
        self.futures.iter_mut().flatten().try_for_each(|future| future.started(job, cluster))
    }

    pub(super) fn ended(&mut self, job: Running<'_>, cluster: &Cluster) {
        self.futures.iter_mut().flatten().for_each(|future| future.ended(job, cluster));
    }

    pub(super) fn migrated(&mut self, before: Running<'_>, after: Running<'_>, cluster: &Cluster) {
        self.futures.iter_mut().flatten().for_each(|future| future.migrated(before, after, cluster));
    }

    fn future(&mut self, level: usize, view: &View<'_>) -> &mut Future {
        self.futures.resize_with(self.futures.len().max(level + 1), || None);
        self.futures[level].get_or_insert_with(|| Future::new(view))
    }

    /// The first start that Slurm finds for the job, unless that is after `latest`.
    pub(super) fn first_start(
        &mut self,
        trial: &Trial<'_>,
        latest: Time,
        linear_step: Time,
    ) -> Result<Option<Plan>, Fault> {
        let (view, now) = (&trial.view, trial.view.now());
        let present = match trial.plan(*view) {
            Some(plan) if !trial.open.admits(&plan.allocation) => trial.plan_at(now, &mut self.future(0, view).free),
            plan => plan,
        };
        if present.is_some() {
            return Ok(present);
        }
        let Some(first) = trial.last_of_batch(Time::ZERO, Time::ZERO) else { return Ok(None) };
        let mark = first.planned_end().rounded_down(FIRST_WINDOW) + FIRST_WINDOW;
        let (mut from, mut window) = (first.planned_end(), FIRST_WINDOW);
        while let Some(last) = trial.last_of_batch(from, mark + window) {
            let start = last.expected_end().max(now + TICK);
            if start > latest {
                break;
            }
            let level = 1 + (((start - now).nanos() / FIRST_WINDOW.nanos()) + 1).ilog2() as usize;
            let future = self.future(level, view);
            from = last.planned_end() + TICK;
            future.hold_from(from, view)?;
            future.release_through(last.planned_end(), view);
            if let Some(plan) = trial.plan_at(start, &mut future.free) {
                return Ok(Some(plan));
            }
            let Some(next) = view.running(from..).next() else { break };
            window = grown(window, next.planned_end() - mark, linear_step);
        }
        Ok(None)
    }
}

/// The window after at least one step, and as many as it needs to reach `needed`.
fn grown(mut window: Time, needed: Time, linear_step: Time) -> Time {
    if linear_step > Time::ZERO {
        return window + (needed - window - TICK).rounded_down(linear_step) + linear_step;
    }
    loop {
        window = window + window;
        if window >= needed {
            return window;
        }
    }
}
