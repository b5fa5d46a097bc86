//! `static-offload`: a node that demands more GPU time than the mean node pins a part of its processes, in turn, to
//! the GPUs of the nodes that do not. A process is pinned for good at its first kernel.

use rgpusim_sim::{GpuId, Kernel, Mapping, NodeId, Pool, Random};
use rustc_hash::FxHashMap;

use crate::Options;

/// Sums of equal demands must not differ, nor a sum of tenths fall short of 1.
const ROUNDING: f64 = 1e-9;

pub(crate) struct StaticOffload {
    part: f64,
    /// For each heavy node, the processes that it has pinned, and how many of those elsewhere.
    pinned: FxHashMap<NodeId, (usize, usize)>,
    last_lent: Option<GpuId>,
}

impl StaticOffload {
    pub(crate) fn new(options: &Options) -> Self {
        Self { part: options.offload, pinned: FxHashMap::default(), last_lent: None }
    }
}

impl Mapping for StaticOffload {
    fn is_fixed(&self) -> bool {
        true
    }

    fn map(&mut self, kernel: &Kernel<'_>, pool: &Pool<'_>, _: &mut Random) -> Option<GpuId> {
        let cluster = pool.cluster();
        if !kernel.is_first {
            return Some(kernel.current);
        }
        let mean = cluster.nodes().map(|node| pool.node(node).demand).sum::<f64>() / cluster.nodes().len() as f64;
        let is_heavy = |node| pool.node(node).demand > mean + ROUNDING;
        if !is_heavy(kernel.client) {
            return Some(kernel.current);
        }
        let (all, away) = self.pinned.entry(kernel.client).or_default();
        *all += 1;
        if *all as f64 * self.part + ROUNDING >= (*away + 1) as f64 {
            let lendable = || cluster.gpus().filter(|&gpu| !is_heavy(cluster.host(gpu)) && pool.fits(kernel, gpu));
            if let Some(gpu) = lendable().find(|&gpu| Some(gpu) > self.last_lent).or_else(|| lendable().next()) {
                (*away, self.last_lent) = (*away + 1, Some(gpu));
                return Some(gpu);
            }
        }
        // First kernels come in any order, so those that stay take turns anew.
        let mut own = cluster.gpus_in(kernel.client);
        let turn = (*all - *away - 1).checked_rem(own.len());
        Some(turn.and_then(|turn| own.nth(turn)).filter(|&gpu| pool.fits(kernel, gpu)).unwrap_or(kernel.current))
    }

    fn asks_for_status(&self) -> bool {
        false
    }
}
