//! The GPU jobs that have arrived, counted by what they need of a node.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rgpusim_sim::{Cluster, GpuId, JobId, NodeId, RequestId, View};
use rustc_hash::FxHashMap;

use super::stock::{Need, Stock};

/// The commonest needs are kept, since each one adds to the time of every score.
const MOST_NEEDS: usize = 256;
/// The arrivals are counted in steps of at most 1/16, so that scores can be cached between two.
const COUNT_BITS: u32 = 5;

#[derive(Default)]
pub(super) struct Mix {
    counted: usize,
    /// The first job with each request, and how many have it.
    requests: BTreeMap<RequestId, (JobId, u64)>,
    /// For each node with GPUs, the first GPU of the same model, partitions and features.
    peers: Vec<Option<GpuId>>,
    /// For each of those, the needs and their shares.
    needs: FxHashMap<GpuId, Vec<(Need, f64)>>,
}

impl Mix {
    /// Counts the new arrivals, and says whether the mix has changed.
    pub(super) fn follow(&mut self, view: &View<'_>) -> bool {
        if self.peers.is_empty() {
            self.peers = peers(view.cluster());
            self.needs = self.peers.iter().flatten().map(|&peer| (peer, Vec::new())).collect();
        }
        let arrived = view.arrivals().len();
        let dropped_bits = (usize::BITS - arrived.leading_zeros()).saturating_sub(COUNT_BITS);
        let count = arrived >> dropped_bits << dropped_bits;
        if count <= self.counted {
            return false;
        }
        for job in view.arrivals().take(count).skip(self.counted).filter(|job| job.request().gpus() > 0) {
            self.requests.entry(job.request().id()).or_insert((job.id(), 0)).1 += 1;
        }
        self.counted = count;
        for (&peer, needs) in &mut self.needs {
            let mut counts = BTreeMap::<Need, u64>::new();
            for &(job, count) in self.requests.values() {
                *counts.entry(Need::of(view.job(job).request(), view, peer)).or_default() += count;
            }
            let mut counts = Vec::from_iter(counts);
            counts.sort_by_key(|&(_, count)| Reverse(count));
            counts.truncate(MOST_NEEDS);
            let total: u64 = counts.iter().map(|&(_, count)| count).sum();
            *needs = counts.into_iter().map(|(need, count)| (need, count as f64 / total as f64)).collect();
        }
        true
    }

    /// `None` if a node has no GPU left, and so nothing to fragment.
    pub(super) fn stock(&self, view: &View<'_>, node: NodeId, is_shared: bool) -> Option<Stock> {
        Stock::of(view, node, self.peers[node.index()]?, is_shared)
    }

    /// The free GPUs of a node that a job of the mix is expected to find unusable.
    pub(super) fn fragmentation(&self, stock: &Stock, is_shared: bool) -> f64 {
        self.needs[&stock.peer].iter().map(|(need, share)| share * stock.unusable(need, is_shared)).sum()
    }
}

fn peers(cluster: &Cluster) -> Vec<Option<GpuId>> {
    let mut partitions = vec![Vec::new(); cluster.nodes().len()];
    for (index, partition) in cluster.partitions().iter().enumerate() {
        partition.nodes.iter().for_each(|node| partitions[node.index()].push(index));
    }
    let mut firsts = FxHashMap::default();
    let peer = |(node, partitions)| {
        let gpu = cluster.gpus_in(node).next()?;
        Some(*firsts.entry((cluster.model_of(gpu), partitions, cluster.features(node))).or_insert(gpu))
    };
    cluster.nodes().zip(partitions).map(peer).collect()
}
