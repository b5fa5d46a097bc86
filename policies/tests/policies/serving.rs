//! Serving a remote GPU takes CPUs of its host.

use proptest::prelude::*;
use rand::RngExt;
use rgpusim_sim::*;

use crate::random::{cases, rng, site_world};
use crate::world::{PLACEMENTS, World, cpus, paths, starts};

const QUEUES: [&str; 6] = ["fifo", "easy", "sjf", "conservative", "greedy", "slurm-backfill"];
const REMOTING: [&str; 3] = ["rgpu-exclusive", "rgpu-shared", "rgpu-adaptive"];

/// By trying every choice of nodes, in every order: whether those and the lenders give `gpus` GPUs.
fn fits(nodes: &[(u64, u32)], (count, each, gpus): (u32, u64, u32), serving: u64, chosen: &[usize]) -> bool {
    if chosen.len() < count as usize {
        let mut open = (0..nodes.len()).filter(|node| !chosen.contains(node) && nodes[*node].0 >= each);
        return open.any(|node| fits(nodes, (count, each, gpus), serving, &[chosen, &[node]].concat()));
    }
    let supply = nodes.iter().enumerate().map(|(node, &(free, stock))| {
        let place = chosen.iter().position(|&client| client == node);
        let local = place.map_or(0, |place| stock.min(gpus / count + u32::from((place as u32) < gpus % count)));
        local + (stock - local).min(((free - place.map_or(0, |_| each)) / serving) as u32)
    });
    supply.sum::<u32>() >= gpus
}

#[test]
fn a_job_borrows_from_a_host_that_has_the_cpus() {
    let mut world = World::of(&[(8, 0), (1, 2), (2, 2)]).job(0.0, 10.0, (1, 8, 1));
    world.spec.set_serving_cpus(cpus(2));
    for placement in REMOTING {
        assert_eq!(paths(&world.run("fifo", placement), 0), [(0, 2)]);
    }
}

#[test]
fn backfill_leaves_a_reserved_job_its_lenders_cpus() {
    // The second job needs n0's CPUs and one of n1's at 100 s. The third would keep both of those until 1000 s.
    let jobs = [(100.0, (1, 8, 0)), (100.0, (1, 8, 1)), (1000.0, (1, 2, 0))];
    let mut world = World::of(&[(8, 0), (2, 1)]);
    world = jobs.into_iter().fold(world, |world, (runtime, shape)| world.job(0.0, runtime, shape));
    world.spec.set_serving_cpus(cpus(1));
    for queue in ["easy", "conservative", "slurm-backfill"] {
        assert_eq!(starts(&world.run(queue, "rgpu-exclusive")), [0.0, 100.0, 200.0], "{queue}");
    }
}

proptest! {
    #![proptest_config(cases(150))]

    /// So freeing more never turns a job away, as queues require.
    #[test]
    fn a_job_fits_exactly_when_some_choice_of_nodes_serves_it(seed: u64) {
        let mut rng = rng(seed);
        let nodes: Vec<(u64, u32)> = (0..5).map(|_| (rng.random_range(0..7), rng.random_range(0..6))).collect();
        let shapes: Vec<_> = (0..30).map(|_| (rng.random_range(1..4), rng.random_range(0..5), rng.random_range(1..12))).collect();
        let mut world = World::of(&nodes).app("kernel = '100 ms'; gpu_memory = '4 GiB'");
        world = shapes.iter().fold(world, |world, &shape| world.job(0.0, 1.0, shape));
        let serving = rng.random_range(1..4);
        world.spec.set_serving_cpus(cpus(serving));
        world.select = ["first-fit", "best-fit", "least-slack"][rng.random_range(0..3)];
        for placement in REMOTING {
            for (&shape, fate) in shapes.iter().zip(world.run("fifo", placement).fates) {
                prop_assert_eq!(fate.execution().is_some(), fits(&nodes, shape, serving, &[]), "{:?} on {:?}", shape, &nodes);
            }
        }
    }
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn under_every_queue_and_placement_no_node_gives_more_cpus_than_it_has(seed: u64) {
        let mut world = site_world(seed);
        world.spec.set_serving_cpus(Cpus::from_milli(1500));
        let cluster = world.cluster();
        for (queue, placement) in QUEUES.into_iter().flat_map(|queue| PLACEMENTS.map(|placement| (queue, placement))) {
            let outcome = world.run(queue, placement);
            let jobs = || world.jobs.iter().zip(&outcome.fates).filter_map(|(job, fate)| Some((job, fate.execution()?)));
            for now in jobs().map(|(_, run)| run.start) {
                let mut used = vec![0; cluster.nodes().len()];
                for (job, run) in jobs().filter(|(_, run)| (run.start..run.end).contains(&now)) {
                    run.allocation.nodes().iter().for_each(|node| used[node.index()] += job.shape.cpus.milli());
                    let loans = run.allocation.grants().iter().filter(|grant| grant.is_remote());
                    loans.for_each(|grant| used[grant.host.index()] += 1500);
                }
                prop_assert!(cluster.nodes().all(|node| used[node.index()] <= cluster.cpus(node).milli()));
            }
        }
    }
}
