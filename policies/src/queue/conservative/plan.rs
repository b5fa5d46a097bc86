//! Who holds what and when, running or reserved, and the free resources at one time that moves to and fro.

use std::collections::VecDeque;

use rgpusim_sim::{Allocation, Fault, Free, JobId, Request, Running, Time, View};
use rustc_hash::FxHashMap;

/// A job of no length holds its resources for this long, so that it too has a turn.
pub(super) const TICK: Time = Time::from_nanos(1);

/// An allocation, from `start` until just before `end`.
pub(super) struct Stay {
    pub(super) start: Time,
    pub(super) end: Time,
    pub(super) allocation: Allocation,
}

/// Sums over the cluster, which rule out most times at little cost.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Totals {
    pub(super) milli_cpus: i64,
    /// Only those that are not shared count as held.
    pub(super) gpus: i64,
}

impl Totals {
    pub(super) fn of(request: &Request, counts_gpus: bool) -> Self {
        let milli_cpus = (request.cpus().milli() as i64).saturating_mul(request.nodes().into());
        Self { milli_cpus, gpus: if counts_gpus { request.gpus().into() } else { 0 } }
    }

    pub(super) fn add(&mut self, other: Self, sign: i64) {
        self.milli_cpus += sign * other.milli_cpus;
        self.gpus += sign * other.gpus;
    }
}

/// At one time, ends come before starts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Event {
    pub(super) time: Time,
    pub(super) is_start: bool,
    pub(super) job: JobId,
    pub(super) held: Totals,
}

pub(super) struct Plan {
    pub(super) stays: FxHashMap<JobId, Stay>,
    /// In order. A running job has only its end. Most changes are near the front.
    pub(super) events: VecDeque<Event>,
    /// The starts among them.
    starts: Vec<(Time, JobId)>,
    /// What the running jobs leave.
    pub(super) spare: Totals,
    /// What is free once the events up to `cursor` have happened.
    pub(super) free: Free,
    cursor: Time,
}

impl Plan {
    /// The running jobs, until their expected ends.
    pub(super) fn new(view: &View<'_>) -> Self {
        let (cluster, now) = (view.cluster(), view.now());
        let milli_cpus = cluster.nodes().map(|node| view.free_cpus(node).milli() as i64).sum();
        let mut spare = Totals { milli_cpus, gpus: cluster.gpus().len() as i64 };
        let (mut stays, mut events) = (FxHashMap::default(), Vec::new());
        for job in view.running(..) {
            let stay = Stay { start: now, end: end_of(job, now), allocation: job.allocation().clone() };
            let [_, end] = events_of(job.job().id(), &stay, view);
            spare.gpus -= end.held.gpus;
            events.push(end);
            stays.insert(end.job, stay);
        }
        events.sort_unstable();
        Self { stays, events: events.into(), starts: Vec::new(), spare, free: view.free().clone(), cursor: now }
    }

    /// The same as [`Plan::new`] if only time has put the plan out, and quicker: the reservations go, and the overdue
    /// jobs stay for longer.
    pub(super) fn renew(&mut self, view: &View<'_>) -> Result<(), Fault> {
        while let Some(&(_, job)) = self.starts.last() {
            self.remove(job, view);
        }
        let now = view.now();
        for job in view.running(..=now) {
            let Some(stay) = self.stays.get_mut(&job.job().id()) else { continue };
            let old_end = std::mem::replace(&mut stay.end, end_of(job, now));
            if (old_end..stay.end).contains(&self.cursor) {
                self.free.hold(view.cluster(), job.job().request(), &stay.allocation)?;
            }
        }
        let soon = self.after(now + Time::SECOND);
        let soon = &mut self.events.make_contiguous()[..soon];
        soon.iter_mut().for_each(|event| event.time = self.stays[&event.job].end);
        soon.sort();
        Ok(())
    }

    /// The first reservation.
    pub(super) fn next_start(&self) -> Option<(Time, JobId)> {
        self.starts.first().copied()
    }

