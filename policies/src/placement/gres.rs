//! `gres`: whole GPUs of the job's own nodes.

use rgpusim_sim::{Allocation, ModelSet, Placement, Request, View};

use super::search::{Locality, Search};
use crate::Options;

pub(crate) struct Gres(Options);

impl Gres {
    pub(crate) fn new(options: &Options) -> Self {
        Self(options.clone())
    }
}

impl Placement for Gres {
    fn place(&self, request: &Request, view: &View<'_>) -> Option<Allocation> {
        open_local(&Search::new(request, view, &self.0, Allocation::exclusive)?)
    }
}

/// Open GPUs, all local, if any choice of nodes has them.
pub(super) fn open_local(search: &Search<'_>) -> Option<Allocation> {
    let request = search.request;
    let on = |models: ModelSet| {
        let nodes = search.nodes(
            Locality::All,
            |count| search.hosts(models, count),
            |candidates, count, gpus, chosen| search.select(candidates, count, gpus, chosen),
        )?;
        Some(search.allocate(&nodes, |_, node, count| search.take(search.claim(true, count as u32), node)))
    };
    // The GPUs of one node are of one model, so the selection can then choose among all models at once.
    if request.nodes() == 1 || request.gpus() <= 1 {
        return on(request.models());
    }
    let mut offers = request.models().iter().filter_map(|model| on(model.into()));
    if search.scoring.is_some() { offers.min_by_key(|offer| search.cost(offer)) } else { offers.next() }
}
