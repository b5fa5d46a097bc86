//! `conservative` against the textbook algorithm on counts, and its promises under every placement.

use proptest::prelude::*;
use rand::RngExt;
use rgpusim_sim::{Fate, Time};

use crate::random::{cases, rng, uneven_world};
use crate::world::{PLACEMENTS, World, runs, seconds, starts};

#[derive(Debug, Clone, Copy)]
struct Rigid {
    submit: usize,
    runtime: usize,
    walltime: usize,
    size: u32,
}

/// Keeps the units in use in every second. The jobs are in the order of arrival, and none outruns its walltime.
fn textbook(jobs: &[Rigid], capacity: u32) -> Vec<f64> {
    let mut used = vec![0; jobs.iter().map(|job| job.submit + job.walltime).sum()];
    let mut starts: Vec<usize> = Vec::new();
    let reserve = |used: &mut [u32], job: Rigid, now: usize| {
        let fits = |&start: &usize| used[start..start + job.walltime].iter().all(|used| used + job.size <= capacity);
        let start = (now..).find(fits).unwrap();
        used[start..start + job.walltime].iter_mut().for_each(|used| *used += job.size);
        start
    };
    for now in 0..used.len() {
        let mut has_gap = false;
        for (job, &start) in jobs.iter().zip(&starts).filter(|&(job, start)| start + job.runtime == now) {
            used[now..start + job.walltime].iter_mut().for_each(|used| *used -= job.size);
            has_gap |= job.runtime < job.walltime;
        }
        for (&job, start) in jobs.iter().zip(&mut starts).filter(|(_, start)| has_gap && **start >= now) {
            used[*start..*start + job.walltime].iter_mut().for_each(|used| *used -= job.size);
            *start = reserve(&mut used, job, now);
        }
        starts.extend(jobs.iter().filter(|job| job.submit == now).map(|&job| reserve(&mut used, job, now)));
    }
    starts.into_iter().map(|start| start as f64).collect()
}

/// Jobs that take the time that is predicted, or less.
fn honest_world(seed: u64, padding: f64) -> World {
    let mut world = uneven_world(seed);
    world.jobs.retain(|job| job.runtime > Time::ZERO);
    world.jobs.sort_by_key(|job| job.submit);
    world.jobs.iter_mut().for_each(|job| (job.walltime, job.app) = (job.runtime.scaled(padding), Some(0)));
    // The selections with a score look at later arrivals.
    world.select = "best-fit";
    world
}

proptest! {
    #![proptest_config(cases(100))]

    #[test]
    fn on_one_node_every_job_starts_when_the_textbook_says(seed: u64) {
        let mut rng = rng(seed);
        let (capacity, mut submit) = (rng.random_range(2..40), 0);
        let jobs: Vec<Rigid> = (0..60)
            .map(|_| {
                submit += rng.random_range(0..6);
                let runtime = rng.random_range(1..40);
                let walltime = [runtime, runtime * 3, runtime + rng.random_range(0..60)][rng.random_range(0..3)];
                let most = [2, capacity / 2, capacity][rng.random_range(0..3)];
                Rigid { submit, runtime, walltime, size: rng.random_range(1..=most) }
            })
            .collect();
        let world = jobs.iter().fold(World::of(&[(capacity.into(), 0)]), |world, job| {
            let world = world.job(job.submit as f64, job.runtime as f64, (1, job.size.into(), 0));
            world.with(|spec| spec.walltime = seconds(job.walltime as f64))
        });
        prop_assert_eq!(starts(&world.run("conservative", "gres")), textbook(&jobs, capacity));
    }

    #[test]
    fn with_exact_walltimes_no_later_job_changes_a_start(seed: u64) {
        let mut world = honest_world(seed, 1.0);
        let all = ["gres", "rgpu-exclusive"].map(|placement| (placement, world.run("conservative", placement)));
        world.jobs.truncate(world.jobs.len() / 2);
        for (placement, all) in all {
            let start = |fate: &Fate| fate.execution().map(|run| run.start);
            for (alone, among_all) in world.run("conservative", placement).fates.iter().zip(&all.fates) {
                prop_assert_eq!(start(alone), start(among_all));
            }
        }
    }

    #[test]
    fn no_job_of_a_batch_starts_later_than_promised(seed: u64) {
        // A batch is planned before any job ends, so its promises are the starts if all run to their walltimes.
        let mut world = honest_world(seed, 3.0);
        world.jobs.iter_mut().for_each(|job| job.submit = Time::ZERO);
        let mut slowest = world.clone();
        slowest.jobs.iter_mut().for_each(|job| job.runtime = job.walltime);
        for placement in ["gres", "rgpu-exclusive", "rgpu-adaptive"] {
            let [real, promised] = [&world, &slowest].map(|world| world.run("conservative", placement).fates);
            for (real, promised) in real.iter().zip(&promised) {
                prop_assert!(real.execution().map(|run| run.start) <= promised.execution().map(|run| run.start));
            }
        }
    }

    #[test]
    fn every_job_ends_beside_migrations_and_kills(seed: u64) {
        let mut world = World { migrate: true, ..uneven_world(seed) };
        world.settings.kills_at_walltime = seed.is_multiple_of(2);
        for placement in PLACEMENTS {
            let fates = world.run("conservative", placement).fates;
            prop_assert!(fates.iter().all(|fate| matches!(fate, Fate::Completed(_) | Fate::Killed(_) | Fate::Rejected(_))));
        }
    }
}

