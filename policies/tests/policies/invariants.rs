//! What must hold of any schedule. Each check replays the outcome on a ledger of its own.

use std::collections::BTreeMap;

use proptest::prelude::*;
use rgpusim_sim::*;

use crate::random::{cases, site_world, uneven_world};
use crate::world::{PLACEMENTS, World, seconds};

const QUEUES: [&str; 6] = ["fifo", "easy", "sjf", "conservative", "greedy", "slurm-backfill"];

/// What is in use, summed from the jobs.
#[derive(Default)]
struct Ledger {
    cpus: BTreeMap<NodeId, u64>,
    memory: BTreeMap<NodeId, u64>,
    gpu_memory: BTreeMap<GpuId, u64>,
    gpu_jobs: BTreeMap<GpuId, u32>,
}

fn gpu_need(world: &World, job: &JobSpec, capacity: u64) -> u64 {
    match (job.gpu_memory, world.apps[job.app.unwrap()].gpu_memory()) {
        (Some(GpuMemory::Thousandths(part)), _) => capacity * u64::from(part) / 1000,
        (_, Some(bytes)) => bytes.get(),
        _ => capacity,
    }
}

fn accepts(world: &World, job: &JobSpec, model: &GpuModel) -> bool {
    gpu_need(world, job, model.memory.get()) <= model.memory.get()
        && (job.gpu_models.is_none() || model.name == "small")
}

impl Ledger {
    fn of<'a>(world: &World, cluster: &Cluster, jobs: impl Iterator<Item = (&'a JobSpec, &'a Execution)>) -> Self {
        let mut ledger = Self::default();
        for (job, run) in jobs {
            for &node in run.allocation.nodes() {
                *ledger.cpus.entry(node).or_default() += job.shape.cpus.milli();
                *ledger.memory.entry(node).or_default() += job.shape.memory.get();
            }
            for grant in run.allocation.grants() {
                let capacity = cluster.model(cluster.model_of(grant.gpu)).memory.get();
                *ledger.gpu_memory.entry(grant.gpu).or_default() += gpu_need(world, job, capacity);
                *ledger.gpu_jobs.entry(grant.gpu).or_default() += 1;
            }
        }
        ledger
    }

    /// The most of a job's GPUs that any choice of nodes makes local; `None` if it does not fit even pooled.
    fn most_local(&self, world: &World, cluster: &Cluster, job: &JobSpec) -> Option<u32> {
        let Shape { nodes, cpus, memory, gpus } = job.shape;
        let used = |of: &BTreeMap<NodeId, u64>, node| of.get(&node).copied().unwrap_or(0);
        let clients = cluster.nodes().filter(|&node| {
            used(&self.cpus, node) + cpus.milli() <= cluster.cpus(node).milli()
                && used(&self.memory, node) + memory.get() <= cluster.memory(node).get()
        });
        let clients: Vec<NodeId> = clients.collect();
        if clients.len() < nodes as usize || gpus == 0 {
            return (clients.len() >= nodes as usize).then_some(0);
        }
        let on_model = |model| {
            let idle = |node| {
                cluster
                    .gpus_in(node)
                    .filter(|gpu| cluster.model_of(*gpu) == model && !self.gpu_jobs.contains_key(gpu))
                    .count() as u32
            };
            let mut stocks: Vec<u32> = clients.iter().map(|&node| idle(node)).collect();
            stocks.sort_by(|a, b| b.cmp(a));
            let local = (0..nodes)
                .zip(stocks)
                .map(|(rank, stock)| stock.min(gpus / nodes + u32::from(rank < gpus % nodes)))
                .sum();
            (cluster.nodes().map(idle).sum::<u32>() >= gpus).then_some(local)
        };
        cluster.models().filter(|&model| accepts(world, job, cluster.model(model))).filter_map(on_model).max()
    }
}

fn started<'a>(world: &'a World, outcome: &'a Outcome) -> Vec<(&'a JobSpec, &'a Execution)> {
    world.jobs.iter().zip(&outcome.fates).filter_map(|(job, fate)| Some((job, fate.execution()?))).collect()
}

