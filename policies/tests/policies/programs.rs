//! Apps that replay a program, at both fidelities and as `predict` sees them.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rgpusim_sim::*;

use crate::world::*;

fn micros(count: u64) -> Time {
    Time::from_nanos(1000 * count)
}

fn replaying(program: Program) -> App {
    let mut rest = Cycle::default();
    rest.gpu_memory = Some(gib(1));
    App::replaying("app", Arc::new(program), &rest)
}

/// Launches so many kernels, each after so long on the host and so many queries, and waits for the last.
fn launches(count: u32, host: u64, queries: u32, kernel: u64) -> App {
    let mut program = Program::default();
    for _ in 0..count {
        (0..queries).for_each(|_| program.call(Time::ZERO, CallKind::Query));
        program.call(micros(host), CallKind::Async);
        program.issue(WorkKind::Kernel, 0, micros(kernel), Bytes::new(0), &[]);
    }
    program.call(Time::ZERO, CallKind::Blocking);
    program.wait(count - 1);
    replaying(program)
}

/// A client with no GPU and a server with no CPU, or one node with both.
fn world(app: App, is_remote: bool) -> World {
    let mut world = if is_remote { World::of(&[(8, 0), (0, 1)]) } else { World::of(&[(8, 1)]) };
    world.network.latency = micros(50);
    world.apps.push(app);
    world
}

/// A cycle's microseconds at job fidelity and at kernel fidelity, for each of so many equal jobs.
fn cycles(world: World, jobs: usize) -> [f64; 2] {
    const CYCLES: f64 = 10.0;
    let runtime = CYCLES * world.apps[1].local_cycle(&world.calibration);
    let world = (0..jobs).fold(world, |world, _| world.job(0.0, runtime, (1, 1, 1)));
    let cycle = |world: World| runs(&world.run("fifo", "rgpu-shared"))[0].end.seconds() * 1e6 / CYCLES;
    [world.clone(), world.played(GpuQueue::TimeSlice)].map(cycle)
}

fn predicted(world: &World) -> Breakdown {
    let Network { bandwidth, latency, .. } = world.network;
    world.apps[1].breakdown(&world.calibration, Reach::Remote { bandwidth, latency })
}

#[track_caller]
fn assert_remote_cycle(world: World, expected: f64) {
    let [alone, [mean, played]] = [[predicted(&world).total() * 1e6; 2], cycles(world, 1)];
    assert!([alone[0], mean, played].iter().all(|time| (time - expected).abs() < 0.01), "{alone:?} {mean} {played}");
}

#[test]
fn round_trips_hide_behind_queued_kernels() {
    // Of 10 queries at 100 us, only that before the first kernel and the last wait are not covered.
    assert_remote_cycle(world(launches(10, 10, 1, 1000), true), 100.0 + 10.0 + 10_000.0 + 100.0);
    // With kernels shorter than a round trip, all are in the open, and only the last kernel is.
    assert_remote_cycle(world(launches(10, 10, 1, 20), true), 1100.0 + 20.0 + 100.0);
}

#[test]
fn each_design_saves_its_part() {
    // 10 launches of 10 us, 2 queries before each, and kernels of 5 us. A round trip is 100 us and the layer's 6 more.
    let expected = [
        (Design::Blocking, 100.0 + 31.0 * 106.0),
        (Design::Async, 100.0 + 21.0 * 106.0 + 10.0 * 2.0 + 5.0),
        (Design::Batched, 100.0 + 21.0 * 106.0 + 2.0 + 5.0),
        (Design::LocalQueries, 100.0 + 106.0 + 2.0 + 5.0),
    ];
    for (design, expected) in expected {
        let mut world = world(launches(10, 10, 2, 5), true);
        let remote = &mut world.calibration.remote;
        (remote.sync_call, remote.async_call, world.calibration.design) = (micros(6), micros(2), design);
        assert_remote_cycle(world, expected);
    }
}

