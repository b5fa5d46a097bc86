//! `easy` against the textbook algorithm, written slowly and obviously for identical nodes.

use proptest::prelude::*;
use rand::RngExt;

use crate::random::{cases, rng};
use crate::world::{World, seconds, starts};

#[derive(Debug, Clone, Copy)]
struct Rigid {
    submit: u64,
    runtime: u64,
    walltime: u64,
    nodes: u64,
}

/// Steps through every second. The jobs are in the order of arrival.
fn textbook_easy(jobs: &[Rigid], nodes: u64) -> Vec<f64> {
    let mut starts: Vec<Option<u64>> = vec![None; jobs.len()];
    for now in 0.. {
        let is_event = jobs
            .iter()
            .zip(&starts)
            .any(|(job, start)| job.submit == now || start.is_some_and(|start| start + job.runtime == now));
        let waiting: Vec<usize> =
            (0..jobs.len()).filter(|&index| starts[index].is_none() && jobs[index].submit <= now).collect();
        let mut reservation = None;
        for index in waiting.into_iter().filter(|_| is_event) {
            let job = jobs[index];
            let running = jobs
                .iter()
                .zip(&starts)
                .filter_map(|(job, &start)| Some((job, start?)))
                .filter(|(job, start)| start + job.runtime > now);
            let expected: Vec<(u64, u64)> =
                running.map(|(job, start)| ((start + job.walltime).max(now + 1), job.nodes)).collect();
            let free_at =
                |time| nodes - expected.iter().filter(|&&(end, _)| end > time).map(|&(_, nodes)| nodes).sum::<u64>();
            match reservation {
                None if job.nodes <= free_at(now) => starts[index] = Some(now),
                None => {
                    reservation = (now..).find(|&time| free_at(time) >= job.nodes).map(|shadow| (shadow, job.nodes))
                }
                Some((shadow, reserved)) => {
                    if job.nodes <= free_at(now)
                        && (now + job.walltime <= shadow || job.nodes + reserved <= free_at(shadow))
                    {
                        starts[index] = Some(now);
                    }
                }
            }
        }
        if starts.iter().all(Option::is_some) {
            break;
        }
    }
    starts.into_iter().map(|start| start.unwrap() as f64).collect()
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn easy_starts_every_job_when_the_textbook_does(seed: u64) {
        let mut rng = rng(seed);
        let nodes = rng.random_range(2..80);
        let mut submit = 0;
        let jobs: Vec<Rigid> = (0..80)
            .map(|_| {
                submit += rng.random_range(0..6);
                let runtime = rng.random_range(1..40);
                let walltime = [runtime, runtime * 3, rng.random_range(1..60)][rng.random_range(0..3)];
                let most = [2, nodes / 2, nodes][rng.random_range(0..3)];
                Rigid { submit, runtime, walltime, nodes: rng.random_range(1..=most) }
            })
            .collect();
        let expected = textbook_easy(&jobs, nodes);
        // A job takes whole nodes through their CPUs, or through their GPUs.
        for (node, gpus, placement, select) in [((1, 0), 0, "gres", "first-fit"), ((99, 1), 1, "gres", "best-fit"), ((99, 1), 1, "rgpu-adaptive", "first-fit")] {
            let mut world = jobs.iter().fold(World::of(&vec![node; nodes as usize]), |world, job| {
                let shape = (job.nodes as u32, 1, gpus * job.nodes as u32);
                world.job(job.submit as f64, job.runtime as f64, shape).with(|spec| spec.walltime = seconds(job.walltime as f64))
            });
            world.select = select;
            prop_assert_eq!(starts(&world.run("easy", placement)), expected.clone());
        }
        // Or it takes GPUs from a pool, beside CPUs that never run out and make its request one of a family.
        let pool = jobs.iter().fold(World::of(&[(9999, 1), (0, nodes as u32 - 1)]), |world, job| {
            let shape = (1, rng.random_range(1..9), job.nodes as u32);
            world.job(job.submit as f64, job.runtime as f64, shape).with(|spec| spec.walltime = seconds(job.walltime as f64))
        });
        prop_assert_eq!(starts(&pool.run("easy", "rgpu-exclusive")), expected);
    }
}

#[test]
fn a_long_job_steps_around_the_reserved_node() {
    // Job 1 needs all of node 0 at 100 s. First fit would put job 2 there, but node 1 does as well.
    let world =
        World::of(&[(4, 0), (2, 0)]).job(0.0, 100.0, (1, 2, 0)).job(1.0, 10.0, (1, 4, 0)).job(2.0, 500.0, (1, 2, 0));
    assert_eq!(starts(&world.run("easy", "gres")), [0.0, 100.0, 2.0]);
}

#[test]
fn backfill_counts_the_stretch_of_a_remote_gpu() {
    // Job 2 would end at 62 s on a local GPU. Its only one is remote, where it takes 120 s and would delay job 1.
    let world = World::of(&[(2, 0), (0, 1)]).job(0.0, 100.0, (1, 1, 0)).job(1.0, 10.0, (1, 2, 0)).app("h2d = '1 GB'");
    assert_eq!(starts(&world.clone().job(2.0, 60.0, (1, 1, 1)).run("easy", "rgpu-exclusive")), [0.0, 100.0, 110.0]);
    assert_eq!(starts(&world.job(2.0, 40.0, (1, 1, 1)).run("easy", "rgpu-exclusive")), [0.0, 100.0, 2.0]);
}
