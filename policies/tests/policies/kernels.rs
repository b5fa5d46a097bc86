//! Kernel fidelity against answers derived by hand, and what must hold under every policy.

use proptest::prelude::*;
use rgpusim_policies::Registry;
use rgpusim_sim::*;

use crate::random::{cases, uneven_world};
use crate::world::{PLACEMENTS, World, ends, runs, seconds};

const SHARED: &str = "gpu_memory = '1 GiB'";
const ONE_GPU: (u32, u64, u32) = (1, 1, 1);

/// One kernel of 4 s from time 0, and one of 2 s from time 1, on one GPU.
fn two_kernels(queue: GpuQueue) -> World {
    let world = World::of(&[(2, 1)]).played(queue).app(&format!("kernel = '4 s'; {SHARED}")).job(0.0, 4.0, ONE_GPU);
    world.app(&format!("kernel = '2 s'; {SHARED}")).job(1.0, 2.0, ONE_GPU)
}

#[test]
fn each_step_that_takes_time_is_one_event() {
    // The start, and 10 cycles of host time, upload and kernel. There is no download.
    let world = World::of(&[(1, 1)]).played(GpuQueue::Fifo).app("host = '40 ms'; h2d = '100 MB'; kernel = '50 ms'");
    assert_eq!(world.job(0.0, 1.0, (1, 1, 1)).run("fifo", "gres").kernel_events, 1 + 10 * 3);
}

#[test]
fn kernels_queue_or_take_equal_slices() {
    let queued = two_kernels(GpuQueue::Fifo).run("fifo", "gres-shared");
    assert_eq!(ends(&queued), [4.0, 6.0]);
    assert_eq!(runs(&queued).iter().map(|run| run.tally.kernels.wait).collect::<Vec<_>>(), [0.0, 3.0]);
    // From 1 s both run at half speed, so the second ends at 5 s, and the first has 1 s left.
    let sliced = two_kernels(GpuQueue::TimeSlice).run("fifo", "gres-shared");
    assert_eq!((ends(&sliced), sliced.usage.gpu_kernels), (vec![6.0, 5.0], 6.0));
}

#[test]
fn a_flow_that_is_held_back_elsewhere_leaves_its_share_to_others() {
    // Three uploads leave node 0, at 5/3 GB/s each. The last shares node 3's port with one from node 1, which gets the
    // other 10/3 GB/s, and so moves its 10 GB in 3 s. An equal split of that port would take 4 s.
    let world = World::of(&[(3, 0), (1, 0), (0, 2), (0, 2)]).played(GpuQueue::Fifo).app("h2d = '10 GB'");
    let world = (0..4).fold(world, |world, _| world.job(0.0, 1.0, ONE_GPU));
    assert_eq!(ends(&world.run("fifo", "rgpu-exclusive")), [6.0, 6.0, 6.0, 3.0]);
}

#[test]
fn a_last_partial_cycle_is_scaled_down() {
    let world = World::of(&[(1, 0), (0, 1)]).played(GpuQueue::Fifo).app("h2d = '5 GB'; kernel = '500 ms'");
    let outcome = world.job(0.0, 2.5, ONE_GPU).run("fifo", "rgpu-exclusive");
    // 2.5 cycles of 1 s locally and 1.5 s remotely.
    assert_eq!((ends(&outcome), runs(&outcome)[0].tally.kernels.completed), (vec![3.75], 3));
}

#[test]
fn a_barrier_holds_the_local_process_to_the_pace_of_the_remote_one() {
    let kernels_by_9_s = |barrier: bool| {
        let app = format!("h2d = '5 GB'; kernel = '500 ms'; barrier = {barrier}");
        let mut world = World::of(&[(1, 1), (0, 1)]).played(GpuQueue::Fifo).app(&app).job(0.0, 100.0, (1, 1, 2));
        world.settings.horizon = Some(seconds(9.0));
        runs(&world.run("fifo", "rgpu-exclusive"))[0].tally.kernels.completed
    };
    assert_eq!([true, false].map(kernels_by_9_s), [6 + 6, 9 + 6]);
}

#[test]
fn a_blocking_call_waits_behind_a_transfer_that_is_under_way() {
    let mut world = World::of(&[(2, 0), (0, 2)]).played(GpuQueue::Fifo).app("h2d = '1000 GB'").job(0.0, 100.0, ONE_GPU);
    world = world.app("sync_calls = 5; kernel = '100 ms'").job(1.0, 100.0, ONE_GPU);
    world.network.queueing = "10 ms".parse().unwrap();
    assert_eq!(ends(&world.run("fifo", "rgpu-exclusive")), [200.0, 151.0]);
}

#[test]
fn cycles_have_the_stated_mean_and_spread_and_are_the_same_under_every_policy() {
    // Each job is one cycle, so its run time is one draw.
    let mut world = World::of(&[(1, 1)]).played(GpuQueue::Fifo).app("kernel = '1 s'; kernel_cv = 0.5");
    world = (0..4000).fold(world, |world, _| world.job(0.0, 1.0, ONE_GPU));
    let lengths =
        |queue| runs(&world.run(queue, "gres")).iter().map(|run| (run.end - run.start).seconds()).collect::<Vec<_>>();
    let times = lengths("fifo");
    let mean = times.iter().sum::<f64>() / 4000.0;
    let deviation = (times.iter().map(|time| (time - mean).powi(2)).sum::<f64>() / 4000.0).sqrt();
    // Three standard errors are 0.024 and 0.022.
    assert!((mean - 1.0).abs() < 0.024 && (deviation - 0.5).abs() < 0.022, "{mean} {deviation}");
    assert_eq!(times, lengths("sjf"));
}

