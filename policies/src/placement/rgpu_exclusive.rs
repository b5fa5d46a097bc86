//! `rgpu-exclusive`: whole GPUs anywhere. All local if any choice of nodes allows it, else as many as can be, and
//! the rest from the nearest lenders.

use rgpusim_sim::{Allocation, Claim, GpuAccess, GpuId, ModelId, NodeId, NodeSet, Placement, Request, Searches, View};
use smallvec::SmallVec;

use super::gres::open_local;
use super::lending::{servable, serves_for_free};
use super::search::{Locality, Search, best_by, has_clients};
use crate::Options;

type Gpus = SmallVec<[GpuId; 8]>;

pub(crate) struct RgpuExclusive(Options);

impl RgpuExclusive {
    pub(crate) fn new(options: &Options) -> Self {
        Self(options.clone())
    }
}

impl Placement for RgpuExclusive {
    fn access(&self) -> Option<GpuAccess> {
        Some(GpuAccess::Remote)
    }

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
    open_local(search).or_else(|| best_by(models.iter().filter_map(|model| open_anywhere(search, model)), distance))
}

/// Open GPUs of one model, as many of them local as can be.
pub(super) fn open_anywhere(search: &Search<'_>, model: ModelId) -> Option<Allocation> {
    let Search { request, view, .. } = search;
    if !search.has_enough(model) || !has_clients(request, view) {
        return None;
    }
    let hosts = search.hosts(model.into(), 1);
    let nodes = clients_near(search, model, &hosts)?;
    let mut loans = Loans { search, model, untouched: hosts, spare: Gpus::new() };
    let mut gpus = SmallVec::<[Gpus; 2]>::new();
    for (position, &node) in (0..).zip(&nodes) {
        gpus.push(loans.take(search.claim(true, request.gpus_at(position)), node));
    }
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
    if cluster.switches() == 1 && search.takes_first() && search.request.nodes() == 1 {
        let mut stocked = hosts.clone();
        stocked.intersect(search.clients());
        let best =
            (1..=search.request.gpus()).rev().find_map(|count| search.view.first_with_idle_gpus(&stocked, count));
        return Some(vec![best.or_else(|| search.clients().iter().next())?]);
    }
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
    spare: Gpus,
}

impl Loans<'_> {
    fn take(&mut self, claim: Claim, host: NodeId) -> Gpus {
        if !self.untouched.contains(host) {
            return Gpus::new();
        }
        self.untouched.remove(host);
        let taken = self.search.take(claim, host);
        self.spare.extend(self.search.open_gpus(host).filter(|gpu| !taken.contains(gpu)));
        taken
    }

    /// Fills `gpus` up to `count` from as few hosts as it can, since each one adds a hop to the job's ring.
    fn borrow(&mut self, gpus: &mut Gpus, count: usize, only: Option<impl Fn(NodeId) -> bool>) {
        let cluster = self.search.view.cluster();
        self.spare.retain(|&mut gpu| {
            let is_taken = gpus.len() < count && only.as_ref().is_none_or(|only| only(cluster.host(gpu)));
            gpus.extend(is_taken.then_some(gpu));
            !is_taken
        });
        let mut at_once = count - gpus.len();
        let mut near = only.filter(|_| at_once > 0).map(|only| {
            let mut near = self.untouched.clone();
            near.retain(only);
            near
        });
        while at_once > 0 {
            match self.lender(near.as_ref().unwrap_or(&self.untouched), at_once as u32) {
                Some(lender) => {
                    near.iter_mut().for_each(|near| near.remove(lender));
                    gpus.extend(self.take(self.search.claim(false, (count - gpus.len()) as u32), lender));
                }
                None => at_once -= 1,
            }
            at_once = at_once.min(count - gpus.len());
        }
    }

    /// The selection's choice of the hosts that can lend so many.
    fn lender(&self, hosts: &NodeSet, count: u32) -> Option<NodeId> {
        if self.search.takes_first() {
            return self.search.view.first_with_idle_gpus(hosts, count);
        }
        let (mut lenders, mut chosen) = (self.search.hosts(self.model.into(), count), Vec::new());
        lenders.intersect(hosts);
        if !lenders.is_empty() {
            self.search.select_for(self.search.claim(false, count), &lenders, 1, &mut chosen);
        }
        chosen.first().copied().filter(|&lender| lenders.contains(lender))
    }
}
