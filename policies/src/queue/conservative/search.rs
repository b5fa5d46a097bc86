//! The first gap in a plan that holds a job from its start to its end.

use rgpusim_sim::{Fault, Free, Job, Placement, Time, View};

use super::plan::{Plan, Stay, TICK, Totals};

pub(super) struct Search<'a> {
    pub(super) job: Job<'a>,
    pub(super) placement: &'a dyn Placement,
    pub(super) view: &'a View<'a>,
}

impl Search<'_> {
    /// The first stay that starts by `latest`. Only the present and the ends of other stays can be the first.
    pub(super) fn earliest(&self, plan: &mut Plan, latest: Time) -> Result<Option<Stay>, Fault> {
        let mut scan = Scan { next: 0, spare: plan.spare };
        let mut from = Some(self.view.now());
        while let Some(start) = from.and_then(|from| self.first_by_totals(plan, &mut scan, from, latest)) {
            if let Some(stay) = self.stay_from(plan, start)? {
                return Ok(Some(stay));
            }
            from = plan.events[scan.next..].iter().find(|event| !event.is_start).map(|event| event.time);
        }
        Ok(None)
    }

    /// The first time at which the cluster as a whole has enough, for as long as the job takes at best.
    fn first_by_totals(&self, plan: &Plan, scan: &mut Scan, mut start: Time, latest: Time) -> Option<Time> {
        let request = self.job.request();
        let need = Totals::of(request, !self.placement.is_pool());
        let shortest = self.view.expected_time(self.job.walltime(), request.least_stretch());
        let is_short = |scan: &Scan| scan.spare.milli_cpus < need.milli_cpus || scan.spare.gpus < need.gpus;
        while start <= latest {
            scan.pass(plan, start);
            let mut ahead = *scan;
            while !is_short(&ahead) {
                match ahead.next_time(plan).filter(|&time| time < start + shortest) {
                    Some(time) => ahead.pass(plan, time),
                    None => return Some(start),
                }
            }
            *scan = ahead;
            start = scan.next_time(plan)?;
        }
        None
    }

    /// The placement's offer, made again from what has stayed free whenever a reservation takes a part of it.
    fn stay_from(&self, plan: &mut Plan, start: Time) -> Result<Option<Stay>, Fault> {
        let (cluster, request) = (self.view.cluster(), self.job.request());
        plan.seek(start, self.view)?;
        let Some(mut stay) = self.offer(start, &plan.free) else { return Ok(None) };
        let (mut lasting, mut next) = (None::<Free>, plan.after(start));
        while let Some(time) = next_start(plan, next, stay.end) {
            let lasting = lasting.get_or_insert_with(|| plan.free.clone());
            plan.seek(time, self.view)?;
            let first = std::mem::replace(&mut next, plan.after(time));
            for event in plan.events[first..next].iter().filter(|event| event.is_start) {
                lasting.lower_to(cluster, &plan.free, &plan.stays[&event.job].allocation);
            }
            if lasting.check(cluster, request, &stay.allocation).is_err() {
                let Some(other) = self.offer(start, lasting) else { return Ok(None) };
                stay = other;
            }
        }
        let then = self.view.at(start, lasting.as_ref().unwrap_or(&plan.free));
        Ok((!self.placement.declines(request, self.job.walltime(), &stay.allocation, &then)).then_some(stay))
    }

    fn offer(&self, start: Time, free: &Free) -> Option<Stay> {
        let request = self.job.request();
        let allocation = self.placement.place(request, &self.view.at(start, free))?;
        // The present traffic says little of a later start: it includes the jobs whose GPUs this one waits for.
        let stretch = if start == self.view.now() { View::stretch } else { View::stretch_alone };
        let length = self.view.expected_time(self.job.walltime(), stretch(self.view, request, &allocation));
        Some(Stay { start, end: start + length.max(TICK), allocation })
    }

    /// Whether a stay fits beside the plan as it is.
    pub(super) fn fits(&self, plan: &mut Plan, stay: &Stay) -> Result<bool, Fault> {
        let mut next = Some(stay.start);
        while let Some(time) = next {
            plan.seek(time, self.view)?;
            if plan.free.check(self.view.cluster(), self.job.request(), &stay.allocation).is_err() {
                return Ok(false);
            }
            next = next_start(plan, plan.after(time), stay.end);
        }
        Ok(true)
    }
}

/// The time of the first start from the event number `from` on, if it is before `end`.
fn next_start(plan: &Plan, from: usize, end: Time) -> Option<Time> {
    plan.events[from..].iter().take_while(|event| event.time < end).find(|event| event.is_start).map(|event| event.time)
}

/// The totals that are spare before the event number `next`.
#[derive(Clone, Copy)]
struct Scan {
    next: usize,
    spare: Totals,
}

impl Scan {
    fn next_time(&self, plan: &Plan) -> Option<Time> {
        plan.events.get(self.next).map(|event| event.time)
    }

    fn pass(&mut self, plan: &Plan, time: Time) {
        while let Some(event) = plan.events.get(self.next).filter(|event| event.time <= time) {
            self.spare.add(event.held, if event.is_start { -1 } else { 1 });
            self.next += 1;
        }
    }
}