    /// The reservations that begin after `time`, in order.
    pub(super) fn starts_after(&self, time: Time) -> &[(Time, JobId)] {
        &self.starts[self.starts.partition_point(|&(start, _)| start <= time)..]
    }

    /// Whether a job should have ended by now, or started before, and has not.
    pub(super) fn is_behind(&self, now: Time) -> bool {
        self.events.front().is_some_and(|event| (event.time, event.is_start) < (now, true))
    }

    pub(super) fn reserve(&mut self, job: JobId, stay: Stay, view: &View<'_>) -> Result<(), Fault> {
        if (stay.start..stay.end).contains(&self.cursor) {
            self.free.hold(view.cluster(), view.job(job).request(), &stay.allocation)?;
        }
        for event in events_of(job, &stay, view) {
            self.events.insert(self.events.partition_point(|other| *other < event), event);
        }
        self.starts.insert(self.starts.partition_point(|&other| other < (stay.start, job)), (stay.start, job));
        self.stays.insert(job, stay);
        Ok(())
    }

    /// Takes out a reservation or a running job.
    pub(super) fn remove(&mut self, job: JobId, view: &View<'_>) -> Option<Stay> {
        let stay = self.stays.remove(&job)?;
        if (stay.start..stay.end).contains(&self.cursor) {
            self.free.release(view.cluster(), view.job(job).request(), &stay.allocation);
        }
        if let Ok(index) = self.starts.binary_search(&(stay.start, job)) {
            self.starts.remove(index);
        }
        for event in events_of(job, &stay, view) {
            match self.events.binary_search(&event) {
                Ok(index) => drop(self.events.remove(index)),
                Err(_) => self.spare.add(event.held, 1),
            }
        }
        Some(stay)
    }

    /// Makes a running job of one that is reserved from now.
    pub(super) fn start(&mut self, job: JobId, view: &View<'_>) -> Result<(), Fault> {
        self.seek(self.cursor.max(view.now()), view)?;
        let index = self.events.iter().position(|event| event.job == job);
        if let Some(event) = index.and_then(|index| self.events.remove(index)) {
            self.spare.add(event.held, -1);
            self.starts.remove(self.starts.partition_point(|&other| other < (view.now(), job)));
        }
        Ok(())
    }

    /// The index of the first event after `time`.
    pub(super) fn after(&self, time: Time) -> usize {
        self.events.partition_point(|event| event.time <= time)
    }

    /// The events after `time`, in order.
    pub(super) fn events_after(&self, time: Time) -> impl Iterator<Item = &Event> {
        self.events.range(self.after(time)..)
    }

    /// Moves the cursor, to no earlier than the present.
    pub(super) fn seek(&mut self, time: Time, view: &View<'_>) -> Result<(), Fault> {
        let (from, to) = (self.after(self.cursor), self.after(time));
        let passed = self.cursor.min(time) + TICK..=self.cursor.max(time);
        let (is_forward, crossed) = (from < to, self.events.range(from.min(to)..from.max(to)));
        self.cursor = time;
        for holds in [false, true] {
            for event in crossed.clone().filter(|event| (event.is_start == is_forward) == holds) {
                let (stay, request) = (&self.stays[&event.job], view.job(event.job).request());
                if passed.contains(&stay.start) && passed.contains(&stay.end) {
                    continue;
                }
                if holds {
                    self.free.hold(view.cluster(), request, &stay.allocation)?;
                } else {
                    self.free.release(view.cluster(), request, &stay.allocation);
                }
            }
        }
        Ok(())
    }
}

/// When a running job is expected to let go.
fn end_of(job: Running<'_>, now: Time) -> Time {
    job.expected_end().max(now + TICK)
}

fn events_of(job: JobId, stay: &Stay, view: &View<'_>) -> [Event; 2] {
    let request = view.job(job).request();
    let milli_cpus = stay.allocation.cpus(view.cluster(), request).milli() as i64;
    let held = Totals { milli_cpus, ..Totals::of(request, !stay.allocation.is_shared_by(request)) };
    [(stay.start, true), (stay.end, false)].map(|(time, is_start)| Event { time, is_start, job, held })
}
