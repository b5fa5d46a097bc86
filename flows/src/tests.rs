use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

/// A top rate and links.
type Route = (f64, BTreeSet<usize>);

fn path<'a>(links: impl IntoIterator<Item = &'a usize>, capacities: &[f64]) -> Path {
    links.into_iter().map(|&index| Resource { index: index as u32, capacity: capacities[index] }).collect()
}

/// The definition: all rates rise together, and a flow stops rising at its top rate or when a link of its is full.
fn slow_rates(flows: &BTreeMap<u32, Route>, capacities: &[f64]) -> BTreeMap<u32, f64> {
    let (mut rates, mut spare, mut level) = (BTreeMap::new(), capacities.to_vec(), 0.0);
    let mut rising: Vec<(&u32, &Route)> = flows.iter().collect();
    while !rising.is_empty() {
        let mut users = vec![0.0; capacities.len()];
        rising.iter().flat_map(|(_, route)| &route.1).for_each(|&link| users[link] += 1.0);
        let room = |(top_rate, links): &Route| {
            links.iter().map(|&link| spare[link] / users[link]).fold(top_rate - level, f64::min)
        };
        let rise = rising.iter().map(|(_, route)| room(route)).fold(f64::INFINITY, f64::min);
        rates
            .extend(rising.extract_if(.., |(_, route)| room(route) <= rise + 1e-13).map(|(&id, _)| (id, level + rise)));
        spare.iter_mut().zip(users).for_each(|(spare, users)| *spare -= rise * users);
        level += rise;
    }
    rates
}

/// Plays random flows on a fat-tree with ports of rate 1, so many at once, and follows them with the slow solver.
fn follow_a_fat_tree(seed: u64, leaves: usize, per_leaf: usize, uplink: f64, at_once: u32, ends: u32) {
    let (mut rng, hosts) = (ChaCha8Rng::seed_from_u64(seed), leaves * per_leaf);
    let capacities = [vec![1.0; 2 * hosts], vec![uplink; 2 * leaves]].concat();
    let (mut fast, mut timers, mut now) = (Flows::new(capacities.len()), Timers::default(), Time::ZERO);
    let (mut routes, mut left) = (BTreeMap::new(), vec![0.0; at_once as usize]);
    let mut idle: Vec<u32> = (0..at_once).collect();
    for _ in 0..ends {
        for id in idle.drain(..) {
            let [from, to] = [(); 2].map(|()| rng.random_range(0..hosts as u32) as usize);
            let mut links = BTreeSet::from([2 * from, 2 * to + 1]);
            if from / per_leaf != to / per_leaf {
                links.extend([2 * (hosts + from / per_leaf), 2 * (hosts + to / per_leaf) + 1]);
            }
            // Few sizes and top rates, so that there are ties.
            let (bytes, top_rate) =
                (f64::from(rng.random_range(1..9)), [0.125, 0.3, 9.0, 9.0][rng.random_range(0..4u32) as usize]);
            fast.start(id, bytes, top_rate, &path(&links, &capacities), now, &mut timers);
            routes.insert(id, (top_rate, links));
            left[id as usize] = bytes;
        }
        let rates: Vec<f64> = slow_rates(&routes, &capacities).into_values().collect();
        let (end, first) = fast.next_timer(now, &mut timers).unwrap();
        let seconds = (end - now).seconds();
        for (id, rate) in rates.into_iter().enumerate() {
            assert!(end == now || (fast.flows[id].rate / rate - 1.0).abs() < 1e-8, "flow {id} with seed {seed}");
            left[id] -= rate * seconds;
            assert!(left[id] > -1e-7, "flow {id} is overdue with seed {seed}");
        }
        assert!(left[first as usize] < 1e-7, "flow {first} ends early with seed {seed}");
        // Now and then another flow is stopped too, as when its job is killed.
        let killed = Some(rng.random_range(0..4 * at_once)).filter(|&id| id < at_once && id != first);
        now = end;
        for id in killed.into_iter().chain([first]) {
            timers.clear(id);
            fast.stop(id, 0.0, 1.0, now);
            idle.push(id);
        }
    }
}

#[test]
fn small_fat_trees_have_the_slow_solvers_rates_and_ends() {
    for seed in 0..60 {
        let size = seed as usize;
        follow_a_fat_tree(seed, 1 + size % 4, 2 + size % 5, [0.5, 1.0, 2.0][size % 3], 4 + seed as u32, 150);
    }
}

#[test]
fn so_do_large_congested_ones() {
    follow_a_fat_tree(1, 32, 32, 8.0, 1024, 150);
    follow_a_fat_tree(2, 12, 18, 4.5, 500, 300);
}

#[test]
fn flows_that_end_together_need_no_solve_between() {
    // Three flows of 2 bytes on a link of 1 byte a second all end at 6 s.
    let (mut flows, mut timers, end) = (Flows::new(1), Timers::default(), Time::from_seconds(6.0));
    (0..3).for_each(|id| flows.start(id, 2.0, 9.0, &path(&[0], &[1.0]), Time::ZERO, &mut timers));
    flows.solve(Time::ZERO, &mut timers);
    for id in 0..3 {
        assert_eq!(timers.first(), Some((end, id)));
        timers.clear(id);
    }
}

#[test]
fn a_change_moves_only_the_flows_that_it_reaches() {
    // Flows 0 and 1 have a narrow link each, and meet on one that is wide enough for all. Flow 2 joins flow 0.
    let (capacities, mut flows, mut timers) = ([1.0, 1.0, 10.0], Flows::new(3), Timers::default());
    flows.start(0, 10.0, 9.0, &path(&[0, 2], &capacities), Time::ZERO, &mut timers);
    flows.start(1, 10.0, 9.0, &path(&[1, 2], &capacities), Time::ZERO, &mut timers);
    let now = Time::from_seconds(4.0);
    flows.start(2, 1.0, 9.0, &path(&[0, 2], &capacities), now, &mut timers);
    assert_eq!(flows.next_timer(now, &mut timers), Some((Time::from_seconds(4.0 + 1.0 / 0.5), 2)));
    assert_eq!([0, 1].map(|id| (flows.flows[id].rate, flows.flows[id].since)), [(0.5, now), (1.0, Time::ZERO)]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_rate_is_the_slow_solvers(
        capacities in prop::collection::vec((1..12).prop_map(f64::from), 10),
        changes in prop::collection::vec(
            (0..16u32, (1..9).prop_map(f64::from), prop::collection::btree_set(0..10usize, 0..=LONGEST_PATH), any::<bool>()),
            1..80,
        ),
    ) {
        let (mut fast, mut timers, mut running) = (Flows::new(capacities.len()), Timers::default(), BTreeMap::new());
        for (id, top_rate, links, is_solved) in changes {
            if running.remove(&id).is_some() {
                fast.stop(id, 1e6, 1.0, Time::ZERO);
            } else {
                fast.start(id, 1e6, top_rate, &path(&links, &capacities), Time::ZERO, &mut timers);
                running.insert(id, (top_rate, links));
            }
            if is_solved {
                fast.solve(Time::ZERO, &mut timers);
                for (id, rate) in slow_rates(&running, &capacities) {
                    prop_assert!((fast.flows[id as usize].rate - rate).abs() < 1e-9, "flow {id} of {running:?}");
                }
            }
        }
    }
}
