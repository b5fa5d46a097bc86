//! The search for the GPUs of least cost, which passes over the nodes that cannot have one.

use rgpusim_sim::{GpuId, Kernel, NodeId, Pool};

/// The cheapest of the GPUs that have been offered.
#[derive(Default)]
pub(super) struct Offers {
    cost: f64,
    gpus: Vec<GpuId>,
}

impl Offers {
    #[inline]
    pub(super) fn offer(&mut self, kernel: &Kernel<'_>, pool: &Pool<'_>, gpu: GpuId, cost: f64) {
        if cost <= self.cost && pool.fits(kernel, gpu) {
            if cost < self.cost {
                self.gpus.clear();
            }
            self.cost = cost;
            self.gpus.push(gpu);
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
        let lowest = least(floors.iter().copied());
        if lowest > limit {
            return (limit, &[]);
        }
        // Counting in place of a branch, which would be mispredicted.
        let mut count = 0;
        for (node, &floor) in pool.cluster().nodes().zip(&*floors) {
            nodes[count] = node;
            count += usize::from(floor <= lowest);
        }
        nodes[..count].iter().for_each(|&node| visit(node, offers));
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

/// Quicker than with `f64::min`, which must look out for NaN.
#[inline]
pub(super) fn least(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(f64::INFINITY, |least, value| if value < least { value } else { least })
}
