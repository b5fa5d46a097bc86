//! What a link knows of its flows.

use std::hint::select_unpredictable;

use super::greater;

/// Rates that differ by a smaller part are equal, since their sums are not exact.
pub(crate) const TIE: f64 = 1e-10;

#[derive(Debug, Clone, Default)]
pub(crate) struct Link {
    pub(crate) capacity: f64,
    /// First those that it holds, then those that pass.
    pub(crate) flows: Vec<u32>,
    pub(crate) held: u32,
    /// The sum of the passing flows' rates, and a rate that none of them exceeds.
    pub(crate) passing: f64,
    pub(crate) fastest: f64,
    /// A change that leaves `passing` above this puts the link on the agenda.
    alarm: f64,
    is_on_agenda: bool,
    /// The bytes of the flows that have stopped, in all and in the measuring window.
    pub(crate) carried: [f64; 2],
}

impl Link {
    /// Adds a passing flow that has no rate yet.
    pub(crate) fn join(&mut self, id: u32, capacity: f64) {
        if self.capacity != capacity {
            self.capacity = capacity;
            self.set_alarm();
        }
        self.flows.push(id);
    }

    pub(crate) fn leave(&mut self, id: u32, rate: f64, is_held: bool) {
        let place = if is_held { self.release(self.place_of(id), rate) } else { self.place_of(id) };
        self.flows.swap_remove(place);
        self.passing -= rate;
        // Rounding must not outlast the flows.
        let any_pass = f64::from(self.flows.len() > self.held as usize);
        (self.passing, self.fastest) = (self.passing * any_pass, self.fastest * any_pass);
        if is_held {
            self.set_alarm();
        }
    }

    pub(crate) fn held(&self) -> &[u32] {
        &self.flows[..self.held as usize]
    }

    pub(crate) fn place_of(&self, id: u32) -> usize {
        self.flows.iter().position(|&flow| flow == id).expect("a flow is on its links")
    }

    /// Holds the passing flow at `place`.
    pub(crate) fn hold(&mut self, place: usize, rate: f64) {
        self.flows.swap(place, self.held as usize);
        (self.held, self.passing) = (self.held + 1, self.passing - rate);
    }

    /// Lets the held flow at `place` pass, and returns its new place.
    pub(crate) fn release(&mut self, place: usize, rate: f64) -> usize {
        self.held -= 1;
        self.flows.swap(place, self.held as usize);
        self.change_passing(rate, rate);
        self.held as usize
    }

    pub(crate) fn change_passing(&mut self, change: f64, rate: f64) {
        self.passing += change;
        self.fastest = greater(rate, self.fastest);
    }

    pub(crate) fn is_overfull(&self) -> bool {
        self.passing > self.capacity * (1.0 + TIE)
    }

    /// The rate of each held flow, if there are any.
    pub(crate) fn share(&self) -> f64 {
        (self.capacity - self.passing) / f64::from(self.held)
    }

    /// About the most that the flow that has just joined could get here.
    pub(crate) fn offer(&self) -> f64 {
        self.least_share(self.held + 1)
    }

    /// A lower bound of its share, if it held so many.
    pub(crate) fn least_share(&self, held: u32) -> f64 {
        greater((self.capacity - self.passing) / f64::from(held), self.capacity / f64::from(self.flows.len() as u32))
    }

    pub(crate) fn is_alarmed(&self) -> bool {
        self.passing > self.alarm
    }

    /// Returns whether it was solved.
    pub(crate) fn mark_unsolved(&mut self) -> bool {
        self.alarm = f64::INFINITY;
        !std::mem::replace(&mut self.is_on_agenda, true)
    }

    pub(crate) fn mark_solved(&mut self) {
        self.is_on_agenda = false;
        self.set_alarm();
    }

    fn set_alarm(&mut self) {
        let alarm = select_unpredictable(self.held == 0, self.capacity * (1.0 + TIE), f64::NEG_INFINITY);
        self.alarm = if self.is_on_agenda { f64::INFINITY } else { alarm };
    }
}
