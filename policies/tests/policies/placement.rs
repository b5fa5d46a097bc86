//! The choices of the placements and node selections, one scenario each.

use rgpusim_sim::Fate;

use crate::world::{World, ends, paths, runs, seconds, starts};

#[test]
fn best_fit_takes_the_tightest_node_and_keeps_cpu_jobs_off_idle_gpus() {
    let mut world = World::of(&[(4, 1), (8, 0), (6, 0)]).job(0.0, 10.0, (1, 4, 0));
    let node = |world: &World| runs(&world.run("fifo", "gres"))[0].allocation.nodes()[0].index();
    assert_eq!(node(&world), 0);
    world.select = "best-fit";
    assert_eq!(node(&world), 2);
}

#[test]
fn a_job_borrows_on_its_own_switch_first() {
    let world = World::of(&[(0, 1), (0, 0), (1, 0), (0, 1)]).fat_tree(2).job(0.0, 10.0, (1, 1, 1));
    assert_eq!(paths(&world.run("fifo", "rgpu-exclusive"), 0), [(2, 3)]);
}

#[test]
fn the_client_is_chosen_near_the_lender() {
    let world = World::of(&[(1, 0), (1, 0), (1, 0), (0, 1)]).fat_tree(2).job(0.0, 10.0, (1, 1, 1));
    assert_eq!(paths(&world.run("fifo", "rgpu-exclusive"), 0), [(2, 3)]);
}

#[test]
fn a_job_borrows_from_as_few_hosts_as_it_can() {
    let world = World::of(&[(1, 0), (0, 1), (0, 1), (0, 2)]).job(0.0, 10.0, (1, 1, 2));
    assert_eq!(paths(&world.run("fifo", "rgpu-exclusive"), 0), [(0, 3), (0, 3)]);
}

#[test]
fn gpus_of_two_models_do_not_add_up() {
    let world = World::of(&[(1, 1)]).node(1, 1, "other", 1.0).job(0.0, 10.0, (1, 1, 2));
    let reason = "needs 2 GPUs of one model; the cluster has 1 that it can use";
    assert_eq!(world.run("fifo", "rgpu-exclusive").fates, [Fate::Rejected(reason.into())]);
}

#[test]
fn spread_takes_the_gpu_that_is_least_busy_not_the_one_with_fewest_jobs() {
    // Node 0 runs one job at 90 %, and node 1 comes to run two at 10 %.
    let world = World::of(&[(9, 1), (9, 1)]).app("host = '1 ms'; kernel = '9 ms'; gpu_memory = '1 GiB'").job(
        0.0,
        99.0,
        (1, 1, 1),
    );
    let world = (0..3).fold(world.app("host = '9 ms'; kernel = '1 ms'; gpu_memory = '1 GiB'"), |world, _| {
        world.job(0.0, 99.0, (1, 1, 1))
    });
    assert_eq!(paths(&world.run("fifo", "gres-shared"), 3), [(1, 1)]);
}

#[test]
fn rgpu_shared_goes_remote_only_where_the_stretch_is_less() {
    // Beside the first job a cycle takes 200 + c ms, where c is its local copy. On the idle GPU it takes 100 + 2c.
    let busy = World::of(&[(2, 1), (0, 1)]).app("kernel = '100 ms'; gpu_memory = '1 GiB'").job(0.0, 99.0, (1, 1, 1));
    for (copy, host) in [("0.5 GB", 1), ("2 GB", 0)] {
        let world = busy.clone().app(&format!("kernel = '100 ms'; h2d = '{copy}'; gpu_memory = '1 GiB'")).job(
            0.0,
            99.0,
            (1, 1, 1),
        );
        assert_eq!(paths(&world.run("fifo", "rgpu-shared"), 1), [(0, host)]);
    }
}

#[test]
fn rgpu_adaptive_weighs_the_expected_wait_against_the_stretch() {
    // The remote GPU doubles the second job's 100 s, so it pays to wait for up to 100 s, by the first job's walltime.
    for (walltime, start) in [(99.0, 50.0), (101.0, 0.0)] {
        let world = World::of(&[(2, 1), (0, 1)]).job(0.0, 50.0, (1, 1, 1)).with(|job| job.walltime = seconds(walltime));
        let world = world.app("h2d = '1 GB'").job(0.0, 100.0, (1, 1, 1));
        for queue in ["fifo", "easy"] {
            assert_eq!(starts(&world.run(queue, "rgpu-adaptive"))[1], start);
        }
    }
}

#[test]
fn a_job_that_waits_for_a_local_gpu_keeps_its_claim_under_easy() {
    // Job 2 would take the CPUs that job 1 needs beside the local GPU at 50 s, and leave it only the remote one.
    let world =
        World::of(&[(3, 1), (0, 1), (2, 0)]).job(0.0, 50.0, (1, 1, 1)).app("h2d = '1 GB'").job(0.0, 100.0, (1, 2, 1));
    let outcome = world.job(1.0, 500.0, (1, 2, 0)).run("easy", "rgpu-adaptive");
    assert_eq!((ends(&outcome), paths(&outcome, 1)), (vec![50.0, 150.0, 501.0], vec![(0, 0)]));
}
