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
        idle_local(&Search::new(request, view, &self.0, Allocation::exclusive)?)
    }
}

/// Idle GPUs, all local, if any choice of nodes has them.
pub(super) fn idle_local(search: &Search<'_>) -> Option<Allocation> {
    let Search { request, view, .. } = search;
    let nodes_of = |models: ModelSet| {
        let with_gpus = |count| view.nodes_with_idle_gpus(models, count);
        search.nodes(Locality::All, with_gpus, |candidates, count, _, chosen| search.select(candidates, count, chosen))
    };
    // The GPUs of one node are of one model, so the selection can then choose among all models at once.
    let nodes = if request.nodes() == 1 || request.gpus() <= 1 {
        nodes_of(request.models())
    } else {
        request.models().iter().find_map(|model| nodes_of(model.into()))
    }?;
    Some(search.allocate(&nodes, |_, node, count| search.idle_gpus(node).take(count)))
}
