//! Transfers that share links max-min fairly.
//!
//! A link *binds* if its flows could fill it. Only such a link ties flows together, so a change is solved for the
//! flows that it reaches through binding links, and no others.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use arrayvec::ArrayVec;

use crate::Time;
use crate::cost::{LONGEST_PATH, Path};

/// Sums of rates are not exact, and a link that is just full holds nothing back.
const SLACK: f64 = 1.0 + 1e-9;

#[derive(Debug, Default)]
struct Flow {
    links: ArrayVec<u32, LONGEST_PATH>,
    /// During a solve: those of them that bind.
    ties: ArrayVec<u32, LONGEST_PATH>,
    /// Its rate if it were alone.
    top_rate: f64,
    /// Zero until it is first solved.
    rate: f64,
    /// The bytes left at `since`.
    left: f64,
    since: Time,
    is_unsolved: bool,
}

impl Flow {
    fn left_at(&self, now: Time) -> f64 {
        (self.left - self.rate * (now - self.since).seconds()).max(0.0)
    }
}

#[derive(Debug, Clone, Default)]
struct Link {
    capacity: f64,
    /// The sum of its flows' top rates.
    demand: f64,
    flows: Vec<u32>,
    /// The bytes of those that have stopped.
    carried: f64,
    /// During a solve: the capacity that solved flows leave, and how many flows are to share it.
    spare: f64,
    unsolved: u32,
}

impl Link {
    fn binds(&self) -> bool {
        self.demand > self.capacity * SLACK
    }

    fn share(&self) -> f64 {
        self.spare / f64::from(self.unsolved)
    }
}

/// A rate above what sets it, which is a link or, from [`TOP_RATE`] up, a flow. The bits of positive numbers sort as
/// the numbers do.
type Limit = Reverse<u128>;
const TOP_RATE: u64 = 1 << 32;

fn limit(rate: f64, cause: u64) -> Limit {
    Reverse(u128::from(rate.to_bits()) << 64 | u128::from(cause))
}

/// Flows go by the numbers that the caller gives them.
#[derive(Debug)]
pub(super) struct Flows {
    flows: Vec<Flow>,
    links: Vec<Link>,
    /// The flows that a change has touched.
    touched: Vec<u32>,
    /// Working space.
    limits: BinaryHeap<Limit>,
}

impl Flows {
    pub(super) fn new(links: usize) -> Self {
        Self { flows: Vec::new(), links: vec![Link::default(); links], touched: Vec::new(), limits: BinaryHeap::new() }
    }

    /// The seconds that the slowest link of a path needs for one byte of each of its flows.
    pub(super) fn crowding(&self, path: &Path) -> f64 {
        path.iter().map(|link| self.links[link.index as usize].flows.len() as f64 / link.capacity).fold(0.0, f64::max)
    }

    pub(super) fn links_of(&self, flow: u32) -> &[u32] {
        &self.flows[flow as usize].links
    }

    pub(super) fn bytes_left(&self, id: u32, now: Time) -> f64 {
        self.flows[id as usize].left_at(now)
    }

    /// Starts a flow. It has no rate before the next [`Flows::solve`], which must be at the same time.
    pub(super) fn start(&mut self, id: u32, bytes: f64, top_rate: f64, path: &Path, now: Time) {
        if self.flows.len() <= id as usize {
            self.flows.resize_with(id as usize + 1, Flow::default);
        }
        let flow = &mut self.flows[id as usize];
        flow.top_rate = path.iter().map(|link| link.capacity).fold(top_rate, f64::min);
        (flow.rate, flow.left, flow.since) = (0.0, bytes, now);
        for resource in path {
            let link = &mut self.links[resource.index as usize];
            (link.capacity, link.demand) = (resource.capacity, link.demand + flow.top_rate);
            link.flows.push(id);
            flow.links.push(resource.index);
        }
        touch(&mut self.flows, &mut self.touched, id);
    }

