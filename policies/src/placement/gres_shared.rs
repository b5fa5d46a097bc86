//! `gres-shared`: GPUs of the job's own nodes, shared while their memory lasts.

use rgpusim_sim::{Allocation, GpuId, ModelId, NodeId, Placement, Request, View};
use smallvec::SmallVec;

use super::gres::open_local;
use super::search::{Locality, Search};
use crate::{Options, Sharing};

pub(crate) struct GresShared(Options);

impl GresShared {
    pub(crate) fn new(options: &Options) -> Self {
        Self(options.clone())
    }
}

impl Placement for GresShared {
    fn place(&self, request: &Request, view: &View<'_>) -> Option<Allocation> {
        shared_local(&Search::new(request, view, &self.0, Allocation::shared)?)
    }
}

/// The best local GPUs with room, on whichever nodes.
pub(super) fn shared_local(search: &Search<'_>) -> Option<Allocation> {
    if search.scoring.is_some() || search.request.gpus() == 0 || !search.request.can_share() {
        return open_local(search);
    }
    if search.options.sharing == Sharing::Spread
        && let Some(idle) = open_local(search)
    {
        return Some(idle);
    }
    let allocations = search.request.models().iter().filter_map(|model| {
        let nodes = nodes_with_best_gpus(search, model, Locality::All)?;
        Some(
            search.allocate(&nodes, |_, node, count| best_gpus_in(search, node, count).into_iter().map(|(_, gpu)| gpu)),
        )
    });
    allocations.min_by_key(|allocation| allocation.grants().iter().map(|grant| rank(search, grant.gpu)).sum::<u64>())
}

pub(super) fn nodes_with_best_gpus(search: &Search<'_>, model: ModelId, locality: Locality) -> Option<Vec<NodeId>> {
    let with_gpus = |count| search.view.nodes_with_gpu_room(search.request, model, count);
    search.nodes(locality, with_gpus, |candidates, count, gpus, chosen| {
        let cost = |node| best_gpus_in(search, node, gpus as usize).iter().map(|&(rank, _)| rank).sum();
        search.select_cheapest(candidates, count, gpus, chosen, cost);
    })
}

/// Up to `count` GPUs of a node that have room, with their ranks.
pub(super) fn best_gpus_in(search: &Search<'_>, node: NodeId, count: usize) -> SmallVec<[(u64, GpuId); 8]> {
    let with_room = search.view.cluster().gpus_in(node).filter(|&gpu| search.view.has_room(search.request, gpu));
    let ranked = with_room.map(|gpu| (rank(search, gpu), gpu));
    if count == 1 {
        return ranked.min().into_iter().collect();
    }
    let mut ranked: SmallVec<_> = ranked.collect();
    ranked.sort_unstable();
    ranked.truncate(count);
    ranked
}

/// Lower is better: the load under `spread`, and the free part of the memory under `pack`. The jobs break ties.
pub(super) fn rank(search: &Search<'_>, gpu: GpuId) -> u64 {
    const MOST_JOBS: u64 = 1023;
    let (view, cluster) = (search.view, search.view.cluster());
    let jobs = u64::from(view.jobs_on(gpu)).min(MOST_JOBS);
    let (measure, tie) = match search.options.sharing {
        Sharing::Spread => (view.gpu_load(gpu), jobs),
        Sharing::Pack => {
            let capacity = cluster.model(cluster.model_of(gpu)).memory.get();
            (view.free_gpu_memory(gpu).get() as f64 / capacity as f64, MOST_JOBS - jobs)
        }
    };
    (measure * 1e6 + 0.5) as u64 * (MOST_JOBS + 1) + tie
}
