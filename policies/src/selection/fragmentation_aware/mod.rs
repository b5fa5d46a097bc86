//! `fragmentation-aware`: the nodes and GPUs on which a job adds least to the fragmentation, which is the free GPU
//! capacity that a job drawn from the mix so far could not use. After Weng et al., "Beware of Fragmentation", USENIX
//! ATC 2023.

mod mix;
mod stock;

use std::cell::RefCell;

use rgpusim_sim::{Claim, GpuId, NodeId, NodeSelection, NodeSet, Request, RequestId, Scoring, View};
use rustc_hash::FxHashMap;

use super::scored::{cheapest, plain_claim};
use mix::Mix;
use stock::{Need, Stock};

/// Bounds the memory of the cache, to some tens of MB.
const MOST_CACHED: usize = 200_000;

#[derive(Default)]
pub(crate) struct FragmentationAware(RefCell<Memory>);

#[derive(Default)]
struct Memory {
    mix: Mix,
    /// Many nodes are alike, and few change between two jobs.
    costs: FxHashMap<(RequestId, Claim), FxHashMap<Stock, i64>>,
    cached: usize,
}

impl Memory {
    fn refresh(&mut self, view: &View<'_>) {
        if self.mix.follow(view) || self.cached > MOST_CACHED {
            self.costs.clear();
            self.cached = 0;
        }
    }
}

impl NodeSelection for FragmentationAware {
    fn select(&self, request: &Request, view: &View<'_>, candidates: &NodeSet, count: usize, chosen: &mut Vec<NodeId>) {
        chosen.extend(cheapest(self, request, view, plain_claim(request), candidates, count));
    }

    fn scoring(&self) -> Option<&dyn Scoring> {
        Some(self)
    }
}

impl Scoring for FragmentationAware {
    fn costs(&self, request: &Request, view: &View<'_>, claim: Claim, nodes: &[NodeId]) -> Vec<i64> {
        let mut memory = self.0.borrow_mut();
        memory.refresh(view);
        let Memory { mix, costs, cached } = &mut *memory;
        let known = costs.entry((request.id(), claim)).or_default();
        let cost = |&node: &NodeId| {
            let Some(stock) = mix.stock(view, node, claim.is_shared) else { return 0 };
            *known.entry(stock).or_insert_with_key(|stock| {
                *cached += 1;
                let after = descend(mix, stock.clone(), request, view, claim, |_| {});
                rounded(mix.fragmentation(&after, claim.is_shared) - mix.fragmentation(stock, claim.is_shared))
            })
        };
        nodes.iter().map(cost).collect()
    }

    fn gpus(&self, request: &Request, view: &View<'_>, claim: Claim, node: NodeId) -> Vec<GpuId> {
        let mut memory = self.0.borrow_mut();
        memory.refresh(view);
        let Some(stock) = memory.mix.stock(view, node, claim.is_shared) else { return Vec::new() };
        let (mut left, mut taken) = (view.cluster().gpus_in(node).collect::<Vec<_>>(), Vec::new());
        descend(&memory.mix, stock, request, view, claim, |level| {
            taken.extend(left.extract_if(.., |gpu| stock::level(view, *gpu, claim.is_shared) == level).take(1));
        });
        taken
    }
}

/// The stock after a claim. Each GPU in turn is the one that leaves the least fragmentation, and of equals the
/// fullest; `took` hears its level.
fn descend(
    mix: &Mix,
    mut stock: Stock,
    request: &Request,
    view: &View<'_>,
    claim: Claim,
    mut took: impl FnMut(u64),
) -> Stock {
    let need = Need::of(request, view, stock.peer);
    if claim.is_client {
        stock.take_host(&need);
    }
    let level = need.level(claim.is_shared);
    let mut open: Vec<usize> = (0..stock.levels.len()).filter(|&index| stock.levels[index] >= level).collect();
    for _ in 0..claim.gpus {
        let mut unlike = open.clone();
        unlike.dedup_by_key(|index| stock.levels[*index]);
        let left = |&&index: &&usize| {
            let mut after = stock.clone();
            after.take_gpu(index, level);
            rounded(mix.fragmentation(&after, claim.is_shared))
        };
        let Some(&best) = (if unlike.len() > 1 { unlike.iter().min_by_key(left) } else { unlike.first() }) else {
            break;
        };
        open.retain(|&index| index != best);
        took(stock.levels[best]);
        stock.take_gpu(best, level);
    }
    stock
}

/// In millionths of a GPU, so that rounding errors do not break ties.
fn rounded(gpus: f64) -> i64 {
    (gpus * 1e6).round() as i64
}
