//! A figure for each node, so that a mapping need not look at every GPU for each kernel.

use rgpusim_sim::{NodeId, Pool, PoolShortcuts};

#[derive(Default)]
pub(super) struct ByNode {
    figures: Vec<f64>,
    bookmark: Option<u64>,
}

impl ByNode {
    /// In the order of the nodes. A figure may depend only on the kernels of that node's GPUs, queued and recent.
    #[inline]
    pub(super) fn update(&mut self, pool: &Pool<'_>, figure: impl Fn(NodeId) -> f64) -> &[f64] {
        let cluster = pool.cluster();
        match pool.changed_gpus(&mut self.bookmark) {
            Some(gpus) => gpus.map(|gpu| cluster.host(gpu)).for_each(|node| self.figures[node.index()] = figure(node)),
            None => {
                self.figures.clear();
                self.figures.extend(cluster.nodes().map(figure));
            }
        }
        &self.figures
    }
}
