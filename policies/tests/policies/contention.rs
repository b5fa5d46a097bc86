//! The incremental solver against closed forms, and against a full solve at every event.

use std::collections::BTreeMap;

use proptest::prelude::*;
use rand::RngExt;
use rgpusim_sim::*;

use crate::random::{cases, rng};
use crate::world::{World, ends, runs};

#[test]
fn two_half_busy_jobs_meet_at_the_fixed_point() {
    // The presence p = (1 + p) / (2 + p) is (√5 − 1) / 2, so the 100 ms cycle takes 50 + 50 × (1 + p) ms.
    let mut world = World::of(&[(2, 1)]).app("host = '50 ms'; kernel = '50 ms'; gpu_memory = '1 GiB'");
    world.settings.tolerance = 1e-9;
    assert_eq!(
        ends(&world.job(0.0, 100.0, (1, 1, 1)).job(0.0, 100.0, (1, 1, 1)).run("fifo", "gres-shared")),
        [130.902; 2]
    );
}

#[test]
fn a_blocking_call_waits_behind_the_transfers_of_others_and_not_its_own() {
    // The uploader is always on the port, so each 100 ms cycle of the caller has 5 waits of 10 ms more.
    let mut world = World::of(&[(2, 0), (0, 2)]).app("h2d = '1 GB'").job(0.0, 100.0, (1, 1, 1));
    world = world.app("sync_calls = 5; kernel = '100 ms'").job(0.0, 100.0, (1, 1, 1));
    world.network.queueing = "10 ms".parse().unwrap();
    assert_eq!(ends(&world.run("fifo", "rgpu-exclusive")), [200.0, 150.0]);
}

#[test]
fn local_copies_share_pcie() {
    let world = World::of(&[(2, 1)]).app("h2d = '1 GB'; gpu_memory = '1 GiB'").job(0.0, 100.0, (1, 1, 1)).job(
        0.0,
        50.0,
        (1, 1, 1),
    );
    assert_eq!(ends(&world.run("fifo", "gres-shared")), [150.0, 100.0]);
}

#[test]
fn a_faster_gpu_shortens_only_the_kernel() {
    let world =
        World::of(&[]).node(1, 1, "fast", 4.0).app("host = '20 ms'; kernel = '80 ms'").job(0.0, 100.0, (1, 1, 1));
    let outcome = world.run("fifo", "gres");
    assert_eq!((ends(&outcome), outcome.usage.gpu_kernels.round()), (vec![40.0], 20.0));
}

#[test]
fn a_part_of_a_gpu_caps_the_kernel_time_and_keeps_the_run_time() {
    let world = World::of(&[(1, 1)]).job(0.0, 100.0, (1, 1, 1)).with(|job| job.gpu_time_limit = Some(250));
    let outcome = world.run("fifo", "gres");
    assert_eq!((ends(&outcome), outcome.usage.gpu_kernels.round()), (vec![100.0], 25.0));
}

#[test]
fn a_job_in_the_shape_that_it_asked_for_takes_its_run_time_exactly() {
    let mut world = World::of(&[(1, 2), (1, 2)]).app("h2d = '7 MB'; kernel = '13 ms'; exchange = '300 MB'").job(
        0.0,
        3e7 + 0.1,
        (2, 1, 4),
    );
    world.network.latency = Time::from_nanos(1234);
    assert_eq!(runs(&world.run("fifo", "gres"))[0].end, world.jobs[0].runtime);
}

#[test]
fn a_network_faster_than_the_gpu_link_does_not_reward_scattering() {
    let mut world = World::of(&[(1, 1), (1, 1)]).app("exchange = '1 GB'").job(0.0, 100.0, (1, 1, 2));
    world.network.bandwidth = "50 GB/s".parse().unwrap();
    assert_eq!(ends(&world.run("fifo", "rgpu-exclusive")), [100.0]);
}

/// Seconds on the host and in the kernel, and gigabytes up, down and around the ring.
#[derive(Debug, Clone, Copy)]
struct Totals {
    host: f64,
    kernel: f64,
    up: f64,
    down: f64,
    exchange: f64,
}