#[test]
fn a_launch_after_a_pause_pays_for_waking_the_server() {
    // 10 launches that each add 2 us, and none, half or all of 8 us more. The last kernel and a round trip follow.
    for (pause, waking) in [(10, 0.0), (30, 4.0), (50, 8.0), (500, 8.0)] {
        let mut world = world(launches(10, pause, 0, 5), true);
        let remote = &mut world.calibration.remote;
        (remote.sync_call, remote.async_call, remote.wake_up) = (micros(6), micros(2), micros(8));
        assert_remote_cycle(world, 10.0 * (pause as f64 + 2.0 + waking) + 5.0 + 106.0);
    }
}

#[test]
fn the_designs_hold_for_steps_in_series_too() {
    let keys =
        "kernel = '1 ms'; sync_calls = 21; queries = 20; async_calls = 10; local_calls = 3; gpu_memory = '1 GiB'";
    let calls = [34.0 * 106.0, 21.0 * 106.0 + 20.0, 21.0 * 106.0 + 2.0, 106.0 + 2.0];
    for (design, calls) in Design::ALL.into_iter().zip(calls) {
        let mut world = world(app(keys), true);
        let remote = &mut world.calibration.remote;
        (remote.sync_call, remote.async_call, world.calibration.design) = (micros(6), micros(2), design);
        assert_remote_cycle(world, 1000.0 + calls);
    }
}

/// An upload of so many MB, recorded at 10 GB/s, beside a kernel of 10 ms. A kernel of 1 ms follows both.
fn prefetching(megabytes: u64) -> App {
    let mut program = Program::default();
    program.call(Time::ZERO, CallKind::Host);
    program.issue(WorkKind::Kernel, 0, micros(10_000), Bytes::new(0), &[]);
    let upload = program.issue(WorkKind::Upload, 1, micros(100 * megabytes), Bytes::new(megabytes * 1_000_000), &[]);
    program.issue(WorkKind::Kernel, 0, micros(1000), Bytes::new(0), &[upload]);
    replaying(program)
}

#[test]
fn a_copy_costs_only_what_no_kernel_covers() {
    // At 5 GB/s, 40 MB take 8 ms and 80 MB take 16.
    assert_remote_cycle(world(prefetching(40), true), 11_000.0);
    assert_remote_cycle(world(prefetching(80), true), 17_000.0);
    let parts = predicted(&world(prefetching(80), true));
    assert_eq!([parts.copies, parts.kernels, parts.host].map(|seconds| (seconds * 1e6).round()), [16e3, 1e3, 0.0]);
}

#[test]
fn kernels_that_overlap_count_once_and_take_one_turn() {
    let mut program = Program::default();
    for stream in 0..3 {
        program.call(micros(100), CallKind::Host);
        program.issue(WorkKind::Kernel, stream, micros(1000), Bytes::new(0), &[]);
    }
    let app = replaying(program);
    assert_eq!(app.totals().kernel, micros(1200));
    assert_eq!(cycles(world(app.clone(), false), 1).map(f64::round), [1300.0; 2]);
    // Two jobs in step halve the GPU: the last kernel starts at 300 us, and takes 2,000.
    assert_eq!(cycles(world(app, false), 2)[1].round(), 2300.0);
}

#[test]
fn a_shared_gpu_costs_a_program_only_what_its_host_does_not_cover() {
    // The host takes 100 us for each kernel of 20, so at half the speed only the last kernel shows.
    let [mean, played] = cycles(world(launches(100, 100, 0, 20), false), 2);
    assert_eq!(played.round(), 10_040.0);
    assert!((10_020.0..10_040.0).contains(&mean), "{mean}");
    // With the GPU never idle, each of two jobs has half.
    let shared = cycles(world(launches(100, 0, 0, 100), false), 2);
    assert!(shared.iter().all(|cycle| (cycle / 20_000.0 - 1.0).abs() < 0.002), "{shared:?}");
}

#[test]
fn an_exchange_takes_its_recorded_time_or_that_of_its_link() {
    let mut program = Program::default();
    program.call(Time::ZERO, CallKind::Host);
    program.issue(WorkKind::Kernel, 0, micros(3000), Bytes::new(0), &[]);
    program.issue(WorkKind::Exchange, 1, micros(4000), Bytes::new(30_000_000), &[]);
    // Within a node 30 MB would take 3 ms, and between two they take 6.
    for (nodes, expected) in [(&[(8, 2)][..], 4.0), (&[(8, 1), (8, 1)], 6.0)] {
        let mut world = World::of(nodes);
        world.apps.push(replaying(program.clone()));
        let world = world.job(0.0, 4.0, (1, 1, 2));
        for world in [world.clone(), world.played(GpuQueue::Fifo)] {
            assert_eq!(ends(&world.run("fifo", "rgpu-exclusive")), [expected]);
        }
    }
}

