//! The search for the GPUs of least cost, which passes over the nodes that cannot have one.

use std::array;

use rgpusim_sim::{GpuId, Kernel, NodeId, Pool};
use rgpusim_units::lesser;

/// The cheapest of the GPUs that have been offered.
#[derive(Default)]
pub(super) struct Offers {
    cost: f64,
    gpus: Vec<GpuId>,
}

impl Offers {
    #[inline]
    pub(super) fn offer(&mut self, kernel: &Kernel<'_>, pool: &Pool<'_>, gpu: GpuId, cost: f64) {
        if pool.fits(kernel, gpu) {
            // Which offers win cannot be predicted, so this has no branch.
            self.gpus.truncate(self.gpus.len() * usize::from(cost >= self.cost));
            let kept = self.gpus.len() + usize::from(cost <= self.cost);
            self.gpus.push(gpu);
            self.gpus.truncate(kept);
            self.cost = lesser(cost, self.cost);
        }
    }
}

#[derive(Default)]
pub(super) struct Cheapest {
    /// For each node, a cost that none of its GPUs beats.
    pub(super) floors: Vec<f64>,
    nodes: Vec<NodeId>,
    offers: Offers,
}

impl Cheapest {
    /// The least cost up to `limit`, and in order the GPUs that have it. `visit` offers a node's GPUs.
    #[inline]
    pub(super) fn search(
        &mut self,
        pool: &Pool<'_>,
        limit: f64,
        mut visit: impl FnMut(NodeId, &mut Offers),
    ) -> (f64, &[GpuId]) {
        let Self { floors, nodes, offers } = self;
        if nodes.is_empty() {
            nodes.extend(pool.cluster().nodes());
        }
        offers.cost = limit;
        offers.gpus.clear();
        // Four at a time, since each comparison waits for the last.
        let (fours, rest) = floors.as_chunks::<4>();
        let lanes =
            fours.iter().fold([f64::INFINITY; 4], |lanes, four| array::from_fn(|at| lesser(lanes[at], four[at])));
        let lowest = least(lanes.iter().chain(rest).copied());
        if lowest > limit {
            return (limit, &[]);
        }
        // Bits in place of a branch for each node, which would be mispredicted.
        for (floors, nodes) in floors.chunks(64).zip(nodes.chunks(64)) {
            let mut bits = floors.iter().rev().fold(0, |bits, &floor| 2 * bits + u64::from(floor <= lowest));
            while bits != 0 {
                visit(nodes[bits.trailing_zeros() as usize], offers);
                bits &= bits - 1;
            }
        }
        if offers.cost > lowest {
            for (node, &floor) in pool.cluster().nodes().zip(&*floors) {
                if floor <= offers.cost && floor > lowest {
                    visit(node, offers);
                }
            }
            offers.gpus.sort_unstable();
        }
        (offers.cost, &offers.gpus)
    }
}

#[inline]
pub(super) fn least(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(f64::INFINITY, lesser)
}