#[test]
fn a_killed_kernel_makes_way_for_those_behind_it() {
    /// Starts every job at once, and kills the one of this number at 1 s.
    struct Killer(usize, Vec<JobId>);
    impl Queue for Killer {
        fn arrived(&mut self, job: Job<'_>) {
            self.1.push(job.id());
        }

        fn schedule(&mut self, round: &mut Round<'_>) -> Result<(), Fault> {
            match round.view().now() {
                Time::ZERO => self.1.iter().try_for_each(|&job| round.try_start(job).map(drop))?,
                Time::SECOND if round.running(self.1[self.0]).is_some() => {
                    return round.decide(Decision::Kill(self.1[self.0]));
                }
                _ => return Ok(()),
            }
            round.decide(Decision::WakeAt(Time::SECOND))
        }
    }
    let world = World::of(&[(3, 1)]).played(GpuQueue::Fifo).app(&format!("kernel = '4 s'; {SHARED}"));
    let world = (0..3).fold(world, |world, _| world.job(0.0, 4.0, ONE_GPU));
    for placement in ["gres-shared", "pool"] {
        let killing = |job| {
            let registry = Registry::builtin().with_queue("killer", move |_| Killer(job, Vec::new()));
            ends(&world.try_run(&registry, "killer", placement).unwrap())
        };
        assert_eq!([0, 1].map(killing), [[1.0, 5.0, 9.0], [4.0, 1.0, 8.0]]);
    }
}

#[test]
fn work_at_the_horizon_is_what_was_done_and_not_what_only_queued() {
    for queue in [GpuQueue::Fifo, GpuQueue::TimeSlice] {
        let world = World::of(&[(3, 1)]).played(queue).app(&format!("kernel = '10 s'; {SHARED}"));
        let mut world = (0..3).fold(world, |world, _| world.job(0.0, 100.0, ONE_GPU));
        world.settings.horizon = Some(seconds(14.0));
        assert!((world.run("fifo", "gres-shared").usage.window_gpu_work - 14.0).abs() < 1e-6);
    }
}

#[test]
fn the_estimate_is_the_count_or_what_the_horizon_leaves_time_for() {
    let mut world = World::of(&[(4, 1)]).app("host = '50 ms'; kernel = '50 ms'");
    world = (0..4).fold(world, |world, _| world.job(0.0, 1000.0, ONE_GPU));
    // One that is rejected adds nothing, and ten long kernels in the queue hide no short ones.
    world = world.job(0.0, 1e6, (1, 9, 1)).app("kernel = '100 s'").job(0.0, 1000.0, ONE_GPU);
    let policy = world.policy(&Registry::builtin(), "fifo", "gres");
    let mut estimate = |horizon: Option<f64>| {
        world.settings.horizon = horizon.map(seconds);
        estimate_kernels(&world.scenario(), &policy).unwrap().round()
    };
    // One GPU runs 20 such kernels a second.
    assert_eq!(estimate(None), 40_010.0);
    assert!((2000.0..=2004.0).contains(&estimate(Some(100.0))), "each job may have begun one more");
}

/// Jobs of a few cycles, so that playing them is quick.
pub(crate) fn short_world(seed: u64) -> World {
    let mut world = uneven_world(seed).played([GpuQueue::Fifo, GpuQueue::TimeSlice][seed as usize % 2]);
    for job in &mut world.jobs {
        [job.submit, job.runtime, job.walltime] = [job.submit, job.runtime, job.walltime].map(|time| time.scaled(0.01));
    }
    world
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn both_fidelities_admit_the_same_jobs_and_do_the_same_work(seed: u64) {
        let mut world = short_world(seed);
        world.settings.horizon = Some(seconds(1e6));
        for (queue, placement) in ["fifo", "easy", "sjf"].into_iter().flat_map(|queue| PLACEMENTS.map(|placement| (queue, placement))) {
            world.settings.fidelity = Fidelity::Job;
            let averaged = world.run(queue, placement);
            world.settings.fidelity = Fidelity::Kernel;
            let played = world.run(queue, placement);
            let mut work = 0.0;
            for ((job, averaged), played) in world.jobs.iter().zip(&averaged.fates).zip(&played.fates) {
                prop_assert_eq!(std::mem::discriminant(averaged), std::mem::discriminant(played));
                work += played.execution().map_or(0.0, |_| job.gpu_seconds());
            }
            prop_assert!((played.usage.window_gpu_work - work).abs() < 1e-6 * work.max(1.0));
            prop_assert!(played.usage.gpu_kernels <= played.usage.holding.held + 1e-6);
        }
    }

    #[test]
    fn a_job_with_one_gpu_and_no_company_takes_the_same_at_both_fidelities(seed: u64) {
        let mut world = short_world(seed);
        world.jobs.retain(|job| job.shape.gpus == 1);
        (0..).zip(&mut world.jobs).for_each(|(index, job)| job.submit = seconds(1000.0 * f64::from(index)));
        let played = world.run("fifo", "rgpu-exclusive");
        world.settings.fidelity = Fidelity::Job;
        for (averaged, played) in world.run("fifo", "rgpu-exclusive").fates.iter().zip(&played.fates) {
            let [averaged, played] = [averaged, played].map(|fate| fate.execution().map_or(0.0, |run| run.end.seconds()));
            prop_assert!((averaged - played).abs() < 1e-6, "{averaged} {played}");
        }
    }
}