    /// Books what a flow that began with `bytes` has carried, before it stops.
    pub(super) fn book(&mut self, id: u32, bytes: f64, now: Time) {
        let flow = &self.flows[id as usize];
        let carried = bytes - flow.left_at(now);
        flow.links.iter().for_each(|&index| self.links[index as usize].carried += carried);
    }

    /// The seconds for which what a link has carried would fill it.
    pub(super) fn busy(&self, link: usize) -> f64 {
        let Link { carried, capacity, .. } = self.links[link];
        if carried > 0.0 { carried / capacity } else { 0.0 }
    }

    pub(super) fn stop(&mut self, id: u32) {
        let flow = &mut self.flows[id as usize];
        let top_rate = std::mem::take(&mut flow.top_rate);
        for index in flow.links.take() {
            let link = &mut self.links[index as usize];
            if let Some(place) = link.flows.iter().position(|&flow| flow == id) {
                link.flows.swap_remove(place);
            }
            if link.binds() {
                link.flows.iter().for_each(|&other| touch(&mut self.flows, &mut self.touched, other));
            }
            link.demand = if link.flows.is_empty() { 0.0 } else { link.demand - top_rate };
        }
    }

    /// Gives the touched flows their rates, and tells `ends` of each flow whose end has moved.
    pub(super) fn solve(&mut self, now: Time, mut ends: impl FnMut(u32, Time)) {
        let Self { flows, links, touched, limits } = self;
        if touched.is_empty() {
            return;
        }
        let mut assign = |id: u32, flow: &mut Flow, rate: f64| {
            flow.is_unsolved = false;
            if rate != flow.rate {
                flow.left = flow.left_at(now);
                (flow.rate, flow.since) = (rate, now);
                ends(id, now + Time::from_seconds(flow.left / rate));
            }
        };
        let mut unsolved = 0;
        while let Some(id) = touched.pop() {
            let (mut narrowest, mut ties) = (f64::INFINITY, ArrayVec::new());
            for hop in 0..flows[id as usize].links.len() {
                let index = flows[id as usize].links[hop];
                let link = &mut links[index as usize];
                if !link.binds() {
                    continue;
                }
                narrowest = narrowest.min(link.capacity);
                ties.push(index);
                if link.unsolved == 0 {
                    (link.spare, link.unsolved) = (link.capacity, link.flows.len() as u32);
                    limits.push(limit(link.share(), index.into()));
                    link.flows.iter().for_each(|&other| touch(flows, touched, other));
                }
            }
            let flow = &mut flows[id as usize];
            flow.ties = ties;
            match flow.top_rate {
                // It stopped after it was touched.
                0.0 => flow.is_unsolved = false,
                top_rate if narrowest.is_finite() => {
                    // Otherwise that link limits it first.
                    if top_rate < narrowest {
                        limits.push(limit(top_rate, TOP_RATE + u64::from(id)));
                    }
                    unsolved += 1;
                }
                top_rate => assign(id, flow, top_rate),
            }
        }

        // Progressive filling. A link's share only grows as flows are solved, so a stale entry is a lower bound.
        let mut fix = |id: u32, rate: f64, links: &mut [Link]| {
            let flow = &mut flows[id as usize];
            if !flow.is_unsolved {
                return 0;
            }
            for &index in &flow.ties {
                let link = &mut links[index as usize];
                (link.spare, link.unsolved) = (link.spare - rate, link.unsolved - 1);
            }
            assign(id, flow, rate);
            1
        };
        while unsolved > 0
            && let Some(Reverse(least)) = limits.pop()
        {
            let (level, cause) = (f64::from_bits((least >> 64) as u64), least as u64);
            match links.get(cause as usize).filter(|_| cause < TOP_RATE) {
                None => unsolved -= fix(cause as u32, level, links),
                Some(link) if link.unsolved == 0 => {}
                Some(link) if link.share() > level => limits.push(limit(link.share(), cause)),
                Some(link) => {
                    for place in 0..link.flows.len() {
                        unsolved -= fix(links[cause as usize].flows[place], level, links);
                    }
                }
            }
        }
        limits.clear();
    }
}

