//! `rgpu-adaptive`: as `rgpu-exclusive`, but a job waits for local GPUs where that is expected to end it sooner.
//!
//! The wait comes from the running jobs' expected ends. The job assumes that no other will take those GPUs first.

use rgpusim_sim::{Allocation, ModelId, NodeId, Placement, Request, Time, View};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::RgpuExclusive;
use crate::Options;

pub(crate) struct RgpuAdaptive(RgpuExclusive);

impl RgpuAdaptive {
    pub(crate) fn new(options: &Options) -> Self {
        Self(RgpuExclusive::new(options))
    }
}

impl Placement for RgpuAdaptive {
    fn place(&self, request: &Request, view: &View<'_>) -> Option<Allocation> {
        self.0.place(request, view)
    }

    fn declines(&self, request: &Request, walltime: Time, offer: &Allocation, view: &View<'_>) -> bool {
        if offer.remote_gpus() == 0 {
            return false;
        }
        let remote = walltime.scaled(view.stretch(request, offer));
        request.models().iter().any(|model| {
            let worth_waiting = remote - walltime.scaled(view.local_stretch(request, model));
            is_local_before(view.now() + worth_waiting, request, model, view)
        })
    }
}

/// What the jobs that end in time give back to one node.
#[derive(Default)]
struct Returned {
    milli_cpus: u64,
    memory: u64,
    gpus: u32,
}

/// Whether enough nodes are expected to have the job's CPUs, memory and GPUs before `deadline`.
fn is_local_before(deadline: Time, request: &Request, model: ModelId, view: &View<'_>) -> bool {
    let cluster = view.cluster();
    let with_one_more = (request.gpus() % request.nodes()) as usize;
    // So many nodes with so many GPUs each. The second need is empty if the GPUs divide evenly.
    let mut needs = [(request.nodes() as usize, request.gpus() / request.nodes()), (with_one_more, request.gpus_at(0))]
        .map(|(nodes, gpus)| {
            let mut found = view.clients(request);
            found.intersect(&view.nodes_with_idle_gpus(model.into(), gpus));
            (nodes.saturating_sub(found.len()), gpus, found)
        });
    let mut returned: FxHashMap<NodeId, Returned> = FxHashMap::with_capacity_and_hasher(64, FxBuildHasher);
    for job in view.running(..deadline).filter(|job| job.expected_end() < deadline) {
        let (theirs, allocation) = (job.job().request(), job.allocation());
        for &node in allocation.nodes() {
            let back = returned.entry(node).or_default();
            back.milli_cpus += theirs.cpus().milli();
            back.memory += theirs.memory().get();
        }
        allocation.grants().iter().for_each(|grant| returned.entry(grant.host).or_default().gpus += 1);
        for host in allocation.serving_hosts(cluster) {
            returned.entry(host).or_default().milli_cpus += cluster.serving_cpus().milli();
        }
        let lenders = allocation.grants().iter().filter(|grant| grant.is_remote()).map(|grant| grant.host);
        for node in allocation.nodes().iter().copied().chain(lenders) {
            let back = &returned[&node];
            let is_client = request.may_run_on(node)
                && request.may_use_gpus_of(node)
                && view.free_cpus(node).milli() + back.milli_cpus >= request.cpus().milli()
                && view.free_memory(node).get() + back.memory >= request.memory().get();
            let is_of_model = cluster.gpus_in(node).next().is_some_and(|gpu| cluster.model_of(gpu) == model);
            let idle = if is_of_model { view.idle_gpus_in(node) + back.gpus } else { 0 };
            for (missing, gpus, found) in &mut needs {
                if is_client && idle >= *gpus && !found.contains(node) {
                    found.insert(node);
                    *missing = missing.saturating_sub(1);
                }
            }
        }
        if needs.iter().all(|&(missing, ..)| missing == 0) {
            return true;
        }
    }
    false
}
