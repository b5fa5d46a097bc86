//! `rgpu-shared`: as `gres-shared`, but remote GPUs where no local ones fit, or where the expected stretch is less.

use rgpusim_sim::{Allocation, GpuAccess, GpuId, ModelId, NodeId, NodeSet, Placement, Request, Searches, View};

use super::gres_shared::{best_gpus_in, nodes_with_best_gpus, order, rank, shared_local};
use super::least::Least;
use super::lending::{servable, serves_for_free};
use super::rgpu_exclusive::{has_idle_gpus, nearest_open, open_anywhere};
use super::search::{Locality, Search, has_clients};
use crate::{Options, Sharing};

pub(crate) struct RgpuShared(Options);

impl RgpuShared {
    pub(crate) fn new(options: &Options) -> Self {
        Self(options.clone())
    }
}

impl Placement for RgpuShared {
    fn access(&self) -> Option<GpuAccess> {
        Some(GpuAccess::RemoteShared)
    }

    fn place(&self, request: &Request, view: &View<'_>) -> Option<Allocation> {
        if !has_clients(request, view) || !has_gpus(request, view) {
            return None;
        }
        let search = Search::new(request, view, &self.0, Allocation::shared);
        // Weighing stretches would undo the score's packing, so only a job that fits no node borrows.
        if search.scoring.is_some() {
            return nearest_open(&search);
        }
        let local = shared_local(&search);
        if local.as_ref().is_some_and(|local| is_unbeatable(&search, local)) {
            return local;
        }
        let has_local = local.is_some();
        let mut offers = Vec::from_iter(local);
        for model in request.models().iter() {
            let takes_idle = self.0.sharing == Sharing::Spread || !request.can_share();
            let idle = takes_idle.then(|| open_anywhere(&search, model)).flatten();
            // With one GPU, "most local" is the local offer or nothing.
            if request.can_share() && !has_local && request.gpus() > 1 {
                offers.extend(most_local(&search, model));
            }
            offers.extend(idle.or_else(|| request.can_share().then(|| best_anywhere(&search, model)).flatten()));
        }
        if offers.len() <= 1 {
            return offers.pop();
        }
        // The first of equals wins, whatever the rounding, so a tie goes to the local GPUs.
        let stretched = offers.into_iter().map(|offer| (view.stretch(request, &offer), offer));
        stretched.reduce(|best, next| if next.0 < best.0 * (1.0 - 1e-9) { next } else { best }).map(|(_, offer)| offer)
    }

    fn fits(&self, request: &Request, view: &View<'_>) -> bool {
        has_clients(request, view)
            && has_gpus(request, view)
            && (serves_for_free(view) || self.place(request, view).is_some())
    }

    fn may_decline(&self) -> bool {
        false
    }
}

/// Whether one model has enough GPUs with room, wherever they are.
fn has_gpus(request: &Request, view: &View<'_>) -> bool {
    let has_room = |model| {
        let hosts = view.nodes_with_gpu_room(request, model, 1);
        let gpus = hosts.iter().flat_map(|host| view.cluster().gpus_in(host));
        gpus.filter(|&gpu| view.has_room(request, gpu)).nth(request.gpus() as usize - 1).is_some()
    };
    has_idle_gpus(request, view) || (request.can_share() && request.models().iter().any(has_room))
}

/// Idle local GPUs of the fastest model.
fn is_unbeatable(search: &Search<'_>, local: &Allocation) -> bool {
    let cluster = search.view.cluster();
    let is_fastest = |gpu| {
        search
            .request
            .models()
            .iter()
            .all(|model| cluster.model(model).speed <= cluster.model(cluster.model_of(gpu)).speed)
    };
    local.grants().iter().all(|grant| search.view.jobs_on(grant.gpu) == 0)
        && local.grants().first().is_none_or(|grant| is_fastest(grant.gpu))
}

/// As many local GPUs with room as can be, however loaded, and the best of the others.
fn most_local(search: &Search<'_>, model: ModelId) -> Option<Allocation> {
    let mut others = best_gpus(search, model)?;
    let nodes = nodes_with_best_gpus(search, model, Locality::Most)?;
    let hosts = search.view.nodes_with_gpu_room(search.request, model, 1);
    let own = (0..).zip(&nodes).filter(|&(_, &node)| hosts.contains(node));
    let mut gpus: Vec<GpuId> = own
        .flat_map(|(position, &node)| best_gpus_in(search, node, search.request.gpus_at(position) as usize))
        .map(|(_, gpu)| gpu)
        .collect();
    gpus.sort_unstable();
    others.retain(|gpu| gpus.binary_search(gpu).is_err());
    gpus.extend(others.into_iter().take(search.request.gpus() as usize - gpus.len()));
    servable(search, hand_out(search, &nodes, gpus))
}

/// The best GPUs wherever they are, driven from the nodes that hold most of them.
fn best_anywhere(search: &Search<'_>, model: ModelId) -> Option<Allocation> {
    let cluster = search.view.cluster();
    let mut gpus = best_gpus(search, model)?;
    gpus.sort_unstable();
    let with_gpus = |count: u32| {
        let by_host = gpus.chunk_by(|&a, &b| cluster.host(a) == cluster.host(b));
        NodeSet::of(
            cluster,
            by_host.filter(|on_host| on_host.len() >= count as usize).map(|on_host| cluster.host(on_host[0])),
        )
    };
    let nodes = search.nodes(Locality::Most, with_gpus, |candidates, count, gpus, chosen| {
        search.select(candidates, count, gpus, chosen)
    })?;
    servable(search, hand_out(search, &nodes, gpus))
}

/// As many GPUs with room as the job needs, best first. Of equals, one that could be local comes first.
fn best_gpus(search: &Search<'_>, model: ModelId) -> Option<Vec<GpuId>> {
    let Search { request, view, .. } = search;
    let (mut near, floors) = (view.nodes_with_gpu_room(request, model, 1), view.rank_floors(order(search), 1));
    let mut far = near.clone();
    near.intersect(search.clients());
    far.subtract(search.clients());
    let (mut best, mut to_beat) = (Least::new(request.gpus() as usize), u64::MAX);
    for (is_far, hosts) in [(false, near), (true, far)] {
        for host in hosts.iter() {
            if floors[host.index()] < to_beat {
                for gpu in view.cluster().gpus_in(host).filter(|&gpu| view.has_room(request, gpu)) {
                    to_beat = best.offer((rank(search, gpu), is_far, gpu)).map_or(u64::MAX, |(rank, ..)| rank);
                }
            } else if to_beat == 0 {
                break;
            }
        }
    }
    Some(best.finish()?.into_iter().map(|(.., gpu)| gpu).collect())
}

/// Gives each node its own of `gpus`, then those on its switch, then the rest.
fn hand_out(search: &Search<'_>, nodes: &[NodeId], mut gpus: Vec<GpuId>) -> Allocation {
    let cluster = search.view.cluster();
    let distance = |node, gpu| {
        u8::from(cluster.host(gpu) != node) + u8::from(cluster.switch(cluster.host(gpu)) != cluster.switch(node))
    };
    let mut given = vec![Vec::new(); nodes.len()];
    for reach in 0..=2 {
        for ((position, &node), given) in (0..).zip(nodes).zip(&mut given) {
            let missing = search.request.gpus_at(position) as usize - given.len();
            given.extend(gpus.extract_if(.., |gpu| distance(node, *gpu) <= reach).take(missing));
        }
    }
    search.allocate(nodes, |position, _, _| std::mem::take(&mut given[position]))
}
