//! `rgpu-exclusive`: whole GPUs anywhere. All local if any choice of nodes allows it, else as many as can be, and
//! the rest from the nearest lenders.

use rgpusim_sim::{Allocation, Claim, GpuId, ModelId, NodeId, NodeSet, Placement, Request, View};

use super::gres::open_local;
use super::lending::{servable, serves_for_free};
use super::search::{Locality, Search, has_clients};
use crate::Options;

pub(crate) struct RgpuExclusive(Options);

impl RgpuExclusive {
    pub(crate) fn new(options: &Options) -> Self {
        Self(options.clone())
    }
}

impl Placement for RgpuExclusive {
    fn place(&self, request: &Request, view: &View<'_>) -> Option<Allocation> {
        if !has_idle_gpus(request, view) {
            return None;
        }
        nearest_open(&Search::new(request, view, &self.0, Allocation::exclusive))
    }

    fn fits(&self, request: &Request, view: &View<'_>) -> bool {
        has_idle_gpus(request, view)
            && has_clients(request, view)
            && (serves_for_free(view) || self.place(request, view).is_some())
    }

    fn may_decline(&self) -> bool {
        false
    }
}

/// Whether one model has enough, wherever they are.
pub(super) fn has_idle_gpus(request: &Request, view: &View<'_>) -> bool {
    request.gpus() == 0 || request.models().iter().any(|model| view.idle_gpus_of(model) >= request.gpus())
}

/// Open GPUs of the model that has them nearest.
pub(super) fn nearest_open(search: &Search<'_>) -> Option<Allocation> {
    let switch = |node| search.view.cluster().switch(node);
    let distance = |allocation: &Allocation| {
        let far = allocation.grants().iter().filter(|grant| switch(grant.client) != switch(grant.host));
        (allocation.remote_gpus(), far.count(), search.cost(allocation))
    };
    let models = search.request.models();
    let scattered = || models.iter().filter_map(|model| open_anywhere(search, model)).min_by_key(distance);
    open_local(search).or_else(scattered)
}

/// Open GPUs of one model, as many of them local as can be.
pub(super) fn open_anywhere(search: &Search<'_>, model: ModelId) -> Option<Allocation> {
    let Search { request, view, .. } = search;
    if !search.has_enough(model) || !has_clients(request, view) {
        return None;
    }
    let hosts = search.hosts(model.into(), 1);
    let nodes = clients_near(search, model, &hosts)?;
    let mut loans = Loans { search, model, untouched: hosts, spare: Vec::new() };
    let mut gpus: Vec<Vec<GpuId>> = (0..)
        .zip(&nodes)
        .map(|(position, &node)| loans.take(search.claim(true, request.gpus_at(position)), node))
        .collect();
    // Every client borrows on its own switch before any goes further, so that none takes another's near GPUs.
    for same_switch in [true, false].into_iter().skip(usize::from(view.cluster().switches() == 1)) {
        for ((position, &client), gpus) in (0..).zip(&nodes).zip(&mut gpus) {
            let is_near = |host| !same_switch || view.cluster().switch(host) == view.cluster().switch(client);
            loans.borrow(gpus, request.gpus_at(position) as usize, same_switch.then_some(is_near));
        }
    }
    servable(search, search.allocate(&nodes, |position, _, _| std::mem::take(&mut gpus[position])))
}

/// Among nodes with equally many open GPUs, prefers those whose switch has the rest.
fn clients_near(search: &Search<'_>, model: ModelId, hosts: &NodeSet) -> Option<Vec<NodeId>> {
    let cluster = search.view.cluster();
    let with_gpus = |count| search.hosts(model.into(), count);
    if cluster.switches() == 1 {
        return search.nodes(Locality::Most, with_gpus, |candidates, count, gpus, chosen| {
            search.select(candidates, count, gpus, chosen)
        });
    }
    let mut open_on_switch = vec![0; cluster.switches() as usize];
    hosts.iter().for_each(|host| open_on_switch[cluster.switch(host) as usize] += search.open_in(host));
    let far_gpus =
        |node| search.request.gpus_at(0).saturating_sub(open_on_switch[cluster.switch(node) as usize]).into();
    search.nodes(Locality::Most, with_gpus, |candidates, count, gpus, chosen| {
        search.select_cheapest(candidates, count, gpus, chosen, far_gpus, far_gpus)
    })
}

/// The open GPUs that one job has yet to take.
struct Loans<'a> {
    search: &'a Search<'a>,
    model: ModelId,
    untouched: NodeSet,
    /// Those left on the hosts that it has taken from.
    spare: Vec<GpuId>,
}

impl Loans<'_> {
    fn take(&mut self, claim: Claim, host: NodeId) -> Vec<GpuId> {
        if !self.untouched.contains(host) {
            return Vec::new();
        }
        self.untouched.remove(host);
        let taken = self.search.take(claim, host);
        self.spare.extend(self.search.open_gpus(host).filter(|gpu| !taken.contains(gpu)));
        taken.into_vec()
    }

    /// Fills `gpus` up to `count` from as few hosts as it can, since each one adds a hop to the job's ring.
    fn borrow(&mut self, gpus: &mut Vec<GpuId>, count: usize, only: Option<impl Fn(NodeId) -> bool>) {
        let view = self.search.view;
        let is_allowed = |host| only.as_ref().is_none_or(|only| only(host));
        let missing = count - gpus.len();
        gpus.extend(self.spare.extract_if(.., |gpu| is_allowed(view.cluster().host(*gpu))).take(missing));
        let mut at_once = count - gpus.len();
        while at_once > 0 {
            let mut lenders = self.search.hosts(self.model.into(), at_once as u32);
            lenders.intersect(&self.untouched);
            if only.is_some() {
                lenders.retain(is_allowed);
            }
            let mut chosen = Vec::new();
            if !lenders.is_empty() {
                self.search.select_for(self.search.claim(false, at_once as u32), &lenders, 1, &mut chosen);
            }
            match chosen.first().filter(|&&lender| lenders.contains(lender)) {
                Some(&lender) => gpus.extend(self.take(self.search.claim(false, (count - gpus.len()) as u32), lender)),
                None => at_once -= 1,
            }
            at_once = at_once.min(count - gpus.len());
        }
    }
}
