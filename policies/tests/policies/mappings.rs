//! The pool and its mappings.

use std::collections::BTreeMap;

use proptest::prelude::*;
use rgpusim_policies::Registry;
use rgpusim_sim::*;

use crate::kernels::short_world;
use crate::random::cases;
use crate::world::{World, app, ends, paths, runs, seconds};

const ONE_GPU: (u32, u64, u32) = (1, 1, 1);

fn pooled(nodes: &[(u64, u32)], mapping: &'static str) -> World {
    World { mapping, ..World::of(nodes).played(GpuQueue::Fifo) }
}

fn remote_kernels(outcome: &Outcome) -> Vec<u64> {
    runs(outcome).iter().map(|run| run.tally.kernels.remote).collect()
}

struct Scripted(fn(&Kernel<'_>, &Pool<'_>) -> Option<GpuId>);

impl Mapping for Scripted {
    fn map(&mut self, kernel: &Kernel<'_>, pool: &Pool<'_>, _: &mut Random) -> Option<GpuId> {
        self.0(kernel, pool)
    }
}

fn run_scripted(world: &World, script: fn(&Kernel<'_>, &Pool<'_>) -> Option<GpuId>) -> Result<Outcome, SimError> {
    let registry = Registry::builtin().with_mapping("scripted", move |_| Scripted(script));
    World { mapping: "scripted", ..world.clone() }.try_run(&registry, "fifo", "pool")
}

fn other_gpu(kernel: &Kernel<'_>, pool: &Pool<'_>) -> Option<GpuId> {
    pool.cluster().gpus().find(|&gpu| gpu != kernel.current)
}

#[test]
fn the_processes_of_a_node_take_its_gpus_in_turn_and_others_where_it_has_none() {
    let outcome =
        pooled(&[(1, 2), (1, 0)], "static").job(0.0, 1.0, (1, 1, 5)).job(0.0, 1.0, ONE_GPU).run("fifo", "pool");
    let gpus =
        |job: usize| runs(&outcome)[job].allocation.grants().iter().map(|grant| grant.gpu.index()).collect::<Vec<_>>();
    assert_eq!((gpus(0), gpus(1), paths(&outcome, 1)), (vec![0, 1, 0, 1, 0], vec![1], vec![(1, 0)]));
}

#[test]
fn only_stated_memory_limits_a_pool() {
    let three_jobs = |app: &str| {
        let world = pooled(&[(3, 1)], "static").app(&format!("host = '1 s'; {app}"));
        ends(&(0..3).fold(world, |world, _| world.job(0.0, 1.0, ONE_GPU)).run("fifo", "pool"))
    };
    assert_eq!(three_jobs("barrier = true"), [1.0, 1.0, 1.0]);
    assert_eq!(three_jobs("gpu_memory = '8 GiB'"), [1.0, 1.0, 2.0]);
    assert_eq!(three_jobs("state = '9 GiB'"), [1.0, 2.0, 3.0]);
}

#[test]
fn state_follows_every_kernel_but_the_first() {
    // Three kernels of 1 s, and two moves of 10 GB: at 5 GB/s between hosts, and at 10 GB/s within one.
    for (nodes, end) in [(&[(1, 1), (0, 1)][..], 7.0), (&[(1, 2)], 5.0)] {
        let world = pooled(nodes, "").app("kernel = '1 s'; state = '10 GB'").job(0.0, 3.0, ONE_GPU);
        let outcome = run_scripted(&world, other_gpu).unwrap();
        assert_eq!((ends(&outcome), runs(&outcome)[0].tally.moves), (vec![end], 2));
    }
}

#[test]
fn a_faulty_mapping_ends_the_run_and_is_named() {
    let world =
        pooled(&[(2, 2)], "").app("kernel = '1 s'; state = '9 GiB'").job(0.0, 3.0, ONE_GPU).job(0.0, 3.0, ONE_GPU);
    let overfull = run_scripted(&world, other_gpu).unwrap_err().to_string();
    assert!(
        overfull.contains("`scripted`") && overfull.contains("job `0` to a GPU that it does not fit"),
        "{overfull}"
    );
    assert!(run_scripted(&world, |_, _| None).unwrap_err().to_string().contains("leaves kernels waiting"));
}

#[test]
fn a_visitor_leaves_the_gpu_that_a_new_job_was_given() {
    // The scheduler puts the first two on n0, and leaves n1 to the third. The second has moved to n1. Its next
    // kernel, at 2 s, takes it home, and the third begins then.
    let world = pooled(&[(3, 1), (0, 1)], "")
        .app("kernel = '2 s'; gpu_memory = '8 GiB'")
        .job(0.0, 20.0, ONE_GPU)
        .job(0.0, 10.0, ONE_GPU);
    let world = world.app("host = '1 s'; gpu_memory = '12 GiB'").job(1.0, 1.0, ONE_GPU);
    let second_leaves = |kernel: &Kernel<'_>, pool: &Pool<'_>| match (kernel.job.index(), kernel.is_first) {
        (1, true) => other_gpu(kernel, pool),
        _ => Some(kernel.current),
    };
    assert_eq!(ends(&run_scripted(&world, second_leaves).unwrap()), [28.0, 18.0, 3.0]);
}

#[test]
fn a_reserved_gpu_is_held_through_both_copies() {
    // Each kernel is 1 s up, 1 s on the GPU and 1 s down. Unreserved, the uploads share PCIe and the rest overlaps.
    let two_jobs = |mapping| {
        let world = pooled(&[(2, 1)], mapping).app("h2d = '10 GB'; kernel = '1 s'; d2h = '10 GB'");
        ends(&world.job(0.0, 3.0, ONE_GPU).job(0.0, 3.0, ONE_GPU).run("fifo", "pool"))
    };
    assert_eq!(["global-reservation", "static"].map(two_jobs), [[3.0, 6.0], [4.0, 5.0]]);
}

