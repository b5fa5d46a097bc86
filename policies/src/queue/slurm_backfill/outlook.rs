//! The running jobs in the order of their planned ends, and the cluster at any of those.

use rgpusim_sim::{Cluster, Fault, Free, JobId, NodeId, Running, Time, View};
use smallvec::SmallVec;

use crate::queue::future::Future;

/// Futures are kept about this many to the list of ends, so that the nearest has few jobs to take back or let go.
const FUTURES: usize = 32;

pub(super) struct End {
    pub(super) planned: Time,
    job: JobId,
    pub(super) nodes: SmallVec<[NodeId; 4]>,
}

#[derive(Default)]
pub(super) struct Outlook {
    ends: Vec<End>,
    /// In the order of their times.
    futures: Vec<Future>,
}

impl Outlook {
    pub(super) fn started(&mut self, job: Running<'_>, cluster: &Cluster) -> Result<(), Fault> {
        let end = End { planned: job.planned_end(), job: job.job().id(), nodes: job.allocation().nodes().into() };
        self.ends.insert(self.place_of(job), end);
        self.futures.iter_mut().try_for_each(|future| future.started(job, cluster))
    }

    pub(super) fn ended(&mut self, job: Running<'_>, cluster: &Cluster) {
        self.ends.remove(self.place_of(job));
        self.futures.iter_mut().for_each(|future| future.ended(job, cluster));
    }

    fn place_of(&self, job: Running<'_>) -> usize {
        self.ends.partition_point(|end| (end.planned, end.job) < (job.planned_end(), job.job().id()))
    }

    pub(super) fn ends(&self) -> &[End] {
        &self.ends
    }

    /// How many jobs are planned to end before `time`.
    pub(super) fn ended_before(&self, time: Time) -> usize {
        self.ends.partition_point(|end| end.planned < time)
    }

    fn spacing(&self) -> usize {
        2 + self.ends.len() / FUTURES
    }

    /// Drops the futures that have come too close to the one before, as the jobs between them have ended.
    pub(super) fn thin_out(&mut self) {
        let (mut futures, mut wanted) = (std::mem::take(&mut self.futures), 0);
        futures.retain(|future| {
            let ended = self.ended_before(future.held_from());
            let is_apart = ended >= wanted;
            wanted = if is_apart { ended + self.spacing() / 2 } else { wanted };
            is_apart
        });
        self.futures = futures;
    }

    /// The first future at hand in which at least the jobs planned to end before `time` have gone, and its own time.
    pub(super) fn at_or_after(&self, time: Time) -> Option<(Time, &Free)> {
        let future = self.futures.get(self.futures.partition_point(|future| future.held_from() < time))?;
        Some((future.held_from(), &future.free))
    }

    /// What is free once just the jobs planned to end before `time` have gone.
    pub(super) fn at(&mut self, time: Time, view: &View<'_>) -> Result<&mut Free, Fault> {
        let (after, ended) =
            (self.futures.partition_point(|future| future.held_from() < time), self.ended_before(time));
        let distance = |index: usize| self.ended_before(self.futures[index].held_from()).abs_diff(ended);
        let nearest = (after.saturating_sub(1)..self.futures.len().min(after + 1)).min_by_key(|&index| distance(index));
        let index = match nearest {
            Some(index) if distance(index) <= self.spacing() => index,
            _ => {
                let new = nearest.map_or_else(|| Future::new(view), |index| self.futures[index].clone());
                self.futures.insert(after, new);
                after
            }
        };
        self.futures[index].move_to(time, view)?;
        Ok(&mut self.futures[index].free)
    }
}
