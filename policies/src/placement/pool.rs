//! `pool`: a job gets nodes, and a mapping picks a GPU for each kernel. This only says where each process starts: on
//! its node's GPUs in turn, or elsewhere if those have no room.

use rgpusim_sim::{Allocation, GpuAccess, GpuId, ModelId, NodeId, NodeSet, Placement, Request, View};
use rustc_hash::FxHashMap;

use super::search::{Locality, Search, has_clients, with_room};
use crate::Options;

pub(crate) struct Pool(Options);

impl Pool {
    pub(crate) fn new(options: &Options) -> Self {
        Self(options.clone())
    }
}

impl Placement for Pool {
    fn access(&self) -> Option<GpuAccess> {
        Some(GpuAccess::RemoteShared)
    }

    fn place(&self, request: &Request, view: &View<'_>) -> Option<Allocation> {
        if !has_clients(request, view) {
            return None;
        }
        let (search, cluster) = (Search::new(request, view, &self.0, Allocation::shared), view.cluster());
        let hosts = with_room(request, view, request.models(), 1);
        let nodes = search.nodes(
            Locality::Most,
            |_| hosts.clone(),
            |candidates, count, gpus, chosen| search.select(candidates, count, gpus, chosen),
        )?;
        if request.gpus() == 0 {
            return Some(search.allocate(&nodes, |_, _, _| []));
        }
        let is_local = |&model: &ModelId| cluster.gpus_in(nodes[0]).any(|gpu| cluster.model_of(gpu) == model);
        let mut models =
            request.models().iter().filter(is_local).chain(request.models().iter().filter(|model| !is_local(model)));
        models.find_map(|model| first_gpus(&search, &nodes, &view.nodes_with_gpu_room(request, model, 1)))
    }

    fn may_decline(&self) -> bool {
        false
    }

    fn is_pool(&self) -> bool {
        true
    }
}

/// Gives each process the GPU with the fewest others, of those of `hosts` that have room.
fn first_gpus(search: &Search<'_>, nodes: &[NodeId], hosts: &NodeSet) -> Option<Allocation> {
    let (Search { request, view, .. }, mut added) = (search, FxHashMap::<GpuId, u32>::default());
    let mut take = |among: &mut dyn Iterator<Item = NodeId>| {
        let added_to = |gpu| added.get(&gpu).copied().unwrap_or(0);
        let gpus = among.flat_map(|host| view.cluster().gpus_in(host));
        let gpu = gpus
            .filter(|&gpu| view.places_on(request, gpu) > added_to(gpu))
            .min_by_key(|&gpu| view.jobs_on(gpu) + added_to(gpu))?;
        *added.entry(gpu).or_default() += 1;
        Some(gpu)
    };
    // Every node fills its own GPUs before any borrows.
    let own = |(position, &node): (u32, &NodeId)| -> Vec<GpuId> {
        (0..request.gpus_at(position))
            .map_while(|_| take(&mut hosts.contains(node).then_some(node).into_iter()))
            .collect()
    };
    let mut gpus: Vec<_> = (0..).zip(nodes).map(own).collect();
    for (position, gpus) in (0..).zip(&mut gpus) {
        while gpus.len() < request.gpus_at(position) as usize {
            gpus.push(take(&mut hosts.iter())?);
        }
    }
    Some(search.allocate(nodes, |position, _, _| std::mem::take(&mut gpus[position])))
}
