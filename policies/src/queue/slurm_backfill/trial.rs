//! When and where a job could start as the running jobs reach their limits: Slurm's will-run test.

use rgpusim_sim::{Allocation, Fault, Free, GpuId, Job, NodeSet, Placement, Time, View};

use super::outlook::{End, Outlook};
use super::timetable::Unreserved;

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

    /// Whether the job would fit there if no GPU were lent.
    pub(super) fn may_fit(&self, view: View<'_>) -> bool {
        self.offer(view).is_some()
    }

    /// The first start that Slurm finds for the job, unless that is after `latest`.
    pub(super) fn first_start(
        &self,
        outlook: &mut Outlook,
        latest: Time,
        linear_step: Time,
    ) -> Result<Option<Plan>, Fault> {
        let (view, now) = (&self.view, self.view.now());
        // The futures at hand often show that the job does not fit by some time, with no need to move one there.
        let misfit_before = |outlook: &Outlook, time| {
            outlook.at_or_after(time).filter(|&(time, free)| !self.may_fit(view.at(time, free))).map(|(time, _)| time)
        };
        if misfit_before(outlook, latest + TICK).is_some() {
            return Ok(None);
        }
        let present = match self.offer(*view) {
            Some(offer) if !self.open.admits(&offer) => self.plan_at(now, outlook.at(Time::ZERO, view)?),
            offer => offer.and_then(|offer| self.accept(offer, *view)),
        };
        let Some(mut first) = self.last_of_batch(outlook.ends(), 0, 0).filter(|_| present.is_none()) else {
            return Ok(present);
        };
        let mark = outlook.ends()[first].planned.rounded_down(FIRST_WINDOW) + FIRST_WINDOW;
        let (mut window, mut misfits_before) = (FIRST_WINDOW, Time::ZERO);
        while let Some(last) = self.last_of_batch(outlook.ends(), first, outlook.ended_before(mark + window + TICK)) {
            let end = outlook.ends()[last].planned;
            let start = if end > now { end } else { now + Time::SECOND };
            if start > latest {
                break;
            }
            if end >= misfits_before {
                match misfit_before(outlook, end + TICK) {
                    Some(time) => misfits_before = time,
                    None => match self.plan_at(start, outlook.at(end + TICK, view)?) {
                        None => {}
                        plan => return Ok(plan),
                    },
                }
            }
            first = outlook.ended_before(end + TICK);
            let Some(next) = outlook.ends().get(first) else { break };
            window = grown(window, next.planned - mark, linear_step);
        }
        Ok(None)
    }

    fn offer(&self, view: View<'_>) -> Option<Allocation> {
        self.placement.place(self.job.request(), &view.avoiding(&self.avoided))
    }

    fn accept(&self, allocation: Allocation, view: View<'_>) -> Option<Plan> {
        let (request, walltime, view) = (self.job.request(), self.job.walltime(), view.avoiding(&self.avoided));
        // Whom a job will meet later is unknown, and the present users of its GPUs will have left.
        let stretch = if view.now() == self.view.now() { View::stretch } else { View::stretch_alone };
        let duration = view.expected_time(walltime, stretch(&view, request, &allocation));
        let is_declined = self.placement.declines(request, walltime, &allocation, &view);
        (!is_declined).then(|| Plan { start: view.now(), duration, allocation })
    }

    /// Hiding the lent GPUs is costly, so it is done only if the placement picks one and there are enough others.
    fn plan_at(&self, time: Time, free: &mut Free) -> Option<Plan> {
        let (then, request) = (self.view.at(time, free), self.job.request());
        let offer = self.offer(then)?;
        if self.open.admits(&offer) {
            return self.accept(offer, then);
        }
        let gpus = self.open.nodes.iter().flat_map(|node| self.view.cluster().gpus_in(node));
        let usable =
            gpus.filter(|&gpu| then.has_room(request, gpu) && (offer.is_shared_by(request) || then.jobs_on(gpu) == 0));
        let (lent, others): (Vec<GpuId>, Vec<GpuId>) = usable.partition(|&gpu| self.open.is_lent(gpu));
        if others.len() < request.gpus() as usize && !self.placement.is_pool() {
            return None;
        }
        free.withholding(self.view.cluster(), &lent, |free| {
            let then = self.view.at(time, free);
            self.accept(self.offer(then)?, then)
        })
    }

    /// Whether a job is on an open node that is large enough. Slurm does not ask whether that has the GPUs.
    fn gains_from(&self, job: &End) -> bool {
        let (cluster, request) = (self.view.cluster(), self.job.request());
        let is_large = |node| cluster.cpus(node) >= request.cpus() && cluster.memory(node) >= request.memory();
        job.nodes.iter().any(|&node| self.open.nodes.contains(node) && is_large(node))
    }

    /// The end that closes the batch which begins at `first`: the last before `beyond` or, if nothing is gained from
    /// that one, the next from which something is. Other jobs may still free GPUs to borrow, so they make batches once
    /// none of those is left.
    fn last_of_batch(&self, ends: &[End], first: usize, beyond: usize) -> Option<usize> {
        let last = beyond.saturating_sub(1).max(first);
        let of_use = (last..ends.len()).chain((first..last).rev()).find(|&index| self.gains_from(&ends[index]));
        of_use.or((last < ends.len() && self.job.request().gpus() > 0).then_some(last))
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
