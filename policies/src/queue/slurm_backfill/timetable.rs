//! The reservations of one pass. A job's own nodes are reserved whole, and of a lender only the GPUs that it lends,
//! unless serving them takes CPUs: then the job has a part of that node, which is reserved whole too.

use fixedbitset::FixedBitSet;
use rgpusim_sim::{Allocation, Cluster, GpuId, NodeSet, Request, Time};

use super::Backfill;

/// What no reservation holds.
#[derive(Clone, PartialEq)]
pub(super) struct Unreserved {
    pub(super) nodes: NodeSet,
    /// Except for these GPUs.
    lent: FixedBitSet,
}

impl Unreserved {
    pub(super) fn admits(&self, allocation: &Allocation) -> bool {
        allocation.nodes().iter().all(|&node| self.nodes.contains(node))
            && allocation.grants().iter().all(|grant| self.nodes.contains(grant.host) && !self.is_lent(grant.gpu))
    }

    pub(super) fn is_lent(&self, gpu: GpuId) -> bool {
        self.lent.contains(gpu.index())
    }

    fn narrow_to(&mut self, other: &Self) {
        self.nodes.intersect(&other.nodes);
        self.lent.union_with(&other.lent);
    }

    fn take(&mut self, allocation: &Allocation, takes_lenders: bool) {
        allocation.nodes().iter().for_each(|&node| self.nodes.remove(node));
        let remote = allocation.grants().iter().filter(|grant| grant.is_remote());
        for grant in remote {
            if takes_lenders { self.nodes.remove(grant.host) } else { self.lent.grow_and_insert(grant.gpu.index()) }
        }
    }
}

pub(super) struct Timetable {
    /// Each lasts until the next begins, and the last until `end`.
    slots: Vec<(Time, Unreserved)>,
    end: Time,
    everything: Unreserved,
    resolution: Time,
    /// The slots ever made, which Slurm limits.
    made: usize,
    takes_lenders: bool,
}

impl Timetable {
    pub(super) fn new(cluster: &Cluster, now: Time, settings: &Backfill) -> Self {
        let everything = Unreserved { nodes: cluster.all_nodes().clone(), lent: FixedBitSet::new() };
        let resolution = settings.resolution;
        let end =
            if settings.window == Time::ZERO { Time::MAX } else { (now + settings.window).rounded_down(resolution) };
        let slots = vec![(now.rounded_down(resolution), everything.clone())];
        Self { slots, end, everything, resolution, made: 1, takes_lenders: cluster.serving_cpus().milli() > 0 }
    }

    pub(super) fn slots_made(&self) -> usize {
        self.made
    }

    /// The slots that end after `time`.
    fn after(&self, time: Time) -> &[(Time, Unreserved)] {
        let first = self.slots.partition_point(|&(begin, _)| begin <= time).saturating_sub(1);
        if time < self.end { &self.slots[first..] } else { &[] }
    }

    /// What a job may use from `start` to `end`, and the first time by then at which a reservation lets go of
    /// something that it could use. Slurm looks one slot further for that, and counts a slot that begins at `end`.
    pub(super) fn opening(&self, request: &Request, start: Time, end: Time) -> (Unreserved, Option<Time>) {
        let reach = request.reach().unwrap_or(&self.everything.nodes);
        let mut open = Unreserved { nodes: reach.clone(), lent: FixedBitSet::new() };
        let lets_go = |open: &Unreserved, next: &Unreserved| {
            let mut nodes = next.nodes.clone();
            nodes.intersect(reach);
            !nodes.is_within(&open.nodes) || (request.gpus() > 0 && !open.lent.is_subset(&next.lent))
        };
        let (slots, mut later) = (self.after(start), None);
        for (index, (begin, slot)) in slots.iter().enumerate() {
            let next = slots.get(index + 1).filter(|_| later.is_none());
            if *begin > end {
                let mut beyond = open.clone();
                beyond.narrow_to(slot);
                return (open, later.or(next.filter(|(_, next)| lets_go(&beyond, next)).map(|&(begin, _)| begin)));
            }
            open.narrow_to(slot);
            later = later.or(next.filter(|(_, next)| lets_go(&open, next)).map(|&(begin, _)| begin));
        }
        (open, later)
    }

    /// Whether a job that runs there from `start` to `end` would meet a reservation, counted as an opening does.
    pub(super) fn obstructs(&self, allocation: &Allocation, start: Time, end: Time) -> bool {
        self.after(start).iter().take_while(|&&(begin, _)| begin <= end).any(|(_, slot)| !slot.admits(allocation))
    }

    /// Whether a reservation from `start` to `end` would meet another, once both times are rounded.
    pub(super) fn collides(&self, allocation: &Allocation, start: Time, end: Time) -> bool {
        let [start, end] = [start, end].map(|time| time.rounded_down(self.resolution));
        end > Time::ZERO && self.obstructs(allocation, start, end - Time::from_nanos(1))
    }

    /// A reservation lasts at least one step of the resolution.
    pub(super) fn reserve(&mut self, allocation: &Allocation, start: Time, end: Time) {
        let start = start.rounded_down(self.resolution);
        let end = end.rounded_down(self.resolution).max(start + self.resolution.max(Time::from_nanos(1)));
        let slots = self.split_at(start)..self.split_at(end);
        self.slots[slots.clone()].iter_mut().for_each(|(_, slot)| slot.take(allocation, self.takes_lenders));
        let mut neighbours = slots.start.max(1)..(slots.end + 1).min(self.slots.len());
        if let Some(same) = neighbours.find(|&index| self.slots[index - 1].1 == self.slots[index].1) {
            self.slots.remove(same);
        }
    }

    /// The index of the slot that begins at `time`, which is made if there is none.
    fn split_at(&mut self, time: Time) -> usize {
        let index = self.slots.partition_point(|&(begin, _)| begin < time);
        if time < self.end && index > 0 && self.slots.get(index).is_none_or(|&(begin, _)| begin > time) {
            self.slots.insert(index, (time, self.slots[index - 1].1.clone()));
            self.made += 1;
        }
        index
    }
}
