//! The solver, which mends the last solution one link at a time.
//!
//! Rates are max-min fair when no link is overfull, and each flow is at its top rate or is among the fastest on a full
//! link. Solving a link makes that true there, and puts on the agenda
//! the links where it may no longer be. So an empty agenda means fair rates. It empties because no link offers less
//! than the least fair share that is not yet final, so the link with that share makes it final at its next turn.

use std::hint::select_unpredictable;

use super::agenda::Agenda;
use super::link::{Link, TIE};
use super::{Flow, Flows, Timers, greater, lesser};
use rgpusim_units::Time;

impl Flows {
    /// Brings the rates up to date, and with them the timers of the flows that could end next.
    #[inline(never)]
    pub(crate) fn solve(&mut self, now: Time, timers: &mut Timers) {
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
        loop {
            let link = &mut self.links[index as usize];
            if link.held == 0 && !link.is_overfull() {
                return None;
            }
            let share = link.share();
            if link.fastest <= share * (1.0 + TIE) {
                return Some(share);
            }
            // `fastest` is only a bound, so this may take over none, and just make the sums exact.
            let (fastest, mut passing, mut next_fastest) = (link.fastest, 0.0, 0.0);
            for place in link.held as usize..link.flows.len() {
                let id = self.links[index as usize].flows[place];
                match self.flows[id as usize].rate {
                    rate if rate >= fastest => self.take_over(index, place, id),
                    rate => (passing, next_fastest) = (passing + rate, greater(next_fastest, rate)),
                }
            }
            let link = &mut self.links[index as usize];
            (link.passing, link.fastest) = (passing, next_fastest);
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
        let (flows, links) = (&mut self.flows[..], &mut self.links[..]);
        let ids = std::mem::take(&mut links[index as usize].flows);
        let held = &ids[..links[index as usize].held as usize];
        let Survey { first, least_left, next_left, least_top, with_timers } = advance(held, flows, now);
        pass_on_rates(held, share, flows, links, &mut self.agenda);
        links[index as usize].flows = ids;
        if least_top <= share {
            self.release_at_top_rate(index, share, timers);
            return false;
        }
        // Flows that end in the same nanosecond all do so before the next solve.
        let (soon, flow) = (least_left + share * 1e-9, &mut flows[first as usize]);
        if next_left > soon && with_timers == u32::from(flow.has_timer) {
            flow.set_timer(first, timers);
        } else {
            for &id in links[index as usize].held() {
                let flow = &mut flows[id as usize];
                if flow.left <= soon {
                    flow.set_timer(id, timers);
                } else if std::mem::take(&mut flow.has_timer) {
                    timers.clear(id);
                }
            }
        }
        true
    }

    fn release_at_top_rate(&mut self, index: u32, share: f64, timers: &mut Timers) {
        let link = &mut self.links[index as usize];
        for place in (0..link.held as usize).rev() {
            let id = link.flows[place];
            let flow = &mut self.flows[id as usize];
            if flow.top_rate <= share {
                flow.is_held = false;
                flow.set_timer(id, timers);
                link.release(place, flow.rate);
            }
        }
    }
}

/// Of the flows that a link holds.
struct Survey {
    /// The one with the fewest bytes left, those bytes, and the next fewest.
    first: u32,
    least_left: f64,
    next_left: f64,
    /// The least of their top rates.
    least_top: f64,
    with_timers: u32,
}

/// Brings the bytes left up to `now`. This loop and the next fit the registers only if they are not inlined.
#[inline(never)]
fn advance(held: &[u32], flows: &mut [Flow], now: Time) -> Survey {
    let (mut first, mut least_left, mut next_left) = (0, f64::INFINITY, f64::INFINITY);
    let (mut least_top, mut with_timers) = (f64::INFINITY, 0);
    for &id in held {
        let flow = &mut flows[id as usize];
        let left = flow.left_at(now);
        (flow.left, flow.since) = (left, now);
        first = select_unpredictable(left < least_left, id, first);
        (least_left, next_left) = (lesser(least_left, left), lesser(next_left, greater(least_left, left)));
        (least_top, with_timers) = (lesser(least_top, flow.top_rate), with_timers + u32::from(flow.has_timer));
    }
    Survey { first, least_left, next_left, least_top, with_timers }
}

/// Sets the rates of a link's held flows, and tells their other links.
#[inline(never)]
fn pass_on_rates(held: &[u32], share: f64, flows: &mut [Flow], links: &mut [Link], agenda: &mut Agenda) {
    for &id in held {
        let flow = &mut flows[id as usize];
        let rate = lesser(share, flow.top_rate);
        let change = rate - flow.rate;
        if change.abs() > TIE * rate {
            flow.rate = rate;
            flow.links[1..].iter().for_each(|&other| agenda.change_passing(other, links, change, rate));
        }
    }
}
