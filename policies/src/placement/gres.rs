//! `gres`: whole GPUs of the job's own nodes.

use rgpusim_sim::{Allocation, GpuAccess, ModelSet, Placement, Request, Searches, View};

use super::search::{Locality, Search, best_by, has_local, may_mix_models};
use crate::Options;

pub(crate) struct Gres(Options);

impl Gres {
    pub(crate) fn new(options: &Options) -> Self {
        Self(options.clone())
    }
}

impl Placement for Gres {
    fn access(&self) -> Option<GpuAccess> {
        Some(GpuAccess::Local)
    }

    fn place(&self, request: &Request, view: &View<'_>) -> Option<Allocation> {
        open_local(&Search::new(request, view, &self.0, Allocation::exclusive))
    }

    fn fits(&self, request: &Request, view: &View<'_>) -> bool {
        has_idle_local(request, view)
    }

    fn may_decline(&self) -> bool {
        false
    }
}

pub(super) fn has_idle_local(request: &Request, view: &View<'_>) -> bool {
    has_local(request, |models, gpus, count| view.has_clients(request, models, gpus, count))
}

/// Open GPUs, all local, if any choice of nodes has them.
pub(super) fn open_local(search: &Search<'_>) -> Option<Allocation> {
    let request = search.request;
    let on = |models: ModelSet| {
        if search.takes_first() && request.gpus().is_multiple_of(request.nodes()) {
            return search.view.on_first_clients(request, models, (search.blank)());
        }
        let nodes = search.nodes(
            Locality::All,
            |count| search.hosts(models, count),
            |candidates, count, gpus, chosen| search.select(candidates, count, gpus, chosen),
        )?;
        Some(search.allocate(&nodes, |_, node, count| search.take(search.claim(true, count as u32), node)))
    };
    if may_mix_models(request) {
        return on(request.models());
    }
    let mut offers = request.models().iter().filter_map(|model| on(model.into()));
    if search.scoring.is_some() { best_by(offers, |offer| search.cost(offer)) } else { offers.next() }
}
