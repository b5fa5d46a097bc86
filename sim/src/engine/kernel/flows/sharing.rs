//! The solver, which mends the last solution one link at a time.
//!
//! Rates are max-min fair when no link is overfull, and each flow is at its top rate or is among the fastest on a full
//! link (Bertsekas and Gallager's bottleneck condition). Solving a link makes that true there, and puts on the agenda
//! the links where it may no longer be. So an empty agenda means fair rates. It empties because no link offers less
//! than the least fair share that is not yet final, so the link with that share makes it final at its next turn.

use super::link::TIE;
use super::{Flows, Timers};
use crate::Time;

impl Flows {
    /// Brings the rates up to date, and with them the timers of the flows that could end next.
    pub(super) fn solve(&mut self, now: Time, timers: &mut Timers) {
        while let Some(index) = self.agenda.take() {
            while let Some(share) = self.hold_the_fastest(index) {
                if self.give_share(index, share, now, timers) {
                    break;
                }
            }
            self.links[index as usize].mark_solved();
        }
    }

    /// Makes a link hold each flow that is faster than its share, and returns that. `None` if it holds no flow.
    fn hold_the_fastest(&mut self, index: u32) -> Option<f64> {
        let mut is_exact = false;
        loop {
            let link = &mut self.links[index as usize];
            if link.held == 0 && !link.is_overfull() {
                return None;
            }
            let share = link.share();
            if link.fastest <= share * (1.0 + TIE) {
                return Some(share);
            }
            if is_exact {
                let fastest = link.fastest;
                for place in link.held as usize..link.flows.len() {
                    let id = self.links[index as usize].flows[place];
                    if self.flows[id as usize].rate == fastest {
                        self.take_over(index, place, id);
                    }
                }
            }
            let link = &mut self.links[index as usize];
            let rates = link.flows[link.held as usize..].iter().map(|&id| self.flows[id as usize].rate);
            (link.passing, link.fastest) =
                rates.fold((0.0, 0.0), |(sum, most), rate| (sum + rate, if rate > most { rate } else { most }));
            is_exact = true;
        }
    }

    /// Makes a link the bottleneck of the passing flow at `place`.
    fn take_over(&mut self, index: u32, place: usize, id: u32) {
        let flow = &mut self.flows[id as usize];
        if std::mem::replace(&mut flow.is_held, true) {
            let former = &mut self.links[flow.links[0] as usize];
            former.release(former.place_of(id), flow.rate);
            self.agenda.add(flow.links[0], former);
        }
        let hop = flow.links.iter().position(|&link| link == index).expect("a link's flows cross it");
        flow.links.swap(0, hop);
        self.links[index as usize].hold(place, flow.rate);
    }

    /// Gives its share to each flow that a link holds. Returns false if it has instead let go of those that cannot
    /// use so much, which leaves more for the others.
    fn give_share(&mut self, index: u32, share: f64, now: Time, timers: &mut Timers) -> bool {
        let Self { flows, links, agenda } = self;
        let (flows, links) = (&mut flows[..], &mut links[..]);
        let ids = std::mem::take(&mut links[index as usize].flows);
        let held = &ids[..links[index as usize].held as usize];
        let (mut least_left, mut is_usable) = (f64::INFINITY, true);
        for &id in held {
            let flow = &mut flows[id as usize];
            (flow.left, flow.since) = (flow.left_at(now), now);
            least_left = if flow.left < least_left { flow.left } else { least_left };
            is_usable &= share < flow.top_rate;
            let rate = if share < flow.top_rate { share } else { flow.top_rate };
            let change = rate - flow.rate;
            if change.abs() > TIE * rate || rate == flow.top_rate {
                flow.rate = rate;
                flow.links[1..].iter().for_each(|&other| agenda.change_passing(other, links, change, rate));
            }
        }
        if is_usable {
            // Flows that end in the same nanosecond all do so before the next solve.
            let soon = least_left + share * 1e-9;
            for &id in held {
                let flow = &mut flows[id as usize];
                if flow.left <= soon {
                    flow.set_timer(id, timers);
                } else if std::mem::take(&mut flow.has_timer) {
                    timers.clear(id);
                }
            }
        }
        let link = &mut links[index as usize];
        link.flows = ids;
        if !is_usable {
            for place in (0..link.held as usize).rev() {
                let id = link.flows[place];
                let flow = &mut flows[id as usize];
                if flow.top_rate <= share {
                    flow.is_held = false;
                    flow.set_timer(id, timers);
                    link.release(place, flow.rate);
                }
            }
        }
        is_usable
    }
}
