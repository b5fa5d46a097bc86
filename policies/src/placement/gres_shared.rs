//! `gres-shared`: GPUs of the job's own nodes, shared while their memory lasts.

use rgpusim_sim::{
    Allocation, GpuAccess, GpuId, GpuOrder, ModelId, ModelSet, NodeId, Placement, Request, Searches, View,
};
use smallvec::SmallVec;

use super::gres::{has_idle_local, open_local};
use super::search::{Locality, Search, best_by, has_clients, has_local, with_room};
use crate::{Options, Sharing};

pub(crate) struct GresShared(Options);

impl GresShared {
    pub(crate) fn new(options: &Options) -> Self {
        Self(options.clone())
    }
}

impl Placement for GresShared {
    fn access(&self) -> Option<GpuAccess> {
        Some(GpuAccess::LocalShared)
    }

    fn place(&self, request: &Request, view: &View<'_>) -> Option<Allocation> {
        shared_local(&Search::new(request, view, &self.0, Allocation::shared))
    }

    fn fits(&self, request: &Request, view: &View<'_>) -> bool {
        let has = |models: ModelSet, gpus, count| {
            let mut nodes = with_room(request, view, models, gpus);
            nodes.intersect(&view.clients(request));
            nodes.iter().take(count as usize).count() == count as usize
        };
        has_idle_local(request, view)
            || (request.gpus() > 0 && request.can_share() && has_clients(request, view) && has_local(request, has))
    }

    fn may_decline(&self) -> bool {
        false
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
    best_by(allocations, |allocation| allocation.grants().iter().map(|grant| rank(search, grant.gpu)).sum::<u64>())
}

pub(super) fn nodes_with_best_gpus(search: &Search<'_>, model: ModelId, locality: Locality) -> Option<Vec<NodeId>> {
    let with_gpus = |count| search.view.nodes_with_gpu_room(search.request, model, count);
    search.nodes(locality, with_gpus, |candidates, count, gpus, chosen| {
        let cost = |node| best_gpus_in(search, node, gpus as usize).iter().map(|&(rank, _)| rank).sum();
        let floors = (gpus > 0).then(|| search.view.rank_floors(order(search), gpus));
        let floor = |node: NodeId| floors.as_ref().map_or(0, |floors| floors[node.index()]);
        search.select_cheapest(candidates, count, gpus, chosen, floor, cost);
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

/// Lower is better.
pub(super) fn rank(search: &Search<'_>, gpu: GpuId) -> u64 {
    search.view.rank(order(search), gpu)
}

pub(super) fn order(search: &Search<'_>) -> GpuOrder {
    match search.options.sharing {
        Sharing::Spread => GpuOrder::LeastLoaded,
        Sharing::Pack => GpuOrder::Fullest,
    }
}
