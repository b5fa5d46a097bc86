//! `first-fit`: the first nodes, in the cluster's order.

use rgpusim_sim::{NodeId, NodeSelection, NodeSet, Request, View};

pub(crate) struct FirstFit;

impl NodeSelection for FirstFit {
    fn select(&self, _: &Request, _: &View<'_>, candidates: &NodeSet, count: usize, chosen: &mut Vec<NodeId>) {
        chosen.extend(candidates.iter().take(count));
    }

    fn takes_first(&self) -> bool {
        true
    }
}
