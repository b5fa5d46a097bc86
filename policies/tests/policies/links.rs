//! The bytes that ports and uplinks carry, at both fidelities.

use proptest::prelude::*;
use rgpusim_sim::*;

use crate::kernels::short_world;
use crate::random::cases;
use crate::world::{World, seconds};

const FIDELITIES: [Fidelity; 2] = [Fidelity::Job, Fidelity::Kernel];

/// To the megabyte: out of and into each port, and then each uplink.
fn gigabytes(mut world: World, fidelity: Fidelity, placement: &str) -> Vec<f64> {
    world.settings.fidelity = fidelity;
    world.run("fifo", placement).links.iter().map(|link| (link.bytes / 1e6).round() / 1e3).collect()
}

#[test]
fn each_cycle_crosses_two_ports_and_two_uplinks_however_crowded() {
    // A local cycle is 0.2 + 0.1 + 0.7 s, so two jobs of 100 s send 400 GB and fetch 200 GB.
    let world = World::of(&[(2, 0), (0, 2)]).fat_tree(1).app("h2d = '2 GB'; d2h = '1 GB'; kernel = '700 ms'");
    let world = world.job(0.0, 100.0, (1, 1, 1)).job(30.0, 100.0, (1, 1, 1));
    for fidelity in FIDELITIES {
        assert_eq!(gigabytes(world.clone(), fidelity, "rgpu-exclusive"), [400.0, 200.0, 200.0, 400.0].repeat(2));
    }
}

#[test]
fn local_gpus_use_the_network_only_to_exchange_between_nodes() {
    // Each of two GPUs sends 2 (2 - 1) / 2 of 1 GB a cycle, in 0.2 s. With the copy and the kernel, a cycle is 1 s.
    let world = World::of(&[(1, 1), (1, 1)]).app("h2d = '1 GB'; kernel = '700 ms'; exchange = '1 GB'");
    for fidelity in FIDELITIES {
        assert_eq!(gigabytes(world.clone().job(0.0, 50.0, (1, 1, 1)), fidelity, "gres"), [0.0; 4]);
        assert_eq!(gigabytes(world.clone().job(0.0, 50.0, (2, 1, 2)), fidelity, "gres"), [50.0; 4]);
    }
}

#[test]
fn a_transfer_that_the_horizon_cuts_counts_by_its_part() {
    // The port is full for all of 7 s, at 5 GB/s.
    let mut world = World::of(&[(1, 0), (0, 1)]).app("h2d = '100 GB'").job(0.0, 100.0, (1, 1, 1));
    world.settings.horizon = Some(seconds(7.0));
    for fidelity in FIDELITIES {
        assert_eq!(gigabytes(world.clone(), fidelity, "rgpu-exclusive"), [35.0, 0.0, 0.0, 35.0]);
    }
}

#[test]
fn a_migration_carries_the_memory_back() {
    // The borrower fills the port until the local GPU is free at 10 s; played, it ends the upload that begins then.
    let mut world = World::of(&[(3, 1), (0, 1)]).job(0.0, 10.0, (1, 1, 1));
    world = World { migrate: true, ..world.app("h2d = '5 GB'; gpu_memory = '10 GB'").job(0.0, 100.0, (1, 1, 1)) };
    for (fidelity, sent) in [(Fidelity::Job, 50.0), (Fidelity::Kernel, 55.0)] {
        assert_eq!(gigabytes(world.clone(), fidelity, "rgpu-exclusive"), [sent, 10.0, 10.0, sent]);
    }
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn what_is_sent_arrives_and_no_link_carries_more_than_it_can(seed: u64) {
        for fidelity in FIDELITIES {
            let mut world = short_world(seed);
            world.settings.fidelity = fidelity;
            let outcome = world.run("fifo", "rgpu-shared");
            let total = |way: usize| outcome.links.iter().skip(way).step_by(2).map(|link| link.bytes).sum::<f64>();
            prop_assert!((total(0) - total(1)).abs() <= 1e-9 * total(0));
            let span = (outcome.span.end - outcome.span.start).seconds();
            prop_assert!(outcome.links.iter().all(|link| link.bytes <= link.capacity * span * (1.0 + 1e-6)));
        }
    }
}