#[test]
fn a_killed_replay_frees_its_gpu_and_its_links() {
    let mut world = world(prefetching(80), true).played(GpuQueue::Fifo);
    world.settings.kills_at_walltime = true;
    let world = world.job(0.0, 1.1, (1, 8, 1)).with(|job| job.walltime = seconds(0.175));
    let outcome = world.job(0.0, 0.11, (1, 8, 1)).with(|job| job.walltime = seconds(9.0)).run("fifo", "rgpu-shared");
    assert_eq!(ends(&outcome), [0.175, 0.175 + 0.17]);
}

#[test]
fn a_pooled_program_takes_as_long_in_series() {
    let world = world(prefetching(80), true).played(GpuQueue::Fifo).job(0.0, 1.1, (1, 1, 1));
    assert_eq!(ends(&world.run("fifo", "pool")), [1.7]);
}

/// Each step is a call, perhaps with work, a dependency and a wait. Copies have a stream each way, so none meet on a link.
fn programs() -> impl Strategy<Value = Program> {
    let step = (0..200u64, 0..5usize, 0..7u16, 1..400u64, any::<Option<prop::sample::Index>>(), 0..6u8);
    (prop::collection::vec(step, 1..40), 0..5u64).prop_map(|(steps, dispatch)| {
        let mut program = Program::default();
        program.set_dispatch(micros(dispatch));
        program.call(micros(1), CallKind::Host);
        program.issue(WorkKind::Kernel, 2, micros(10), Bytes::new(0), &[]);
        for (host, kind, stream, time, earlier, waits) in steps {
            program.call(micros(host), CallKind::ALL[kind]);
            let earlier = earlier.map(|index| index.index(program.work().len()) as u32);
            let kinds = [WorkKind::Upload, WorkKind::Download, WorkKind::Kernel, WorkKind::Kernel, WorkKind::Stall];
            if let Some(&kind) = kinds.get(usize::from(stream)) {
                let bytes = Bytes::new(if stream < 2 { time * 8000 } else { 0 });
                program.issue(kind, stream, micros(time), bytes, earlier.as_slice());
            }
            if waits == 0 {
                program.wait(program.work().len() as u32 - 1);
            }
        }
        program
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// Kernel fidelity plays events, and shares no code for that with the single pass of the others.
    #[test]
    fn alone_the_fidelities_and_the_prediction_agree(program in programs(), design in 0..4usize) {
        let local = cycles(world(replaying(program.clone()), false), 1);
        prop_assert!(local.iter().all(|cycle| (cycle - program.span().seconds() * 1e6).abs() < 0.1), "{local:?}");
        let mut world = world(replaying(program), true);
        let remote = &mut world.calibration.remote;
        (remote.sync_call, remote.async_call, remote.wake_up) = (micros(6), micros(2), micros(3));
        (remote.h2d, world.calibration.design) = (CopyCost::new(micros(20), "9 GB/s".parse().unwrap()), Design::ALL[design]);
        let (alone, both) = (predicted(&world).total() * 1e6, cycles(world, 1));
        prop_assert!(both.iter().all(|cycle| (cycle - alone).abs() < 0.1), "{alone} {both:?}");
    }

    #[test]
    fn chains_stand_for_their_program(program in programs(), latency in 1..400u64, megabytes in 100..5000u32) {
        let mut figures = program.totals();
        figures.chains = program.chains();
        let times = [replaying(program), App::repeating("app", figures)].map(|app| {
            let mut world = world(app, true);
            (world.network.latency, world.network.bandwidth) = (micros(latency), Rate::new(1e6 * f64::from(megabytes)).unwrap());
            predicted(&world).total()
        });
        prop_assert!((times[1] / times[0] - 1.0).abs() < 0.05, "{times:?}");
    }
}