#[test]
fn only_a_node_above_the_mean_offloads_and_just_its_part() {
    let world = |heavy: usize| {
        (0..heavy + 2)
            .fold(pooled(&[(heavy as u64, 1), (2, 1)], "static-offload"), |world, _| world.job(0.0, 0.1, ONE_GPU))
    };
    assert_eq!(remote_kernels(&world(4).run("fifo", "pool")), [0, 1, 0, 1, 0, 0]);
    assert_eq!(remote_kernels(&world(2).run("fifo", "pool")), [0; 4]);
}

/// Two kernels of 1 s from node 0, whose second may go to node 1 after an upload of this size.
fn greedy_pair(upload: &str) -> World {
    let world = pooled(&[(2, 1), (1, 1)], "adaptive-greedy").app(&format!("h2d = '{upload}'; kernel = '1 s'"));
    let cycle = world.apps[1].local_cycle(&world.calibration);
    world.job(0.0, cycle, ONE_GPU).job(0.0, cycle, ONE_GPU)
}

#[test]
fn greedy_goes_remote_where_the_network_costs_less_than_the_queue() {
    assert_eq!(
        ["4 GB", "6 GB"].map(|upload| remote_kernels(&greedy_pair(upload).run("fifo", "pool"))),
        [[0, 1], [0, 0]]
    );
}

#[test]
fn a_wrong_status_misleads_and_asking_costs_a_round_trip() {
    let mut world = greedy_pair("1 GB");
    world.settings.status.idle_seen_busy = 1.0;
    assert_eq!(remote_kernels(&world.run("fifo", "pool")), [0, 0]);

    let mut world = pooled(&[(1, 1)], "adaptive-greedy").job(0.0, 1.0, ONE_GPU);
    (world.settings.status.costs_round_trip, world.network.latency) = (true, "5 ms".parse().unwrap());
    assert_eq!(ends(&world.run("fifo", "pool")), [1.1]);
    assert_eq!(ends(&World { mapping: "static", ..world }.run("fifo", "pool")), [1.0]);
}

#[test]
fn the_status_of_other_nodes_is_that_of_the_last_refresh() {
    // A kernel runs on node 0 from 3 to 13 s. A process on node 1 asks at 4, 8, 12, 16 and 20 s, and goes there if it seems idle.
    let mut world = pooled(&[(1, 1), (1, 1)], "").app("host = '3 s'; kernel = '10 s'").job(0.0, 13.0, ONE_GPU);
    world = world.app("host = '4 s'").job(0.0, 20.0, ONE_GPU);
    let mut seen_idle = |refresh: f64| {
        world.settings.status.refresh = seconds(refresh);
        let follow = |kernel: &Kernel<'_>, pool: &Pool<'_>| {
            let first = pool.cluster().gpus().next().filter(|&gpu| pool.gpu(gpu).queued == 0);
            first.or(pool.cluster().gpus_in(kernel.client).next())
        };
        runs(&run_scripted(&world, follow).unwrap())[1].tally.moves
    };
    // Fresh: busy thrice, then one move. Every 7 s: idle, busy, busy, idle, idle. Every 100 s: always idle.
    assert_eq!([0.0, 7.0, 100.0].map(&mut seen_idle), [1, 2, 0]);
}

#[test]
fn random_draws_by_the_papers_weights_in_ms_and_kb() {
    // Both GPUs are always idle, and β = (50,000 kB / 100 ms)² × 2 nodes / (5,000 kB/ms) = 100.
    let world = pooled(&[(1, 1), (0, 1)], "adaptive-random").app("h2d = '50 MB'; kernel = '100 ms'");
    let remote = remote_kernels(&world.job(0.0, 0.105 * 20_200.0, ONE_GPU).run("fifo", "pool"))[0];
    // One in 101, with a standard deviation of 14.
    assert!((158..=242).contains(&remote), "{remote}");
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn every_pooled_job_ends_and_no_gpu_runs_two_kernels_at_once(seed: u64) {
        let mut world = short_world(seed).played(GpuQueue::Fifo);
        world.apps[0] = app("host = '10 ms'; kernel = '90 ms'; kernel_cv = 1; gpu_memory = '3 GiB'; state = '50 MB'; barrier = false");
        world.settings.recorded = Some(Time::ZERO..Time::MAX);
        for mapping in ["static", "static-offload", "global-reservation", "adaptive-greedy", "adaptive-random", "state-aware"] {
            for queue in ["fifo", "easy"] {
                let outcome = World { mapping, ..world.clone() }.run(queue, "pool");
                prop_assert!(outcome.fates.iter().all(|fate| matches!(fate, Fate::Completed(_) | Fate::Rejected(_))));
                let (mut free_from, mut busy) = (BTreeMap::new(), 0.0);
                for kernel in outcome.activities.iter().filter(|activity| activity.kind == ActivityKind::Kernel) {
                    prop_assert!(free_from.insert(kernel.track, kernel.span.end) <= Some(kernel.span.start));
                    busy += (kernel.span.end - kernel.span.start).seconds();
                }
                let Usage { gpu_kernels, holding: Holding { held: gpu_held, remote: gpu_remote, .. }, .. } = outcome.usage;
                prop_assert!((busy - gpu_kernels).abs() < 1e-6 && gpu_kernels.max(gpu_remote) <= gpu_held + 1e-6);
            }
        }
    }
}
