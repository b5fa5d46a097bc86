//! The waiting jobs in lines, one for each request, in which the first job that is short enough is found quickly.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use rgpusim_sim::{Job, JobId, RequestId, Time};

/// The walltime of a place that no job holds. No input can state it.
const VACANT: Time = Time::MAX;

#[derive(Default)]
pub(super) struct Backlog {
    order: BTreeSet<JobId>,
    lines: BTreeMap<RequestId, Line>,
    /// How many jobs have ended.
    ends: u64,
}

impl Backlog {
    pub(super) fn push(&mut self, job: Job<'_>) {
        self.order.insert(job.id());
        self.lines.entry(job.request().id()).or_default().push(job.id(), job.walltime());
    }

    pub(super) fn remove(&mut self, job: Job<'_>) {
        self.order.remove(&job.id());
        let request = job.request().id();
        if self.lines.get_mut(&request).is_some_and(|line| line.remove(job.id())) {
            self.lines.remove(&request);
        }
    }

    pub(super) fn first(&self) -> Option<JobId> {
        self.order.first().copied()
    }

    /// Something is free again, so every request may fit.
    pub(super) fn reopen(&mut self) {
        self.ends += 1;
    }

    /// Passes over a line until the next [`Backlog::reopen`].
    pub(super) fn close(&self, line: &Line) {
        line.closed_at.set(Some(self.ends));
    }

    /// The lines that are not closed, each with its first job that arrived after `passed`.
    pub(super) fn open_behind(&self, passed: JobId) -> impl Iterator<Item = (&Line, JobId)> {
        let open = self.lines.values().filter(|line| line.closed_at.get() != Some(self.ends));
        open.filter_map(move |line| Some((line, line.first_after(passed, |_| true)?.0)))
    }
}

/// Jobs in the order of arrival, under a binary tree of their shortest walltimes.
#[derive(Default)]
pub(super) struct Line {
    jobs: Vec<JobId>,
    /// The root is at 1, and the leaves are the second half.
    shortest: Vec<Time>,
    closed_at: Cell<Option<u64>>,
}

impl Line {
    fn places(&self) -> usize {
        self.shortest.len() / 2
    }

    fn push(&mut self, job: JobId, walltime: Time) {
        if self.jobs.len() == self.places() {
            self.repack();
        }
        self.jobs.push(job);
        self.set(self.jobs.len() - 1, walltime);
    }

    /// Drops the vacant places, and leaves as many new ones as there are jobs.
    fn repack(&mut self) {
        let leaves = self.jobs.iter().copied().zip(self.shortest[self.places()..].iter().copied());
        let waiting: Vec<(JobId, Time)> = leaves.filter(|&(_, walltime)| walltime != VACANT).collect();
        self.jobs.clear();
        self.shortest = vec![VACANT; 2 * (2 * waiting.len()).next_power_of_two()];
        waiting.into_iter().for_each(|(job, walltime)| self.push(job, walltime));
    }

    /// Returns whether the line is now empty.
    fn remove(&mut self, job: JobId) -> bool {
        if let Ok(place) = self.jobs.binary_search(&job) {
            self.set(place, VACANT);
        }
        self.shortest[1] == VACANT
    }

    fn set(&mut self, place: usize, walltime: Time) {
        let mut node = self.places() + place;
        self.shortest[node] = walltime;
        while node > 1 {
            node /= 2;
            self.shortest[node] = self.shortest[2 * node].min(self.shortest[2 * node + 1]);
        }
    }

    /// The first job after `passed` whose walltime `fits`. If a walltime fits, every shorter one must.
    pub(super) fn first_after(&self, passed: JobId, mut fits: impl FnMut(Time) -> bool) -> Option<(JobId, Time)> {
        // The test is costly, so it is asked only about walltimes that earlier answers leave open.
        let (mut longest_fit, mut shortest_misfit) = (None, VACANT);
        let mut fits = |walltime: Time| {
            if Some(walltime) > longest_fit && walltime < shortest_misfit {
                if fits(walltime) { longest_fit = Some(walltime) } else { shortest_misfit = walltime }
            }
            Some(walltime) <= longest_fit
        };
        let from = if self.jobs[0] > passed { 0 } else { self.jobs.partition_point(|&job| job <= passed) };
        let place = self.search(1, 0..self.places(), from, &mut fits)?;
        Some((self.jobs[place], self.shortest[self.places() + place]))
    }

    fn search(
        &self,
        node: usize,
        places: std::ops::Range<usize>,
        from: usize,
        fits: &mut impl FnMut(Time) -> bool,
    ) -> Option<usize> {
        if places.end <= from || !fits(self.shortest[node]) {
            return None;
        }
        if places.len() == 1 {
            return Some(places.start);
        }
        let middle = places.start.midpoint(places.end);
        self.search(2 * node, places.start..middle, from, fits)
            .or_else(|| self.search(2 * node + 1, middle..places.end, from, fits))
    }
}
