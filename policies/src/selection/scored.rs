//! What the selections with a score have in common.

use rgpusim_sim::{Claim, NodeId, NodeSet, Request, Scoring, View};

/// The `count` candidates on which a claim costs least, the cheapest first.
pub(crate) fn cheapest(
    scoring: &dyn Scoring,
    request: &Request,
    view: &View<'_>,
    claim: Claim,
    candidates: &NodeSet,
    count: usize,
) -> impl Iterator<Item = NodeId> + use<> {
    let nodes: Vec<NodeId> = candidates.iter().collect();
    let mut costs: Vec<(i64, NodeId)> = scoring.costs(request, view, claim, &nodes).into_iter().zip(nodes).collect();
    if count < costs.len() {
        costs.select_nth_unstable(count);
        costs.truncate(count);
    }
    costs.sort_unstable();
    costs.into_iter().map(|(_, node)| node)
}

/// What a placement that only calls `select` is taken to want: idle GPUs of the job's own nodes.
pub(super) fn plain_claim(request: &Request) -> Claim {
    Claim::new(true, request.gpus_at(0), false)
}
