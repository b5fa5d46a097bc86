//! Transfers that share links max-min fairly.
//!
//! A flow either runs at its top rate or is *held* by one full link, its bottleneck. The flows that a link holds share
//! equally what the *passing* ones leave. `sharing` restores that after a change, from the last solution.

mod agenda;
mod link;
mod sharing;
#[cfg(test)]
mod tests;
mod timers;

use std::hint::select_unpredictable;

use arrayvec::ArrayVec;

use self::agenda::Agenda;
use self::link::Link;
pub use self::timers::Timers;
use rgpusim_units::Time;

use rgpusim_units::{greater, lesser};

/// Two PCIe links, two ports and two uplinks.
const LONGEST_PATH: usize = 6;

/// The links that a transfer crosses.
pub type Path = ArrayVec<Resource, LONGEST_PATH>;

/// A link in one direction, or a GPU's time.
#[derive(Debug, Clone, Copy)]
pub struct Resource {
    /// Its number.
    pub index: u32,
    /// Bytes a second, or 1 for a GPU's time.
    pub capacity: f64,
}

/// In bytes a second. Sums of rates must stay finite on links that have no limit.
const FASTEST: f64 = 1e100;

#[derive(Debug, Default)]
struct Flow {
    /// The one that holds it is first.
    links: ArrayVec<u32, LONGEST_PATH>,
    is_held: bool,
    /// Of the flows that a link holds, only those that end first have their timers set.
    has_timer: bool,
    /// Its rate if no link held it back.
    own_rate: f64,
    /// Its rate if it were alone.
    top_rate: f64,
    rate: f64,
    /// The bytes left at `since`.
    left: f64,
    since: Time,
}

impl Flow {
    fn left_at(&self, now: Time) -> f64 {
        greater(self.left - self.rate * 1e-9 * (now.nanos() - self.since.nanos()) as f64, 0.0)
    }

    fn set_timer(&mut self, id: u32, timers: &mut Timers) {
        self.has_timer = true;
        timers.set(id, self.since + Time::from_seconds(self.left / self.rate));
    }
}

/// A flow goes by the number of its timer.
#[derive(Debug)]
pub struct Flows {
    flows: Vec<Flow>,
    links: Vec<Link>,
    agenda: Agenda,
}

impl Flows {
    /// No flow, on so many links.
    pub fn new(links: usize) -> Self {
        Self { flows: Vec::new(), links: vec![Link::default(); links], agenda: Agenda::default() }
    }

    /// The seconds that the slowest link of a path needs for one byte of each of its flows.
    pub fn crowding(&self, path: &Path) -> f64 {
        path.iter().map(|link| self.links[link.index as usize].flows.len() as f64 / link.capacity).fold(0.0, f64::max)
    }

    /// In no order.
    pub fn links_of(&self, flow: u32) -> &[u32] {
        &self.flows[flow as usize].links
    }

    /// What a flow has yet to carry.
    pub fn bytes_left(&self, id: u32, now: Time) -> f64 {
        self.flows[id as usize].left_at(now)
    }

    /// The bytes of the flows that have stopped on a link, in all and in the measuring window.
    pub fn carried(&self, link: usize) -> [f64; 2] {
        self.links[link].carried
    }

    /// Gives a link another capacity. Its flows go on from where they are.
    pub fn set_capacity(&mut self, link: u32, capacity: f64, now: Time, timers: &mut Timers) {
        let ids = self.links[link as usize].flows.clone();
        let rests: Vec<f64> = ids.iter().map(|&id| self.bytes_left(id, now)).collect();
        ids.iter().zip(&rests).for_each(|(&id, &left)| self.stop(id, left, 0.0, now));
        for (id, left) in ids.into_iter().zip(rests) {
            let Flow { own_rate, ref links, .. } = self.flows[id as usize];
            let capacity_of = |index: u32| if index == link { capacity } else { self.links[index as usize].capacity };
            let path = links.iter().map(|&index| Resource { index, capacity: capacity_of(index) }).collect();
            timers.clear(id);
            self.start(id, left, own_rate, &path, now, timers);
        }
    }

    /// The first of all timers. The changes of one instant are solved together, once no timer is left for it.
    #[inline]
    pub fn next_timer(&mut self, now: Time, timers: &mut Timers) -> Option<(Time, u32)> {
        if !self.agenda.is_empty() && timers.first().is_none_or(|(time, _)| time > now) {
            self.solve(now, timers);
        }
        timers.first()
    }

    /// Starts a flow. The time must not move on before [`Flows::next_timer`] says so.
    #[inline]
    pub fn start(&mut self, id: u32, bytes: f64, top_rate: f64, path: &Path, now: Time, timers: &mut Timers) {
        if self.flows.len() <= id as usize {
            self.flows.resize_with(id as usize + 1, Flow::default);
        }
        let (flow, links) = (&mut self.flows[id as usize], &mut self.links[..]);
        flow.own_rate = top_rate;
        let top_rate = path.iter().map(|link| link.capacity).fold(lesser(top_rate, FASTEST), lesser);
        // Any guess of its bottleneck would do, but a good one saves work.
        let (mut least, mut narrowest) = (top_rate, 0);
        flow.links.clear();
        for (hop, resource) in path.iter().enumerate() {
            let link = &mut links[resource.index as usize];
            link.join(id, resource.capacity);
            flow.links.push(resource.index);
            let offer = link.offer();
            (narrowest, least) = (select_unpredictable(offer < least, hop, narrowest), lesser(offer, least));
        }
        (flow.top_rate, flow.left, flow.since, flow.is_held) = (top_rate, bytes, now, least < top_rate);
        if flow.is_held {
            (flow.rate, flow.has_timer) = (0.0, false);
            flow.links.swap(0, narrowest);
            let link = &mut links[flow.links[0] as usize];
            link.hold(link.flows.len() - 1, 0.0);
            self.agenda.add(flow.links[0], link);
        } else {
            flow.rate = top_rate;
            flow.set_timer(id, timers);
            flow.links.iter().for_each(|&index| self.agenda.change_passing(index, links, top_rate, top_rate));
        }
    }

    /// Stops a flow that began with `bytes`, done or not. The caller clears its timer.
    #[inline]
    pub fn stop(&mut self, id: u32, bytes: f64, part_in_window: f64, now: Time) {
        let flow = &self.flows[id as usize];
        let carried = bytes - flow.left_at(now);
        for (hop, &index) in flow.links.iter().enumerate() {
            let link = &mut self.links[index as usize];
            link.carried = [link.carried[0] + carried, link.carried[1] + carried * part_in_window];
            link.leave(id, flow.rate, hop == 0 && flow.is_held);
            if link.held > 0 {
                self.agenda.add(index, link);
            }
        }
    }
}
