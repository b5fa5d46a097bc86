//! The queues against queueing theory and against one pool of GPUs.

use proptest::prelude::*;
use rand::RngExt;
use rand_distr::Exp1;

use crate::random::{cases, rng};
use crate::world::{World, calibration, seconds, starts};

/// The mean wait of M/M/c, in service times.
fn erlang_c_wait(servers: u32, load: f64) -> f64 {
    let offered = load * f64::from(servers);
    let blocking =
        (1..=servers).fold(1.0, |blocking, server| offered * blocking / (f64::from(server) + offered * blocking));
    blocking / (1.0 - load * (1.0 - blocking)) / (f64::from(servers) - offered)
}

#[test]
fn waits_are_those_of_m_m_c() {
    // Four CPUs, four local GPUs, and three GPUs that can only be reached remotely.
    let systems = [
        (vec![(2, 0), (2, 0)], 0, "gres", 4),
        (vec![(9, 1), (9, 3)], 1, "gres", 4),
        (vec![(9, 0), (0, 3)], 1, "rgpu-exclusive", 3),
    ];
    for (seed, (nodes, gpus, placement, servers)) in (0..).zip(systems) {
        let (mut rng, mut world, mut now) = (rng(seed), World::of(&nodes), 0.0);
        for _ in 0..200_000 {
            now += rng.sample::<f64, _>(Exp1) * 100.0 / (0.7 * f64::from(servers));
            world = world.job(now, 100.0 * rng.sample::<f64, _>(Exp1), (1, 1, gpus));
        }
        let waits = starts(&world.run("fifo", placement))
            .into_iter()
            .zip(&world.jobs)
            .map(|(start, job)| start - job.submit.seconds());
        let (mean, expected) = (waits.sum::<f64>() / world.jobs.len() as f64, 100.0 * erlang_c_wait(servers, 0.7));
        // At this length the standard error is about 2 %.
        assert!((mean / expected - 1.0).abs() < 0.06, "{placement}: {mean} against {expected}");
    }
}

#[test]
fn sjf_goes_by_walltime_and_lets_nobody_overtake() {
    // At 100 s the order is 3, 2, 1. Job 2 does not fit beside job 3, and job 1, which would, stays behind it.
    let world = World::of(&[(2, 0)])
        .job(0.0, 100.0, (1, 2, 0))
        .job(1.0, 1.0, (1, 1, 0))
        .with(|job| job.walltime = seconds(90.0));
    assert_eq!(
        starts(&world.job(2.0, 30.0, (1, 2, 0)).job(3.0, 20.0, (1, 1, 0)).run("sjf", "gres")),
        [0.0, 150.0, 120.0, 100.0]
    );
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn with_free_remoting_and_ample_cpus_the_gpus_are_one_pool(seed: u64) {
        let mut rng = rng(seed);
        let nodes: Vec<(u64, u32)> = (0..rng.random_range(1..12)).map(|node| (1000, rng.random_range(u32::from(node == 0)..9))).collect();
        let mut world = World::of(&nodes).app("host = '1 ms'; sync_calls = 10; kernel = '5 ms'");
        world.calibration = calibration("1 GB/s");
        // When each GPU of the pool comes free. A job takes those that do so first, and starts after the job before it.
        let mut free_at = vec![0u32; nodes.iter().map(|&(_, gpus)| gpus as usize).sum()];
        let (mut expected, mut submit, mut start) = (Vec::new(), 0, 0);
        for _ in 0..60 {
            submit += rng.random_range(0..20);
            let (runtime, gpus) = (rng.random_range(1..100), rng.random_range(1..=free_at.len()));
            world = world.job(submit.into(), runtime.into(), (1, 1, gpus as u32));
            free_at.sort_unstable();
            start = start.max(submit).max(free_at[gpus - 1]);
            free_at[..gpus].fill(start + runtime);
            expected.push(f64::from(start));
        }
        prop_assert_eq!(starts(&world.run("fifo", "rgpu-exclusive")), expected);
    }
}
