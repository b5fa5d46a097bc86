//! The GPU jobs that have arrived, counted by what they need of a node.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rgpusim_sim::{JobId, RequestId, View};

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
    /// For each GPU model, the needs and their shares.
    needs: Vec<Vec<(Need, f64)>>,
}

impl Mix {
    /// Counts the new arrivals, and says whether the mix has changed.
    pub(super) fn follow(&mut self, view: &View<'_>) -> bool {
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
        let on_model = |model| {
            let mut counts = BTreeMap::<Need, u64>::new();
            for &(job, count) in self.requests.values() {
                *counts.entry(Need::of(view.job(job).request(), view, model)).or_default() += count;
            }
            let mut counts = Vec::from_iter(counts);
            counts.sort_by_key(|&(_, count)| Reverse(count));
            counts.truncate(MOST_NEEDS);
            let total: u64 = counts.iter().map(|&(_, count)| count).sum();
            counts.into_iter().map(|(need, count)| (need, count as f64 / total as f64)).collect()
        };
        self.needs = view.cluster().models().map(on_model).collect();
        true
    }

    /// The free GPUs of a node that a job of the mix is expected to find unusable.
    pub(super) fn fragmentation(&self, stock: &Stock, is_shared: bool) -> f64 {
        let needs = self.needs.get(stock.model.index()).into_iter().flatten();
        needs.map(|(need, share)| share * stock.unusable(need, is_shared)).sum()
    }
}
