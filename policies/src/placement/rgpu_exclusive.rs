//! `rgpu-exclusive`: whole GPUs anywhere. All local if any choice of nodes allows it, else as many as can be, and
//! the rest from the nearest lenders.

use rgpusim_sim::{Allocation, GpuId, ModelId, NodeId, NodeSet, Placement, Request, View};

use super::gres::idle_local;
use super::search::{Locality, Search};
use crate::Options;

pub(crate) struct RgpuExclusive(Options);

impl RgpuExclusive {
    pub(crate) fn new(options: &Options) -> Self {
        Self(options.clone())
    }
}

impl Placement for RgpuExclusive {
    fn place(&self, request: &Request, view: &View<'_>) -> Option<Allocation> {
        if request.gpus() > 0 && request.models().iter().all(|model| view.idle_gpus_of(model) < request.gpus()) {
            return None;
        }
        let search = Search::new(request, view, &self.0, Allocation::exclusive)?;
        let switch = |node| view.cluster().switch(node);
        let distance = |allocation: &Allocation| {
            let far = allocation.grants().iter().filter(|grant| switch(grant.client) != switch(grant.host));
            (allocation.remote_gpus(), far.count())
        };
        idle_local(&search)
            .or_else(|| request.models().iter().filter_map(|model| idle_anywhere(&search, model)).min_by_key(distance))
    }
}

/// Idle GPUs of one model, as many of them local as can be.
pub(super) fn idle_anywhere(search: &Search<'_>, model: ModelId) -> Option<Allocation> {
    let Search { request, view, .. } = search;
    if view.idle_gpus_of(model) < request.gpus() {
        return None;
    }
    let hosts = view.nodes_with_idle_gpus(model.into(), 1);
    let nodes = clients_near(search, model, &hosts)?;
    let mut loans = Loans { search, model, untouched: hosts, spare: Vec::new() };
    let mut gpus: Vec<Vec<GpuId>> =
        (0..).zip(&nodes).map(|(position, &node)| loans.take(node, request.gpus_at(position) as usize)).collect();
    // Every client borrows on its own switch before any goes further, so that none takes another's near GPUs.
    for same_switch in [true, false].into_iter().skip(usize::from(view.cluster().switches() == 1)) {
        for ((position, &client), gpus) in (0..).zip(&nodes).zip(&mut gpus) {
            let is_near = |host| !same_switch || view.cluster().switch(host) == view.cluster().switch(client);
            loans.borrow(gpus, request.gpus_at(position) as usize, same_switch.then_some(is_near));
        }
    }
    Some(search.allocate(&nodes, |position, _, _| std::mem::take(&mut gpus[position])))
}

/// Among nodes with equally many idle GPUs, prefers those whose switch has the rest.
fn clients_near(search: &Search<'_>, model: ModelId, hosts: &NodeSet) -> Option<Vec<NodeId>> {
    let (view, cluster) = (search.view, search.view.cluster());
    let with_gpus = |count| view.nodes_with_idle_gpus(model.into(), count);
    if cluster.switches() == 1 {
        return search
            .nodes(Locality::Most, with_gpus, |candidates, count, _, chosen| search.select(candidates, count, chosen));
    }
    let mut idle_on_switch = vec![0; cluster.switches() as usize];
    hosts.iter().for_each(|host| idle_on_switch[cluster.switch(host) as usize] += view.idle_gpus_in(host));
    let far_gpus =
        |node| search.request.gpus_at(0).saturating_sub(idle_on_switch[cluster.switch(node) as usize]).into();
    search.nodes(Locality::Most, with_gpus, |candidates, count, _, chosen| {
        search.select_cheapest(candidates, count, chosen, far_gpus)
    })
}

/// The idle GPUs that one job has yet to take.
struct Loans<'a> {
    search: &'a Search<'a>,
    model: ModelId,
    untouched: NodeSet,
    /// Those left on the hosts that it has taken from.
    spare: Vec<GpuId>,
}

impl Loans<'_> {
    fn take(&mut self, host: NodeId, count: usize) -> Vec<GpuId> {
        if !self.untouched.contains(host) {
            return Vec::new();
        }
        self.untouched.remove(host);
        let mut idle = self.search.idle_gpus(host);
        let taken = idle.by_ref().take(count).collect();
        self.spare.extend(idle);
        taken
    }

    /// Fills `gpus` up to `count` from as few hosts as it can, since each one adds a hop to the job's ring.
    fn borrow(&mut self, gpus: &mut Vec<GpuId>, count: usize, only: Option<impl Fn(NodeId) -> bool>) {
        let view = self.search.view;
        let is_allowed = |host| only.as_ref().is_none_or(|only| only(host));
        let missing = count - gpus.len();
        gpus.extend(self.spare.extract_if(.., |gpu| is_allowed(view.cluster().host(*gpu))).take(missing));
        let mut at_once = count - gpus.len();
        while at_once > 0 {
            let mut lenders = view.nodes_with_idle_gpus(self.model.into(), at_once as u32);
            lenders.intersect(&self.untouched);
            if only.is_some() {
                lenders.retain(is_allowed);
            }
            let mut chosen = Vec::new();
            if !lenders.is_empty() {
                self.search.select(&lenders, 1, &mut chosen);
            }
            match chosen.first().filter(|&&lender| lenders.contains(lender)) {
                Some(&lender) => gpus.extend(self.take(lender, count - gpus.len())),
                None => at_once -= 1,
            }
            at_once = at_once.min(count - gpus.len());
        }
    }
}