/// A kind of link, and the number of its GPU, node or switch.
type Link = (&'static str, usize);

const NODES_PER_SWITCH: usize = 3;
const OVERSUBSCRIPTION: f64 = 2.0;

fn capacity((kind, _): Link) -> f64 {
    match kind {
        "gpu" => 1.0,
        "pcie in" | "pcie out" => 10.0,
        "port in" | "port out" => 5.0,
        _ => 15.0 / OVERSUBSCRIPTION,
    }
}

fn route(from: usize, to: usize) -> Vec<Link> {
    let (from_switch, to_switch) = (from / NODES_PER_SWITCH, to / NODES_PER_SWITCH);
    let ports = [("port out", from), ("port in", to)].into_iter().filter(|_| from != to);
    ports
        .chain([("uplink out", from_switch), ("uplink in", to_switch)].into_iter().filter(|_| from_switch != to_switch))
        .collect()
}

/// For each GPU and phase: the work, its top rate, and the links that it crosses.
fn steps(app: Totals, allocation: &Allocation) -> Vec<[(f64, f64, Vec<Link>); 4]> {
    let mut ring = allocation.grants().to_vec();
    ring.sort_by_key(|grant| grant.gpu);
    let lane = |(position, grant): (usize, &Grant)| {
        let (client, host, gpu) = (grant.client.index(), grant.host.index(), grant.gpu.index());
        [
            (app.up, 10.0, [route(client, host), vec![("pcie in", gpu)]].concat()),
            (app.kernel, 1.0, vec![("gpu", gpu)]),
            (
                if ring.len() > 1 { app.exchange } else { 0.0 },
                10.0,
                route(host, ring[(position + 1) % ring.len()].host.index()),
            ),
            (app.down, 10.0, [route(host, client), vec![("pcie out", gpu)]].concat()),
        ]
    };
    ring.iter().enumerate().map(lane).collect()
}

/// Every job's cycle, by damped iteration over all of them at once.
fn full_solve(jobs: &[(Totals, &Allocation)]) -> Vec<f64> {
    let steps: Vec<_> = jobs.iter().map(|&(app, allocation)| steps(app, allocation)).collect();
    let mut presence = vec![BTreeMap::<Link, f64>::new(); jobs.len()];
    let mut cycles = vec![0.0; jobs.len()];
    let mut is_moving = true;
    while std::mem::take(&mut is_moving) {
        let (before, mut totals) = (presence.clone(), BTreeMap::<Link, f64>::new());
        before.iter().flatten().for_each(|(link, presence)| *totals.entry(*link).or_default() += presence);
        for (job, lanes) in steps.iter().enumerate() {
            let others = |link: &Link| totals.get(link).unwrap_or(&0.0) - before[job].get(link).unwrap_or(&0.0);
            let mut spent = BTreeMap::<Link, f64>::new();
            let lane_times = lanes.iter().map(|lane| {
                let step_times = lane.iter().enumerate().map(|(phase, (work, top_rate, links))| {
                    let own = |link| lanes.iter().filter(|lane| lane[phase].2.contains(link)).count() as f64;
                    let time = work
                        / links
                            .iter()
                            .map(|link| capacity(*link) / (own(link) + others(link)))
                            .fold(*top_rate, f64::min);
                    links.iter().for_each(|link| *spent.entry(*link).or_default() += time);
                    time
                });
                jobs[job].0.host + step_times.sum::<f64>()
            });
            cycles[job] = lane_times.fold(0.0, f64::max);
            for (link, time) in spent {
                let old = presence[job].entry(link).or_default();
                is_moving |= (time / cycles[job] - *old).abs() > 1e-9;
                *old = (*old + time / cycles[job]) / 2.0;
            }
        }
    }
    cycles
}

/// The part of its run time that each job gets done between its start and its end, at the full solve's rates.
fn work_done(world: &World, apps: &[Totals], outcome: &Outcome) -> Vec<f64> {
    let runs = runs(outcome);
    let mut times: Vec<Time> = runs.iter().flat_map(|run| [run.start, run.end]).collect();
    times.sort();
    times.dedup();
    let mut done = vec![0.0; runs.len()];
    for span in times.windows(2) {
        let running: Vec<usize> =
            (0..runs.len()).filter(|&job| runs[job].start <= span[0] && span[0] < runs[job].end).collect();
        let cycles = full_solve(&running.iter().map(|&job| (apps[job], &runs[job].allocation)).collect::<Vec<_>>());
        for (job, cycle) in running.into_iter().zip(cycles) {
            let (app, spec) = (apps[job], &world.jobs[job]);
            let local = app.host
                + app.kernel
                + (app.up + app.down + if spec.shape.gpus > 1 { app.exchange } else { 0.0 }) / 10.0;
            done[job] += (span[1] - span[0]).seconds() * local / cycle / spec.runtime.seconds();
        }
    }
    done
}

/// The most by which a job's work departs from the full solve's, for each tolerance.
fn errors<const N: usize>(seed: u64, nodes: &[(u64, u32)], jobs: usize, tolerances: [f64; N]) -> [f64; N] {
    let (mut rng, mut world, mut apps) = (rng(seed), World::of(nodes), Vec::new());
    world.network.topology =
        Topology::FatTree { nodes_per_switch: NODES_PER_SWITCH as u32, oversubscription: OVERSUBSCRIPTION };
    for _ in 0..jobs {
        let [host, kernel, up, down, exchange] =
            [20, 50, 400, 400, 300].map(|most| f64::from(rng.random_range(1..most)) / 1e3);
        // Light users of a link are the ones that the solver passes over.
        let [up, down, exchange] = [up, down, exchange].map(|size| size * [1.0, 1.0, 0.01][rng.random_range(0..3)]);
        apps.push(Totals { host, kernel, up, down, exchange });
        let copies = format!("h2d = '{up:.6} GB'; d2h = '{down:.6} GB'; exchange = '{exchange:.6} GB'");
        world = world.app(&format!("host = '{host} s'; kernel = '{kernel} s'; {copies}; gpu_memory = '4 GiB'"));
        world = world.job(rng.random_range(0.0..100.0), rng.random_range(10.0..100.0), (1, 1, rng.random_range(1..4)));
    }
    tolerances.map(|tolerance| {
        world.settings.tolerance = tolerance;
        let done = work_done(&world, &apps, &world.run("fifo", "rgpu-shared"));
        done.into_iter().map(|done| (done - 1.0).abs()).fold(0.0, f64::max)
    })
}

#[test]
fn a_fabric_that_joins_all_jobs_stays_within_the_tolerance() {
    // All CPUs are on two switches and all GPUs on five others, so an uplink has dozens of users.
    let nodes = [vec![(10, 0); 6], vec![(0, 4); 15]].concat();
    let [error] = errors(1, &nodes, 60, [0.001]);
    assert!(error < 0.001, "{error}");
}

proptest! {
    #![proptest_config(cases(12))]

    #[test]
    fn the_incremental_solver_agrees_with_the_full_solve(seed: u64) {
        let nodes = [(3, 0), (3, 1), (3, 0), (2, 0), (0, 2), (1, 2), (0, 1)];
        let [tight, usual] = errors(seed, &nodes, 16, [1e-9, 0.001]);
        prop_assert!(tight < 1e-6 && usual < 0.001, "{tight}, {usual}");
    }
}