fn touch(flows: &mut [Flow], touched: &mut Vec<u32>, id: u32) {
    if !std::mem::replace(&mut flows[id as usize].is_unsolved, true) {
        touched.push(id);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::cost::Resource;

    fn path(links: impl IntoIterator<Item = usize>, capacities: &[f64]) -> Path {
        links.into_iter().map(|index| Resource { index: index as u32, capacity: capacities[index] }).collect()
    }

    /// The definition: all rates rise together, and a flow stops rising at its top rate or when a link of its is full.
    fn slow_rates(flows: &BTreeMap<u32, (f64, BTreeSet<usize>)>, capacities: &[f64]) -> BTreeMap<u32, f64> {
        let mut rates: BTreeMap<u32, f64> = flows.keys().map(|&id| (id, 0.0)).collect();
        let mut rising: BTreeSet<u32> = flows.keys().copied().collect();
        while !rising.is_empty() {
            let room = |id: &u32| {
                let on_link = |&link: &usize| {
                    let users = || flows.iter().filter(|(_, flow)| flow.1.contains(&link)).map(|(id, _)| id);
                    (capacities[link] - users().map(|id| rates[id]).sum::<f64>())
                        / users().filter(|id| rising.contains(id)).count() as f64
                };
                flows[id].1.iter().map(on_link).fold(flows[id].0 - rates[id], f64::min)
            };
            let rooms: Vec<(u32, f64)> = rising.iter().map(|id| (*id, room(id))).collect();
            let rise = rooms.iter().map(|room| room.1).fold(f64::INFINITY, f64::min);
            for (id, room) in rooms {
                *rates.get_mut(&id).unwrap() += rise;
                if room <= rise + 1e-12 {
                    rising.remove(&id);
                }
            }
        }
        rates
    }

    #[test]
    fn a_change_moves_only_the_flows_that_it_reaches() {
        // Flows 0 and 1 have a narrow link each, and meet on one that is wide enough for all. Flow 2 joins flow 0.
        let (capacities, mut flows, mut ends) = ([1.0, 1.0, 10.0], Flows::new(3), Vec::new());
        flows.start(0, 10.0, 9.0, &path([0, 2], &capacities), Time::ZERO);
        flows.start(1, 10.0, 9.0, &path([1, 2], &capacities), Time::ZERO);
        flows.solve(Time::ZERO, |_, _| {});
        // Were flow 1 solved again, it would get its rate back and be reported.
        flows.flows[1].rate = 0.123;
        let now = Time::from_seconds(4.0);
        flows.start(2, 1.0, 9.0, &path([0, 2], &capacities), now);
        flows.solve(now, |flow, end| ends.push((flow, end.seconds())));
        assert_eq!(ends, [(0, 4.0 + 6.0 / 0.5), (2, 4.0 + 1.0 / 0.5)]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn every_rate_is_the_slow_solvers(
            capacities in prop::collection::vec((1..12).prop_map(f64::from), 10),
            changes in prop::collection::vec(
                (0..16u32, (1..9).prop_map(f64::from), prop::collection::btree_set(0..10usize, 0..4), any::<bool>()),
                1..80,
            ),
        ) {
            let (mut fast, mut running) = (Flows::new(capacities.len()), BTreeMap::new());
            for (id, top_rate, links, is_solved) in changes {
                if running.remove(&id).is_some() {
                    fast.stop(id);
                } else {
                    fast.start(id, 1e6, top_rate, &path(links.iter().copied(), &capacities), Time::ZERO);
                    running.insert(id, (top_rate, links));
                }
                if is_solved {
                    fast.solve(Time::ZERO, |_, _| {});
                    for (id, rate) in slow_rates(&running, &capacities) {
                        prop_assert!((fast.flows[id as usize].rate - rate).abs() < 1e-9, "flow {id} of {running:?}");
                    }
                }
            }
        }
    }
}
