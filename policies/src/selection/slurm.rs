//! `slurm`: the choice of `select/cons_tres` without a topology. It looks for the tightest run of neighbours that
//! holds the job, among the nodes of the least weight.

use rgpusim_sim::{NodeId, NodeSelection, NodeSet, Request, View};

pub(crate) struct Slurm;

impl NodeSelection for Slurm {
    fn select(&self, request: &Request, view: &View<'_>, candidates: &NodeSet, count: usize, chosen: &mut Vec<NodeId>) {
        let weight = |node| view.cluster().weight(node);
        // For a job with GPUs, Slurm has by now cut each node's CPUs down to what the job needs.
        let offer = |node| if request.gpus() > 0 { 1 } else { view.free_cpus(node).milli() };
        let nodes: Vec<NodeId> = candidates.iter().collect();
        let mut runs: Vec<(&[NodeId], u64)> = nodes
            .chunk_by(|&a, &b| a.index() + 1 == b.index() && weight(a) == weight(b))
            .map(|run| (run, run.iter().map(|&node| offer(node)).sum()))
            .collect();
        let mut needed = count;
        while needed > 0 {
            let Some(best) = best_run(&runs, needed, weight) else { return };
            let (run, _) = runs.remove(best);
            if needed == 1 {
                chosen.extend(run.iter().min_by_key(|&&node| offer(node)));
            } else {
                chosen.extend(run.iter().take(needed));
            }
            needed = needed.saturating_sub(run.len());
        }
    }
}

/// The least offer of the runs that are long enough, or else the greatest. Slurm finds it in one sweep, in which a
/// run that is too short also displaces a long enough one with a lesser offer; real schedules show this.
fn best_run(runs: &[(&[NodeId], u64)], needed: usize, weight: impl Fn(NodeId) -> u32) -> Option<usize> {
    (0..runs.len()).reduce(|best, next| {
        let ((best_run, best_offer), (run, offer)) = (runs[best], runs[next]);
        let is_closer =
            if run.len() >= needed { best_run.len() < needed || offer < best_offer } else { offer > best_offer };
        let (weight, best_weight) = (weight(run[0]), weight(best_run[0]));
        if weight < best_weight || (weight == best_weight && is_closer) { next } else { best }
    })
}
