//! Slurm's backfill and node selection, rule by rule. `tests/cli/slurm.rs` holds them against real recordings.

use crate::world::{World, nodes, paths, seconds, starts};

fn slurm(nodes: &[(u64, u32)]) -> World {
    World { select: "slurm", ..World::of(nodes) }
}

fn backfilled(world: &World) -> Vec<f64> {
    starts(&world.run("slurm-backfill", "gres"))
}

/// Job 1 needs both nodes, and reserves them from 100 s. Job 2 arrives at 2 s and would fit beside job 0.
fn behind_a_reservation(runtime: f64) -> World {
    slurm(&[(4, 0); 2]).job(0.0, 100.0, (1, 4, 0)).job(1.0, 50.0, (2, 1, 0)).job(2.0, runtime, (1, 1, 0))
}

#[test]
fn a_reservation_holds_whole_nodes() {
    assert_eq!(backfilled(&behind_a_reservation(90.0)), [0.0, 100.0, 2.0]);
    // Three CPUs of the second node would be spare at 100 s, which EASY gives out and Slurm does not.
    assert_eq!(backfilled(&behind_a_reservation(200.0)), [0.0, 100.0, 100.0]);
    assert_eq!(starts(&behind_a_reservation(200.0).run("easy", "gres")), [0.0, 100.0, 2.0]);
}

#[test]
fn every_waiting_job_gets_a_reservation() {
    // Job 3 would spare the two nodes of job 1, and delay job 2, which needs all four.
    let world = slurm(&[(1, 0); 4]).job(0.0, 100.0, (3, 1, 0)).job(1.0, 100.0, (2, 1, 0)).job(2.0, 100.0, (4, 1, 0));
    assert_eq!(backfilled(&world.job(3.0, 300.0, (1, 1, 0))), [0.0, 100.0, 200.0, 300.0]);
}

#[test]
fn backfill_waits_for_its_interval() {
    // The first pass is at 0 s. Job 1 arrives before the next is due, and from then on they keep their rhythm.
    let mut world = behind_a_reservation(10.0).job(67.0, 5.0, (1, 1, 0));
    world.backfill.interval = seconds(30.0);
    assert_eq!(backfilled(&world), [0.0, 100.0, 30.0, 90.0]);
}

#[test]
fn nothing_is_reserved_beyond_the_window() {
    let mut world = behind_a_reservation(200.0);
    world.backfill.window = seconds(60.0);
    assert_eq!(backfilled(&world)[2], 2.0);
}

#[test]
fn the_resolution_brings_a_reservation_forward() {
    // The reservation begins at 60 s, and job 2 would end at 92 s.
    let mut world = behind_a_reservation(90.0);
    world.backfill.resolution = seconds(60.0);
    assert_eq!(backfilled(&world)[2], 100.0);
}

#[test]
fn a_pass_tries_only_so_many_jobs() {
    for (limit, start) in [(1, 100.0), (2, 2.0)] {
        let [mut in_all, mut by_user, mut by_partition] = [(); 3].map(|()| behind_a_reservation(10.0));
        (in_all.backfill.max_job_test, by_user.backfill.max_job_user) = (limit, limit);
        by_partition.backfill.max_job_part = limit;
        assert_eq!([&in_all, &by_user, &by_partition].map(|world| backfilled(world)[2]), [start; 3]);
        by_user.jobs[2].user = Some("another".into());
        assert_eq!(backfilled(&by_user)[2], 2.0);
    }
}

#[test]
fn running_jobs_are_released_in_batches_whose_window_doubles_or_grows_in_steps() {
    // Job 3 could start at 200 s on the first two nodes, and job 4 would hold a CPU of the first until 212 s. The first
    // end is at 100 s, so the mark is at 120 s. Doubled twice, the window reaches 240 s and takes in the end at 230 s,
    // and the reservation begins only then. In steps of a second it stops at 200 s.
    let mut world =
        slurm(&[(4, 0); 3]).job(0.0, 100.0, (1, 3, 0)).job(0.0, 200.0, (1, 4, 0)).job(0.0, 230.0, (1, 4, 0));
    world = world.job(1.0, 50.0, (2, 4, 0)).job(2.0, 210.0, (1, 1, 0));
    assert_eq!(backfilled(&world)[3..], [212.0, 2.0]);
    world.backfill.window_linear = seconds(1.0);
    // Once job 0 has gone, the two ends are in the first batch, and job 4 starts after all.
    assert_eq!(backfilled(&world)[4], 100.0);
}

