//! `best-fit`: the nodes with the fewest idle GPUs, then the fewest free CPUs, then the least free memory.
//!
//! GPUs come first so that CPU jobs strand as few as they can.

use rgpusim_sim::{NodeId, NodeSelection, NodeSet, Request, View};

pub(crate) struct BestFit;

impl NodeSelection for BestFit {
    fn select(&self, _: &Request, view: &View<'_>, candidates: &NodeSet, count: usize, chosen: &mut Vec<NodeId>) {
        let slack =
            candidates.iter().map(|node| (view.idle_gpus_in(node), view.free_cpus(node), view.free_memory(node), node));
        if count == 1 {
            chosen.extend(slack.min().map(|(.., node)| node));
        } else {
            let mut slack: Vec<_> = slack.collect();
            slack.sort_unstable();
            chosen.extend(slack.iter().take(count).map(|&(.., node)| node));
        }
    }
}
