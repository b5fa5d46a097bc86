//! Partitions confine every placement, and hold up only the jobs that share their nodes.

use rgpusim_sim::{Confinement, Fate};

use crate::world::{World, paths, seconds, starts};

fn reason(world: &World) -> String {
    match world.run("fifo", "rgpu-exclusive").fates.pop() {
        Some(Fate::Rejected(reason)) => reason.to_string(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_waiting_job_holds_up_its_partition_and_keeps_its_nodes() {
    // Job 1 waits for the first node. Job 2 is behind it, job 3 has a node of its own, and job 4 may not take the spare
    // CPU of the first node, so it follows job 3.
    let world = World::of(&[(4, 0), (1, 0)]).partition("a", &[0], |_| {}).partition("all", &[0, 1], |_| {});
    let world = [(100.0, 3, "a"), (10.0, 4, "a"), (10.0, 1, "a"), (20.0, 1, "all"), (10.0, 1, "all")]
        .into_iter()
        .fold(world, |world, (runtime, cpus, name)| world.job(0.0, runtime, (1, cpus, 0)).sent_to(name));
    assert_eq!(starts(&world.run("fifo", "gres")), [0.0, 100.0, 110.0, 0.0, 20.0]);
}

#[test]
fn a_higher_tier_goes_first_under_every_queue() {
    let world = World::of(&[(1, 0)]).partition("low", &[0], |_| {}).partition("high", &[0], |high| high.tier = 2);
    let world = [(0.0, "low"), (1.0, "low"), (2.0, "high")]
        .into_iter()
        .fold(world, |world, (submit, name)| world.job(submit, 10.0, (1, 1, 0)).sent_to(name));
    for queue in ["fifo", "easy", "conservative", "slurm-backfill"] {
        assert_eq!(starts(&world.run(queue, "gres")), [0.0, 20.0, 10.0], "{queue}");
    }
}

#[test]
fn the_confinement_says_which_nodes_and_gpus_a_job_may_use() {
    // The partition is the first node. A first job takes either its CPUs or its GPU, for 100 s.
    let second_job = |first: (u32, u64, u32), confinement| {
        let mut world = World::of(&[(4, 1), (4, 1)]).partition("own", &[0], |own| own.is_default = true);
        world.settings.confinement = confinement;
        let outcome = world.job(0.0, 100.0, first).job(0.0, 10.0, (1, 1, 1)).run("fifo", "rgpu-exclusive");
        (starts(&outcome)[1], paths(&outcome, 1)[0])
    };
    let (no_cpus, no_gpu, waits) = ((1, 4, 0), (1, 1, 1), (100.0, (0, 0)));
    for (confinement, expected) in [
        (Confinement::Strict, [waits, waits]),
        (Confinement::AnyNode, [(0.0, (1, 0)), waits]),
        (Confinement::AnyGpu, [waits, (0.0, (0, 1))]),
        (Confinement::Open, [(0.0, (1, 1)); 2]),
    ] {
        assert_eq!([no_cpus, no_gpu].map(|first| second_job(first, confinement)), expected, "{confinement:?}");
    }
}

#[test]
fn a_job_that_its_partition_cannot_run_is_rejected_with_the_cause() {
    let world = || World::of(&[(4, 1), (8, 1)]).partition("small", &[0], |small| small.max_time = Some(seconds(60.0)));
    let sent = |runtime, shape, name| reason(&world().job(0.0, runtime, shape).sent_to(name));
    assert_eq!(sent(1.0, (1, 1, 0), "large"), "the cluster has no partition `large`");
    assert_eq!(sent(61.0, (1, 1, 0), "small"), "its walltime is over the 60 s that the partition `small` allows");
    let extended = world().job(0.0, 61.0, (1, 1, 0)).sent_to("small").with(|job| job.has_run = true);
    assert_eq!(starts(&extended.run("fifo", "gres")), [0.0]);
    let typed = world().job(0.0, 1.0, (1, 1, 1)).with(|job| job.gpu_models = Some(["a100".to_owned()].into()));
    assert_eq!(reason(&typed), "needs the GPU model `a100`; the cluster has plain");
    assert_eq!(sent(60.0, (1, 8, 0), "small"), "needs a node with 8 CPUs; the partition `small` has 0");
    assert_eq!(
        sent(60.0, (1, 1, 2), "small"),
        "needs 2 GPUs of one model; the partition `small` has 1 that it can use"
    );
}