#[test]
fn of_a_lender_only_the_lent_gpus_are_reserved() {
    // Only the first node has the CPUs for job 1, which will borrow one GPU of the second at 100 s. Jobs 2 and 3 both
    // outlast that. The first takes the other GPU; the second must wait, but a job without GPUs need not.
    let world = slurm(&[(8, 0), (4, 2)])
        .job(0.0, 100.0, (1, 8, 0))
        .job(1.0, 50.0, (1, 8, 1))
        .job(2.0, 500.0, (1, 1, 1))
        .job(3.0, 500.0, (1, 1, 1))
        .job(4.0, 500.0, (1, 1, 0));
    let outcome = world.run("slurm-backfill", "rgpu-exclusive");
    assert_eq!(starts(&outcome), [0.0, 100.0, 2.0, 150.0, 4.0]);
    assert_eq!(paths(&outcome, 1), [(0, 1)]);
}

#[test]
fn a_job_is_not_backfilled_if_remoting_makes_it_outlast_the_gap() {
    // Remote copies take twice as long, so job 2 needs 120 s. The GPU's node is reserved from 100 s.
    let world = |runtime| {
        slurm(&[(4, 1), (1, 0)]).app("h2d = '1 GB'").job(0.0, 100.0, (1, 4, 0)).job(1.0, 50.0, (1, 4, 0)).job(
            2.0,
            runtime,
            (1, 1, 1),
        )
    };
    assert_eq!(starts(&world(60.0).run("slurm-backfill", "rgpu-exclusive"))[2], 100.0);
    assert_eq!(starts(&world(40.0).run("slurm-backfill", "rgpu-exclusive"))[2], 2.0);
}

/// Where a job goes on idle nodes of so many CPUs. Those with none part the runs.
fn chosen(cpus: &[u64], shape: (u32, u64, u32)) -> Vec<usize> {
    let world = slurm(&cpus.iter().map(|&cpus| (cpus, 1)).collect::<Vec<_>>());
    nodes(&world.job(0.0, 1.0, shape).run("fifo", "gres"), 0)
}

#[test]
fn a_job_takes_the_tightest_run_of_neighbours() {
    assert_eq!(chosen(&[8, 8, 8, 0, 8, 4], (2, 2, 0)), [4, 5]);
    assert_eq!(chosen(&[8, 8, 8, 0, 8, 4], (1, 2, 0)), [5]);
    // No run is long enough: the greatest first, and then the tightest single node.
    assert_eq!(chosen(&[8, 0, 8, 8, 0, 4], (3, 2, 0)), [2, 3, 5]);
    // For a job with GPUs every node offers the same.
    assert_eq!(chosen(&[8, 4, 4, 0, 16, 8], (1, 2, 1)), [4]);
}

#[test]
fn a_later_short_run_with_a_greater_offer_displaces_one_that_is_long_enough() {
    assert_eq!(chosen(&[4, 8, 0, 32], (2, 2, 0)), [3, 0]);
    assert_eq!(chosen(&[32, 0, 4, 8], (2, 2, 0)), [2, 3]);
}

#[test]
fn lighter_nodes_go_first() {
    let mut world = slurm(&[(4, 0), (8, 0), (4, 0)]).job(0.0, 1.0, (1, 1, 0)).job(0.0, 1.0, (2, 1, 0));
    let cluster = world.cluster();
    cluster.nodes().zip([20, 5, 10]).for_each(|(node, weight)| world.spec.set_weight(node, weight));
    let outcome = world.run("fifo", "gres");
    assert_eq!([nodes(&outcome, 0), nodes(&outcome, 1)], [vec![1], vec![1, 2]]);
}
