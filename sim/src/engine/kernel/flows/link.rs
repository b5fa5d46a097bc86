//! What a link knows of its flows, and the links whose shares are out of date.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Rates that differ by a smaller part are equal, since their sums are not exact.
pub(super) const TIE: f64 = 1e-10;

#[derive(Debug, Clone, Default)]
pub(super) struct Link {
    pub(super) capacity: f64,
    /// First those that it holds, then those that pass.
    pub(super) flows: Vec<u32>,
    pub(super) held: u32,
    /// The sum of the passing flows' rates, and a rate that none of them exceeds.
    pub(super) passing: f64,
    pub(super) fastest: f64,
    /// A change that leaves `passing` above this puts the link on the agenda.
    alarm: f64,
    is_on_agenda: bool,
    /// The bytes of the flows that have stopped.
    pub(super) carried: f64,
}

impl Link {
    /// Adds a passing flow that has no rate yet.
    pub(super) fn join(&mut self, id: u32, capacity: f64) {
        if self.capacity != capacity {
            self.capacity = capacity;
            self.set_alarm();
        }
        self.flows.push(id);
    }

    pub(super) fn leave(&mut self, id: u32, rate: f64, is_held: bool) {
        let place = if is_held { self.release(self.place_of(id), rate) } else { self.place_of(id) };
        self.flows.swap_remove(place);
        self.passing -= rate;
        if self.flows.len() == self.held as usize {
            (self.passing, self.fastest) = (0.0, 0.0);
        }
        if is_held {
            self.set_alarm();
        }
    }

    pub(super) fn place_of(&self, id: u32) -> usize {
        self.flows.iter().position(|&flow| flow == id).expect("a flow is on its links")
    }

    /// Holds the passing flow at `place`.
    pub(super) fn hold(&mut self, place: usize, rate: f64) {
        self.flows.swap(place, self.held as usize);
        (self.held, self.passing) = (self.held + 1, self.passing - rate);
    }

    /// Lets the held flow at `place` pass, and returns its new place.
    pub(super) fn release(&mut self, place: usize, rate: f64) -> usize {
        self.held -= 1;
        self.flows.swap(place, self.held as usize);
        self.change_passing(rate, rate);
        self.held as usize
    }

    fn change_passing(&mut self, change: f64, rate: f64) {
        self.passing += change;
        self.fastest = if rate > self.fastest { rate } else { self.fastest };
    }

    pub(super) fn is_overfull(&self) -> bool {
        self.passing > self.capacity * (1.0 + TIE)
    }

    /// The rate of each held flow, if there are any.
    pub(super) fn share(&self) -> f64 {
        (self.capacity - self.passing) / f64::from(self.held)
    }

    /// About the rate that the flow that has just joined would get here. `None` if there is room for its top rate.
    pub(super) fn offer(&self, top_rate: f64) -> Option<f64> {
        let is_full = self.held > 0 || self.passing + top_rate > self.capacity * (1.0 + TIE);
        is_full.then(|| self.least_share(self.held + 1))
    }

    /// A lower bound of its share, if it held so many.
    fn least_share(&self, held: u32) -> f64 {
        let (spare, equal) =
            ((self.capacity - self.passing) / f64::from(held), self.capacity / f64::from(self.flows.len() as u32));
        if spare > equal { spare } else { equal }
    }

    /// Takes it off the agenda.
    pub(super) fn mark_solved(&mut self) {
        self.is_on_agenda = false;
        self.set_alarm();
    }

    fn set_alarm(&mut self) {
        self.alarm = match (self.is_on_agenda, self.held) {
            (true, _) => f64::INFINITY,
            (false, 0) => self.capacity * (1.0 + TIE),
            (false, _) => f64::NEG_INFINITY,
        };
    }
}

/// The links to solve, those with the least share first, since a share depends only on lesser ones.
#[derive(Debug, Default)]
pub(super) struct Agenda {
    /// A rank above a link's number.
    links: BinaryHeap<Reverse<u64>>,
    /// How many have been taken since it was last empty.
    taken: u32,
}

impl Agenda {
    /// After so many links in one solve they take turns, which is slower but is sure to end.
    const PATIENCE: u32 = if cfg!(test) { 200 } else { 1 << 20 };

    pub(super) fn is_empty(&self) -> bool {
        self.links.is_empty()
    }

    pub(super) fn add(&mut self, index: u32, link: &mut Link) {
        if !std::mem::replace(&mut link.is_on_agenda, true) {
            link.alarm = f64::INFINITY;
            // The bits of positive numbers sort as the numbers do, and leave the highest clear.
            let by_share = (link.least_share(link.held.max(1)).to_bits() >> 32) as u32;
            let rank = if self.taken < Self::PATIENCE { by_share } else { 1 << 31 | self.taken };
            self.links.push(Reverse(u64::from(rank) << 32 | u64::from(index)));
        }
    }

    /// Tells a link that the rate of a passing flow has grown by `change`, to `rate`.
    #[inline]
    pub(super) fn change_passing(&mut self, index: u32, links: &mut [Link], change: f64, rate: f64) {
        let link = &mut links[index as usize];
        link.change_passing(change, rate);
        if link.passing > link.alarm {
            self.add(index, link);
        }
    }

    pub(super) fn take(&mut self) -> Option<u32> {
        let first = self.links.pop();
        self.taken = if first.is_some() { self.taken + 1 } else { 0 };
        first.map(|Reverse(entry)| entry as u32)
    }
}
