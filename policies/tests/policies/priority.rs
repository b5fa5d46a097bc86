//! The order of the queue under Slurm's multifactor priority, and kills at the walltime.

use rgpusim_sim::{Fate, GpuQueue, JobSpec};

use crate::world::{World, ends, seconds, starts};

const QUEUES: [&str; 4] = ["fifo", "easy", "conservative", "slurm-backfill"];

fn assert_starts(mut world: World, priority: &str, expected: &[f64]) {
    world.priority = toml::from_str(&priority.replace(';', "\n")).unwrap();
    for queue in QUEUES {
        assert_eq!(starts(&world.run(queue, "gres")), expected, "{queue}");
    }
}

/// One node of 4 CPUs is full until `busy`. A job of 3 CPUs arrives at 1 s, and one of 4 at 51 s.
fn small_then_large(busy: f64) -> World {
    World::of(&[(4, 0)]).job(0.0, busy, (1, 4, 0)).job(1.0, 10.0, (1, 3, 0)).job(51.0, 10.0, (1, 4, 0))
}

#[test]
fn size_puts_large_jobs_first_or_small_ones() {
    assert_starts(small_then_large(100.0), "size = 1000", &[0.0, 110.0, 100.0]);
    assert_starts(small_then_large(100.0), "size = 1000; favor_small = true", &[0.0, 100.0, 110.0]);
}

#[test]
fn age_outweighs_size_until_both_jobs_reach_the_greatest_age() {
    // The sizes give 875 and 1000. The 50 s that the small job is ahead are worth 250 of the age's 1000.
    let priority = "size = 1000; age = 1000; max_age = '200 s'";
    assert_starts(small_then_large(100.0), priority, &[0.0, 100.0, 110.0]);
    assert_starts(small_then_large(300.0), priority, &[0.0, 310.0, 300.0]);
    // Ages are as of 0 s, when both were zero.
    assert_starts(small_then_large(100.0), &format!("{priority}; period = '5 min'"), &[0.0, 110.0, 100.0]);
}

#[test]
fn a_job_that_fits_starts_once_a_period_puts_it_first() {
    // The second job blocks the third until its owner's use is first counted.
    let busy = |job: &mut JobSpec| job.user = Some("busy".into());
    let world = World::of(&[(4, 0)]).job(0.0, 500.0, (1, 3, 0)).with(busy).job(1.0, 500.0, (1, 4, 0)).with(busy);
    let mut world = world.job(2.0, 1.0, (1, 1, 0));
    world.priority = toml::from_str("fair_share = 1000\nperiod = '60 s'").unwrap();
    assert_eq!(starts(&world.run("fifo", "gres")), [0.0, 500.0, 60.0]);
}

/// One CPU, and jobs of these arrivals, run times, accounts and users.
fn owned(jobs: &[(f64, f64, &str, &str)]) -> World {
    jobs.iter().fold(World::of(&[(1, 0)]), |world, &(submit, runtime, account, user)| {
        let world = world.job(submit, runtime, (1, 1, 0));
        world.with(|job| (job.account, job.user) = (Some(account.into()), Some(user.into())))
    })
}

#[test]
fn fair_share_goes_by_the_account_before_the_user() {
    // At 110 s `b` has used nothing, but its account has used 100 s, and that of `c` only 10 s.
    let last = [(105.0, 1.0, "x", "a"), (105.0, 1.0, "x", "b"), (105.0, 1.0, "y", "c")];
    let world = owned(&[&[(0.0, 100.0, "x", "a"), (1.0, 10.0, "y", "c")][..], &last].concat());
    assert_starts(world, "fair_share = 1000", &[0.0, 100.0, 112.0, 111.0, 110.0]);
}

#[test]
fn use_is_forgotten_at_its_half_life() {
    // `a` runs for 100 s and `b` for the next 50 s. With a half-life h, their use at 150 s is in the ratio
    // (1 - 2^(-100/h)) 2^(-50/h) to 1 - 2^(-50/h), which is 1 at h = 50 / log2(1.618) = 72.02 s.
    let world = || owned(&[(0.0, 100.0, "", "a"), (1.0, 50.0, "", "b"), (120.0, 1.0, "", "a"), (120.0, 1.0, "", "b")]);
    assert_starts(world(), "fair_share = 1000; half_life = '71.9 s'", &[0.0, 100.0, 150.0, 151.0]);
    assert_starts(world(), "fair_share = 1000; half_life = '72.1 s'", &[0.0, 100.0, 151.0, 150.0]);
}

#[test]
fn a_partitions_factor_counts_against_the_greatest() {
    // The factors give 100 and 60 of 100 points, or 100 and 40; the sizes give 350 and 400.
    for (factor, expected) in [(6, [0.0, 110.0, 100.0]), (4, [0.0, 100.0, 110.0])] {
        let mut world = small_then_large(100.0)
            .partition("first", &[0], |first| (first.job_factor, first.is_default) = (10, true))
            .partition("second", &[0], |second| second.job_factor = factor);
        world = world.sent_to("second");
        assert_starts(world, "partition = 100; size = 400", &expected);
    }
}

#[test]
fn a_job_is_killed_at_its_walltime_however_it_was_slowed() {
    // Remote copies take twice as long. The first job ends just in time, and the second would take 120 s.
    let mut world = World::of(&[(1, 0), (0, 1)]).app("h2d = '1 GB'");
    world = world.job(0.0, 100.0, (1, 1, 0)).job(0.0, 60.0, (1, 1, 1)).with(|job| job.walltime = seconds(90.0));
    world = world.job(0.0, 10.0, (1, 1, 0));
    assert_eq!(ends(&world.run("fifo", "rgpu-exclusive")), [100.0, 220.0, 230.0]);
    world.settings.kills_at_walltime = true;
    for world in [world.clone(), world.played(GpuQueue::Fifo)] {
        let outcome = world.run("fifo", "rgpu-exclusive");
        assert_eq!(ends(&outcome), [100.0, 190.0, 200.0]);
        assert!(matches!(outcome.fates[..], [Fate::Completed(_), Fate::Killed(_), Fate::Completed(_)]));
    }
}
