//! The order of the waiting jobs: by their partition's tier, then by priority, then by arrival.

mod fair_share;
mod multifactor;

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BTreeSet, BinaryHeap};

use rgpusim_sim::{Cluster, Decision, Fault, Job, JobId, NodeSet, Round, Running, Time, View};

use fair_share::FairShare;
use multifactor::Scale;

use crate::Priority;

/// A job's place in the order. It holds until the next [`Ranking::refresh`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    merit: Reverse<u64>,
    pub(super) job: JobId,
}

/// A queue passes on every arrival and end, begins a round with [`Ranking::refresh`], tells of each start, and ends
/// the round with [`Ranking::wake_to_reorder`].
#[derive(Default)]
pub(super) struct Ranking {
    priority: Priority,
    pub(super) is_by_walltime: bool,
    arrivals: Vec<JobId>,
    /// The jobs of no partition, and then those of each.
    lines: Vec<BTreeSet<Rank>>,
    partition_nodes: Vec<NodeSet>,
    scale: Option<Scale>,
    fair_share: Option<FairShare>,
    /// The time that priorities hold for, and whether the lines have yet to follow it.
    reckoned: Time,
    is_stale: bool,
}

impl Ranking {
    pub(super) fn by_priority(priority: Priority) -> Self {
        Self { priority, ..Self::default() }
    }

    /// The shortest first, whatever the tiers.
    pub(super) fn by_walltime() -> Self {
        Self { is_by_walltime: true, ..Self::default() }
    }

    pub(super) fn arrived(&mut self, job: Job<'_>) {
        self.arrivals.push(job.id());
    }

    pub(super) fn started(&mut self, rank: Rank, view: &View<'_>) {
        let job = view.job(rank.job);
        self.lines[line_of(job)].remove(&rank);
        self.fair_share.iter_mut().for_each(|shares| shares.charge(job, view.now(), 1));
    }

    pub(super) fn ended(&mut self, job: Running<'_>, view: &View<'_>) {
        self.reckon(view.now());
        self.fair_share.iter_mut().for_each(|shares| shares.charge(job.job(), view.now(), -1));
    }

    /// Takes in the arrivals, and says whether the jobs that were waiting already have changed their order.
    pub(super) fn refresh(&mut self, view: &View<'_>) -> bool {
        if self.lines.is_empty() {
            self.lines = vec![BTreeSet::new(); 1 + view.cluster().partitions().len()];
            let partitions = view.cluster().partitions().iter();
            self.partition_nodes =
                partitions.map(|partition| NodeSet::of(view.cluster(), partition.nodes.iter().copied())).collect();
            self.scale = self.priority.has_weights().then(|| Scale::of(view.cluster()));
            self.fair_share = (self.priority.fair_share > 0).then(|| FairShare::new(self.priority.half_life));
        }
        self.fair_share.iter_mut().for_each(|shares| shares.follow(view.owners()));
        self.reckon(view.now());
        let is_reordered = std::mem::take(&mut self.is_stale) && self.rank_again(view);
        while let Some(job) = self.arrivals.pop().map(|id| view.job(id)) {
            let rank = self.rank(job, view.cluster());
            self.lines[line_of(job)].insert(rank);
        }
        is_reordered
    }

    /// A new order may let a job start though nothing else has happened.
    pub(super) fn wake_to_reorder(&self, round: &mut Round<'_>) -> Result<(), Fault> {
        let is_periodic = self.priority.changes_with_time() && self.priority.period > Time::ZERO;
        if is_periodic && self.lines.iter().map(BTreeSet::len).sum::<usize>() > 1 {
            round.decide(Decision::WakeAt(self.reckoned + self.priority.period))?;
        }
        Ok(())
    }

    /// The waiting jobs, in order.
    pub(super) fn iter(&self) -> impl Iterator<Item = Rank> {
        let mut lines: Vec<_> = self.lines.iter().filter(|line| !line.is_empty()).map(BTreeSet::iter).collect();
        let heads = lines.iter_mut().enumerate().filter_map(|(index, line)| Some(Reverse((*line.next()?, index))));
        let mut heads: BinaryHeap<_> = heads.collect();
        std::iter::from_fn(move || {
            let mut head = heads.peek_mut()?;
            let Reverse((rank, index)) = *head;
            match lines[index].next() {
                Some(&next) => *head = Reverse((next, index)),
                None => drop(PeekMut::pop(head)),
            }
            Some(rank)
        })
    }

    /// The first job that is in none of these partitions.
    #[inline]
    pub(super) fn first_outside(&self, partitions: &[usize]) -> Option<Rank> {
        let heads = self.lines.iter().enumerate().filter_map(|(index, line)| Some((index, *line.first()?)));
        let is_outside = |line: usize| line == 0 || !partitions.contains(&(line - 1));
        heads.filter(|&(line, _)| is_outside(line)).map(|(_, rank)| rank).min()
    }

    pub(super) fn last(&self) -> Option<Rank> {
        self.lines.iter().filter_map(BTreeSet::last).max().copied()
    }

    /// The time that the ranks hold for.
    pub(super) fn reckoned(&self) -> Time {
        self.reckoned
    }

    pub(super) fn nodes_of(&self, partition: usize) -> &NodeSet {
        &self.partition_nodes[partition]
    }

    /// Moves on to the last multiple of the period, which must come before any later use is charged.
    fn reckon(&mut self, now: Time) {
        let due = now.rounded_down(self.priority.period);
        if self.priority.changes_with_time() && due > self.reckoned {
            (self.reckoned, self.is_stale) = (due, true);
            self.fair_share.iter_mut().for_each(|shares| shares.rank(due));
        }
    }

    fn rank_again(&mut self, view: &View<'_>) -> bool {
        let before: Vec<JobId> = self.iter().map(|rank| rank.job).collect();
        let again =
            |line: &BTreeSet<Rank>| line.iter().map(|old| self.rank(view.job(old.job), view.cluster())).collect();
        self.lines = self.lines.iter().map(again).collect();
        !self.iter().map(|rank| rank.job).eq(before)
    }

    pub(super) fn rank(&self, job: Job<'_>, cluster: &Cluster) -> Rank {
        let merit = if self.is_by_walltime {
            (Time::MAX - job.walltime()).nanos()
        } else {
            let fair_share = self.fair_share.as_ref().map_or(0.0, |shares| shares.factor(job));
            let tier = job.request().partition().map_or(1, |index| cluster.partitions()[index].tier);
            // Four weights of 32 bits leave the top of the word to the tier.
            u64::from(tier) << 48
                | self.scale.as_ref().map_or(0, |scale| self.priority.of(job, self.reckoned, fair_share, scale))
        };
        Rank { merit: Reverse(merit), job: job.id() }
    }
}

fn line_of(job: Job<'_>) -> usize {
    job.request().partition().map_or(0, |index| index + 1)
}