proptest! {
    #![proptest_config(cases(150))]

    #[test]
    fn nothing_is_over_allocated(seed: u64) {
        let world = uneven_world(seed);
        let cluster = world.cluster();
        for (queue, placement) in QUEUES.into_iter().flat_map(|queue| PLACEMENTS.map(|placement| (queue, placement))) {
            let outcome = world.run(queue, placement);
            let jobs = started(&world, &outcome);
            let most_jobs = if placement.ends_with("shared") { world.settings.max_jobs_per_gpu } else { 1 };
            for &(job, run) in &jobs {
                let (grants, now) = (run.allocation.grants(), run.start);
                prop_assert_eq!((run.allocation.nodes().len(), grants.len()), (job.shape.nodes as usize, job.shape.gpus as usize));
                prop_assert!(grants.iter().all(|grant| cluster.model_of(grant.gpu) == cluster.model_of(grants[0].gpu)));
                prop_assert!(grants.iter().all(|grant| accepts(&world, job, cluster.model(cluster.model_of(grant.gpu)))));
                prop_assert!(placement.starts_with("rgpu") || run.allocation.remote_gpus() == 0);
                let ledger = Ledger::of(&world, &cluster, jobs.iter().copied().filter(|(_, run)| run.start <= now && now < run.end));
                prop_assert!(ledger.cpus.iter().all(|(&node, &used)| used <= cluster.cpus(node).milli()));
                prop_assert!(ledger.memory.iter().all(|(&node, &used)| used <= cluster.memory(node).get()));
                prop_assert!(ledger.gpu_memory.iter().all(|(&gpu, &used)| used <= cluster.model(cluster.model_of(gpu)).memory.get()));
                prop_assert!(ledger.gpu_jobs.values().all(|&jobs| jobs <= most_jobs));
            }
            let Usage { holding: Holding { held: gpu_held, stranded: gpu_stranded, remote: gpu_remote, .. }, gpu_kernels, gpu_recoverable, .. } = outcome.usage;
            let gpu_time = cluster.gpus().len() as f64 * (outcome.span.end - outcome.span.start).seconds();
            prop_assert!(gpu_kernels <= gpu_held * 1.002 && gpu_remote <= gpu_held && gpu_recoverable <= gpu_stranded);
            prop_assert!(gpu_held + gpu_stranded <= gpu_time + 1e-6);
        }
    }

    #[test]
    fn every_job_completes_or_is_rejected_because_it_cannot_fit(seed: u64) {
        let world = uneven_world(seed);
        let cluster = world.cluster();
        for (queue, placement) in QUEUES.into_iter().flat_map(|queue| PLACEMENTS.map(|placement| (queue, placement))) {
            let outcome = world.run(queue, placement);
            prop_assert_eq!(outcome.fates.len(), world.jobs.len());
            for (job, fate) in world.jobs.iter().zip(&outcome.fates) {
                let local = Ledger::default().most_local(&world, &cluster, job);
                let fits = if placement.starts_with("rgpu") { local.is_some() } else { local == Some(job.shape.gpus) };
                match fate {
                    Fate::Completed(run) => prop_assert!(fits && job.submit <= run.start && run.start <= run.end),
                    Fate::Rejected(reason) => prop_assert!(!fits && !reason.is_empty()),
                    other => prop_assert!(false, "{other:?}"),
                }
            }
        }
    }

    #[test]
    fn at_a_site_every_job_ends_within_its_partition_and_its_limit(seed: u64) {
        let world = site_world(seed);
        let (cluster, settings) = (world.cluster(), &world.settings);
        let keeps_nodes = matches!(settings.confinement, Confinement::Strict | Confinement::AnyGpu);
        let keeps_gpus = matches!(settings.confinement, Confinement::Strict | Confinement::AnyNode);
        for placement in PLACEMENTS {
            let outcomes = QUEUES.map(|queue| world.run(queue, placement));
            let rejected = |outcome: &Outcome| outcome.fates.iter().map(|fate| fate.execution().is_none()).collect::<Vec<_>>();
            for outcome in &outcomes {
                prop_assert_eq!(rejected(outcome), rejected(&outcomes[0]));
                prop_assert!(outcome.fates.iter().all(|fate| matches!(fate, Fate::Completed(_) | Fate::Killed(_) | Fate::Rejected(_))));
                for (job, run) in started(&world, outcome) {
                    let own = cluster.partitions().iter().find(|partition| Some(&*partition.name) == job.partition.as_deref());
                    let is_own = |node| own.is_none_or(|partition| partition.nodes.contains(&node));
                    prop_assert!((!keeps_nodes && job.shape.gpus > 0) || run.allocation.nodes().iter().all(|&node| is_own(node)));
                    prop_assert!(!keeps_gpus || run.allocation.grants().iter().all(|grant| is_own(grant.host)));
                    prop_assert!(!settings.kills_at_walltime || run.end - run.start <= job.walltime);
                }
            }
        }
    }

    #[test]
    fn easy_gives_one_schedule_whether_or_not_it_ranks_equal_jobs(seed: u64) {
        let mut world = uneven_world(seed);
        world.jobs.iter_mut().for_each(|job| job.app = Some(0));
        let plain = ["gres", "rgpu-exclusive"].map(|placement| world.run("easy", placement).fates);
        // With no partitions this weight is the same for all.
        world.priority.partition = 1;
        prop_assert_eq!(["gres", "rgpu-exclusive"].map(|placement| world.run("easy", placement).fates), plain);
    }

    #[test]
    fn a_horizon_only_cuts_the_schedule_short(seed: u64) {
        let mut world = uneven_world(seed);
        let whole = world.run("easy", "rgpu-shared");
        let horizon = seconds(305.0).min(world.jobs[0].submit + seconds(55.0));
        world.settings.horizon = Some(horizon);
        for ((job, whole), cut) in world.jobs.iter().zip(&whole.fates).zip(world.run("easy", "rgpu-shared").fates) {
            match whole.execution() {
                _ if job.submit > horizon => prop_assert_eq!(cut, Fate::NotSubmitted),
                Some(run) if run.start > horizon => prop_assert_eq!(cut, Fate::Waiting),
                Some(run) if run.end > horizon => prop_assert!(matches!(cut, Fate::Running(cut) if cut.start == run.start)),
                // The horizon closes the window, so the work in that differs.
                _ => {
                    let outline = |fate: &Fate| (std::mem::discriminant(fate), fate.execution().map(|run| (run.start, run.end, run.allocation.clone())));
                    prop_assert_eq!(outline(&cut), outline(whole));
                }
            }
        }
    }

    #[test]
    fn rgpu_exclusive_keeps_as_many_gpus_local_as_any_choice_of_nodes(seed: u64) {
        let mut world = uneven_world(seed);
        // So that the jobs which a starting job met can be told from their times and their order in the queue.
        world.jobs.retain(|job| job.runtime > Time::ZERO);
        world.jobs.sort_by_key(|job| job.submit);
        let cluster = world.cluster();
        for queue in ["fifo", "easy"] {
            let outcome = world.run(queue, "rgpu-exclusive");
            let jobs = started(&world, &outcome);
            for (index, &(job, run)) in jobs.iter().enumerate() {
                let met = jobs.iter().enumerate().filter(|&(other, (_, theirs))| (theirs.start, other) < (run.start, index) && run.start < theirs.end);
                let local = Ledger::of(&world, &cluster, met.map(|(_, &job)| job)).most_local(&world, &cluster, job);
                prop_assert_eq!(local, Some(job.shape.gpus - run.allocation.remote_gpus() as u32));
            }
        }
    }

    #[test]
    fn under_easy_with_exact_estimates_no_later_job_delays_the_first_in_the_queue(seed: u64) {
        let mut world = uneven_world(seed);
        world.jobs.retain(|job| job.runtime > Time::ZERO);
        world.jobs.sort_by_key(|job| job.submit);
        // An app with no traffic takes the time that was predicted.
        world.jobs.iter_mut().for_each(|job| (job.walltime, job.app) = (job.runtime, Some(0)));
        let cluster = world.cluster();
        for placement in ["gres", "rgpu-exclusive"] {
            let outcome = world.run("easy", placement);
            let jobs = started(&world, &outcome);
            for (index, &(job, run)) in jobs.iter().enumerate() {
                let first_from = jobs[..index].iter().map(|(_, run)| run.start).fold(job.submit, Time::max);
                let ahead = || jobs.iter().enumerate().filter(|&(other, (_, theirs))| other < index || theirs.start < first_from);
                let fits_at = |&time: &Time| {
                    let ledger = Ledger::of(&world, &cluster, ahead().map(|(_, &job)| job).filter(|(_, theirs)| theirs.end > time));
                    ledger.most_local(&world, &cluster, job).is_some_and(|local| placement != "gres" || local == job.shape.gpus)
                };
                let times = ahead().map(|(_, (_, theirs))| theirs.end.max(first_from)).chain([first_from]);
                prop_assert!(run.start <= times.filter(fits_at).min().unwrap());
            }
        }
    }
}
