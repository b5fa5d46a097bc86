//! The selections with a score, by hand and against the definition of fragmentation in Weng et al.

use proptest::prelude::*;
use rand::RngExt;
use rgpusim_sim::{GpuMemory, Outcome, Partition};

use crate::random::{cases, rng};
use crate::world::{World, paths, runs, seconds};

/// CPUs, GPUs, and the thousandths of each GPU.
type Pod = (u64, u32, u16);

fn aware(nodes: &[(u64, u32)]) -> World {
    World { select: "fragmentation-aware", ..World::of(nodes) }
}

fn pod(world: World, submit: f64, (cpus, gpus, part): Pod) -> World {
    let memory = if part < 1000 { GpuMemory::Thousandths(part) } else { GpuMemory::Whole };
    world.job(submit, 1000.0, (1, cpus, gpus)).with(|job| job.gpu_memory = Some(memory))
}

fn first_gpus(outcome: &Outcome) -> Vec<usize> {
    runs(outcome).iter().map(|run| run.allocation.grants()[0].gpu.index()).collect()
}

/// A node's free CPUs, and the free thousandths of each GPU.
#[derive(Debug, Clone)]
struct Node(u64, Vec<u16>);

impl Node {
    /// The thousandths that the pods could not use, summed.
    fn fragments(&self, pods: &[Pod]) -> i64 {
        let unusable = |&(cpus, gpus, part): &Pod| {
            let fits =
                gpus > 0 && cpus <= self.0 && self.1.iter().filter(|&&free| free >= part).count() >= gpus as usize;
            self.1.iter().filter(|&&free| !fits || free < part).map(|&free| i64::from(free)).sum::<i64>()
        };
        pods.iter().map(unusable).sum()
    }

    /// The node after a pod, for each way to give it GPUs.
    fn choices(&self, (cpus, gpus, part): Pod) -> Vec<Self> {
        let take = |mask: u32| {
            let left = (0..).zip(&self.1).map(|(slot, free)| free.checked_sub(part * (mask >> slot & 1) as u16));
            Some(Self(self.0.checked_sub(cpus)?, left.collect::<Option<_>>()?))
        };
        (0..1u32 << self.1.len()).filter(|mask| mask.count_ones() == gpus).filter_map(take).collect()
    }
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn no_choice_of_node_and_gpus_fragments_less(seed: u64) {
        let mut rng = rng(seed);
        let sizes: Vec<(u64, u32)> = (0..5).map(|_| (rng.random_range(4..24), rng.random_range(0..5))).collect();
        // Up to 32 arrivals, the mix counts each at once. Eighths of a GPU are whole bytes.
        let pods: Vec<Pod> = (0..32)
            .map(|_| {
                let gpus = [0, 1, 1, 1, 1, 2][rng.random_range(0..6)];
                (rng.random_range(0..6), gpus, if gpus == 1 { 125 * rng.random_range(1..9) } else { 1000 })
            })
            .collect();
        let mut world = (0..).zip(&pods).fold(aware(&sizes), |world, (index, &it)| pod(world, f64::from(index), it));
        world.settings.horizon = Some(seconds(100.0));
        let (cluster, outcome) = (world.cluster(), world.run("greedy", "gres-shared"));
        let mut nodes: Vec<Node> = sizes.iter().map(|&(cpus, gpus)| Node(cpus, vec![1000; gpus as usize])).collect();
        for (index, (&pod, fate)) in pods.iter().zip(&outcome.fates).enumerate() {
            let growth = |before: &Node, after: &Node| after.fragments(&pods[..=index]) - before.fragments(&pods[..=index]);
            let least = |node: &Node| node.choices(pod).iter().map(|after| growth(node, after)).min();
            let best = nodes.iter().enumerate().filter_map(|(number, node)| Some((least(node)?, number))).min();
            let taken = fate.execution().map(|run| {
                let number = run.allocation.nodes()[0].index();
                let before = nodes[number].clone();
                nodes[number].0 -= pod.0;
                run.allocation.grants().iter().for_each(|grant| nodes[number].1[cluster.slot(grant.gpu) as usize] -= pod.2);
                (growth(&before, &nodes[number]), number)
            });
            prop_assert_eq!(taken, best);
        }
    }
}

