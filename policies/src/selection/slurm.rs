//! `slurm`: the choice of `select/cons_tres` without a topology. It looks for the tightest run of neighbours that
//! holds the job, among the nodes of the least weight.

use std::cmp::Reverse;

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
            let rank = |&(run, total): &(&[NodeId], u64)| {
                (weight(run[0]), if run.len() >= needed { Ok(total) } else { Err(Reverse(total)) })
            };
            let Some(best) = (0..runs.len()).min_by_key(|&index| rank(&runs[index])) else { return };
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
