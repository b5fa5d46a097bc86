//! Waiting jobs in the order of their ranks, among which the next that is short enough is found quickly.

use rgpusim_sim::Time;

use super::Rank;

/// A treap (Seidel and Aragon, 1996), since a priority can put a new job anywhere in the order.
#[derive(Default)]
pub(super) struct WalltimeTree(Option<Box<Node>>);

struct Node {
    rank: Rank,
    walltime: Time,
    /// Of this job and all below it.
    shortest: Time,
    before: WalltimeTree,
    after: WalltimeTree,
}

impl Node {
    fn summed_up(mut self: Box<Self>) -> WalltimeTree {
        self.shortest = self.walltime.min(self.before.shortest()).min(self.after.shortest());
        WalltimeTree(Some(self))
    }

    /// Scrambles the job's number as SplitMix64 does, which balances the tree whatever the ranks.
    fn height(&self) -> u64 {
        let mixed = (self.rank.job.index() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb)
    }
}

impl WalltimeTree {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    fn shortest(&self) -> Time {
        self.0.as_ref().map_or(Time::MAX, |node| node.shortest)
    }

    pub(super) fn insert(&mut self, rank: Rank, walltime: Time) {
        let new = Node { rank, walltime, shortest: walltime, before: Self(None), after: Self(None) };
        let (before, after) = std::mem::take(self).split(rank);
        *self = before.join(Self(Some(Box::new(new)))).join(after);
    }

    pub(super) fn remove(&mut self, rank: Rank) {
        let Some(mut node) = self.0.take() else { return };
        *self = if node.rank == rank {
            node.before.join(node.after)
        } else {
            if rank < node.rank { &mut node.before } else { &mut node.after }.remove(rank);
            node.summed_up()
        };
    }

    /// The first job after `passed` whose walltime is less than `limit`.
    pub(super) fn first_after(&self, passed: Option<Rank>, limit: Time) -> Option<Rank> {
        let node = self.0.as_ref().filter(|node| node.shortest < limit)?;
        if Some(node.rank) <= passed {
            return node.after.first_after(passed, limit);
        }
        let own = (node.walltime < limit).then_some(node.rank);
        node.before.first_after(passed, limit).or(own).or_else(|| node.after.first_after(None, limit))
    }

    fn split(self, rank: Rank) -> (Self, Self) {
        let Some(mut node) = self.0 else { return (Self(None), Self(None)) };
        let other;
        if node.rank < rank {
            (node.after, other) = std::mem::take(&mut node.after).split(rank);
            (node.summed_up(), other)
        } else {
            (other, node.before) = std::mem::take(&mut node.before).split(rank);
            (other, node.summed_up())
        }
    }

    fn join(self, later: Self) -> Self {
        match (self.0, later.0) {
            (Some(mut first), Some(second)) if first.height() > second.height() => {
                first.after = std::mem::take(&mut first.after).join(Self(Some(second)));
                first.summed_up()
            }
            (first @ Some(_), Some(mut second)) => {
                second.before = Self(first).join(std::mem::take(&mut second.before));
                second.summed_up()
            }
            (first, second) => Self(first.or(second)),
        }
    }
}