#[test]
fn a_job_takes_the_node_that_stays_free_and_not_the_first_that_is() {
    // Job 1 has all of node 0 from 100 s. Job 2 would fit there now, but only node 1 holds it to its end.
    let world =
        World::of(&[(4, 0), (2, 0)]).job(0.0, 100.0, (1, 2, 0)).job(1.0, 10.0, (1, 4, 0)).job(2.0, 500.0, (1, 2, 0));
    assert_eq!(starts(&world.run("conservative", "gres")), [0.0, 100.0, 2.0]);
}

#[test]
fn a_gap_must_hold_the_stretch_of_a_remote_gpu() {
    // Job 2's only GPU is remote, where it takes twice as long, and job 1 has both CPUs from 100 s.
    let world = World::of(&[(2, 0), (0, 1)]).job(0.0, 100.0, (1, 1, 0)).job(1.0, 10.0, (1, 2, 0)).app("h2d = '1 GB'");
    let start = |runtime| starts(&world.clone().job(2.0, runtime, (1, 1, 1)).run("conservative", "rgpu-exclusive"))[2];
    assert_eq!([start(60.0), start(40.0)], [110.0, 2.0]);
}

#[test]
fn an_overdue_job_holds_up_the_plan_and_keeps_its_order() {
    // Job 0 runs for 30 years on a walltime of 10 s. Waking every second would never get there.
    let world = World::of(&[(2, 0)]).job(0.0, 1e9, (1, 1, 0)).with(|job| job.walltime = seconds(10.0));
    let world = world.job(1.0, 10.0, (1, 2, 0)).job(2.0, 20.0, (1, 1, 0)).job(50.0, 5.0, (1, 2, 0));
    assert_eq!(starts(&world.run("conservative", "gres")), [0.0, 1e9, 1e9 + 10.0, 1e9 + 30.0]);
}

#[test]
fn a_job_of_no_length_has_its_turn_and_delays_nobody() {
    let world = World::of(&[(2, 0)]).job(0.0, 10.0, (1, 2, 0)).job(1.0, 0.0, (1, 2, 0)).job(2.0, 5.0, (1, 2, 0));
    let outcome = world.run("conservative", "gres");
    assert_eq!(Vec::from_iter(runs(&outcome).iter().map(|run| run.start)), [0.0, 10.0, 10.0].map(seconds));
}

#[test]
fn walltimes_may_add_up_to_more_than_the_clock() {
    let endless = |world: World, _| world.job(0.0, 10.0, (1, 1, 0)).with(|job| job.walltime = Time::INPUT_LIMIT);
    let world = (0..9).fold(World::of(&[(1, 0)]), endless);
    assert_eq!(starts(&world.run("conservative", "gres")), Vec::from_iter((0..9).map(|turn| f64::from(turn * 10))));
}

#[test]
fn greedy_lets_any_job_that_fits_overtake() {
    // Job 2 takes the free CPU for 500 s, although job 1 waits for both.
    let world = World::of(&[(2, 0)]).job(0.0, 100.0, (1, 1, 0)).job(1.0, 10.0, (1, 2, 0)).job(2.0, 500.0, (1, 1, 0));
    assert_eq!(starts(&world.run("greedy", "gres")), [0.0, 502.0, 2.0]);
}

#[test]
fn a_job_of_higher_priority_takes_the_first_reservation() {
    let mut world = World::of(&[(4, 0)]).job(0.0, 100.0, (1, 4, 0)).job(1.0, 10.0, (1, 1, 0)).job(2.0, 20.0, (1, 4, 0));
    assert_eq!(starts(&world.run("conservative", "gres")), [0.0, 100.0, 110.0]);
    world.priority.size = 1000;
    assert_eq!(starts(&world.run("conservative", "gres")), [0.0, 120.0, 100.0]);
}
