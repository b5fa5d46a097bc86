//! The waiting jobs that have one request, among which the first that is short enough is found quickly.

use rgpusim_sim::Time;

use crate::queue::ranking::Rank;

/// The walltime of a place that no job holds. No input can state it.
const VACANT: Time = Time::MAX;

/// Jobs in the order of their ranks, under a binary tree of their shortest walltimes.
#[derive(Default)]
pub(super) struct Line {
    jobs: Vec<Rank>,
    /// The places before this are vacant.
    front: usize,
    /// The root is at 1, and the leaves are the second half.
    shortest: Vec<Time>,
    is_shuffled: bool,
}

impl Line {
    fn places(&self) -> usize {
        self.shortest.len() / 2
    }

    /// If this shuffles the line, it must be sorted before it is read.
    pub(super) fn push(&mut self, job: Rank, walltime: Time) {
        if self.jobs.len() == self.places() {
            self.repack();
        }
        self.is_shuffled |= self.jobs.last().is_some_and(|&last| last >= job);
        self.jobs.push(job);
        self.set(self.jobs.len() - 1, walltime);
    }

    pub(super) fn is_shuffled(&self) -> bool {
        self.is_shuffled
    }

    pub(super) fn sort(&mut self) {
        if self.is_shuffled {
            self.repack();
        }
    }

    /// Drops the vacant places, and leaves as many new ones as there are jobs.
    fn repack(&mut self) {
        let leaves = self.jobs.iter().copied().zip(self.shortest[self.places()..].iter().copied());
        let mut waiting: Vec<(Rank, Time)> = leaves.filter(|&(_, walltime)| walltime != VACANT).collect();
        waiting.sort();
        let places = (2 * waiting.len()).next_power_of_two();
        (self.front, self.is_shuffled) = (0, false);
        self.jobs.splice(.., waiting.iter().map(|&(job, _)| job));
        self.shortest.clear();
        self.shortest.resize(2 * places, VACANT);
        (places..).zip(waiting).for_each(|(leaf, (_, walltime))| self.shortest[leaf] = walltime);
        (1..places)
            .rev()
            .for_each(|node| self.shortest[node] = self.shortest[2 * node].min(self.shortest[2 * node + 1]));
    }

    /// The shortest walltime; `None` if the line is empty.
    pub(super) fn shortest(&self) -> Option<Time> {
        self.shortest.get(1).copied().filter(|&walltime| walltime != VACANT)
    }

    pub(super) fn remove(&mut self, job: Rank) {
        if let Ok(place) = self.jobs.binary_search(&job) {
            self.set(place, VACANT);
        }
        while self.front < self.jobs.len() && self.shortest[self.places() + self.front] == VACANT {
            self.front += 1;
        }
    }

    fn set(&mut self, place: usize, walltime: Time) {
        let mut node = self.places() + place;
        self.shortest[node] = walltime;
        while node > 1 {
            node /= 2;
            self.shortest[node] = self.shortest[2 * node].min(self.shortest[2 * node + 1]);
        }
    }

    /// The last job, which may have left.
    pub(super) fn last(&self) -> Rank {
        self.jobs[self.jobs.len() - 1]
    }

    /// The first job after `passed`, or an earlier one after `passed` that has left.
    pub(super) fn any_after(&self, passed: Rank) -> Option<Rank> {
        self.jobs.get(self.place_after(passed)).copied()
    }

    fn place_after(&self, passed: Rank) -> usize {
        if self.jobs[self.front] > passed { self.front } else { self.jobs.partition_point(|&job| job <= passed) }
    }

    /// The first job after `passed` whose walltime `fits`. If a walltime fits, every shorter one must.
    pub(super) fn first_after(&self, passed: Rank, mut fits: impl FnMut(Time) -> bool) -> Option<(Rank, Time)> {
        // The test is costly, so it is asked only about walltimes that earlier answers leave open.
        let (mut longest_fit, mut shortest_misfit) = (None, VACANT);
        let mut fits = |walltime: Time| {
            if Some(walltime) > longest_fit && walltime < shortest_misfit {
                if fits(walltime) { longest_fit = Some(walltime) } else { shortest_misfit = walltime }
            }
            Some(walltime) <= longest_fit
        };
        let mut node = self.places() + self.place_after(passed);
        if node == self.shortest.len() || !fits(self.shortest[1]) {
            return None;
        }
        // To the right, by ever larger subtrees, and then down the first that has a fit.
        while !fits(self.shortest[node]) {
            node += 1;
            node >>= node.trailing_zeros();
            if node == 1 {
                return None;
            }
        }
        while node < self.places() {
            node = 2 * node + usize::from(!fits(self.shortest[2 * node]));
        }
        Some((self.jobs[node - self.places()], self.shortest[node]))
    }
}