#[test]
fn a_job_passes_over_the_fullest_gpu_if_the_rest_of_it_would_be_useless() {
    // The first two jobs leave 500 and 375, and five of 250 follow. If the third takes the first GPU, the two large jobs
    // can use neither 250 nor 375: 2 * 625 in all. If it takes the fuller, nobody can use the 125 that it leaves, and
    // the job of 625 not the 500 either: 7 * 125 + 500, which is more.
    let pods = [(1, 1, 500), (1, 1, 625), (1, 1, 250)];
    let world = pods.into_iter().fold(aware(&[(8, 2)]), |world, it| pod(world, 0.0, it));
    let world = (0..4).fold(world, |world, _| pod(world, 0.0, (1, 1, 250)));
    for placement in ["gres-shared", "rgpu-shared"] {
        assert_eq!(first_gpus(&world.run("fifo", placement))[..3], [0, 1, 0]);
    }
    assert_eq!(first_gpus(&World { select: "least-slack", ..world }.run("fifo", "gres-shared"))[..3], [0, 1, 1]);
}

#[test]
fn a_cpu_job_strands_no_gpu_for_jobs_that_have_arrived_and_knows_of_no_others() {
    // Six CPUs of node 0 would leave too few for the GPU job; node 1 keeps enough.
    let node_of_cpu_job = |gpu_job_submit, placement| {
        let world = aware(&[(8, 1), (16, 1)]).job(0.0, 10.0, (1, 6, 0)).job(gpu_job_submit, 10.0, (1, 4, 1));
        runs(&world.run("easy", placement))[0].allocation.nodes()[0].index()
    };
    for placement in crate::world::PLACEMENTS {
        assert_eq!([node_of_cpu_job(0.0, placement), node_of_cpu_job(1.0, placement)], [1, 0]);
    }
}

#[test]
fn a_job_of_two_nodes_takes_the_model_that_it_fragments_least() {
    // One GPU of each of the first two nodes would leave them useless to the job of two GPUs in a node.
    let world = aware(&[(8, 2), (8, 2)]).node(8, 1, "other", 1.0).node(8, 1, "other", 1.0);
    let world = world.job(0.0, 10.0, (2, 1, 2)).job(0.0, 10.0, (1, 1, 2));
    assert_eq!(paths(&world.run("fifo", "gres"), 0), [(2, 2), (3, 3)]);
}

#[test]
fn a_job_borrows_the_gpu_that_is_of_least_use_to_others() {
    // Only node 0 has CPUs for the first job. Node 2 has none, so its GPU is all fragment; node 1's suits the second.
    let world = pod(pod(aware(&[(8, 0), (2, 1), (0, 1)]), 0.0, (8, 1, 500)), 0.0, (2, 1, 1000));
    for placement in ["rgpu-exclusive", "rgpu-shared"] {
        assert_eq!(paths(&world.run("fifo", placement), 0), [(0, 2)]);
    }
}

#[test]
fn least_slack_weighs_cpus_and_gpus_alike() {
    // Free parts of 16 CPUs and 4 GPUs: 1 + 1/4, 1/4 + 1, and 1/2 + 1/2. `best-fit` goes by the GPUs alone.
    let world = World::of(&[(16, 1), (4, 4), (8, 2)]).job(0.0, 10.0, (1, 1, 1));
    let node = |select| paths(&World { select, ..world.clone() }.run("fifo", "gres"), 0)[0].0;
    assert_eq!([node("least-slack"), node("best-fit")], [2, 0]);
}

#[test]
fn a_job_takes_the_gpu_that_another_partition_has_no_use_for() {
    // The nodes are alike, but the second job may use only the first.
    let mut world = aware(&[(8, 1), (8, 1)]).job(0.0, 10.0, (1, 1, 1)).job(0.0, 10.0, (1, 1, 1));
    world.jobs[1].partition = Some("first".into());
    world.spec.add_partition(Partition::new("first", world.cluster().nodes().take(1).collect()));
    assert_eq!(first_gpus(&world.run("fifo", "gres")), [1, 0]);
}
