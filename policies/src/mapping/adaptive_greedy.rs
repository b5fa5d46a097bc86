//! `adaptive-greedy`: the GPU with the least expected wait, in its queue and on the network. Ties are drawn.

use rgpusim_sim::{GpuId, Kernel, Mapping, NodeStatus, Pool, PoolShortcuts, Random};

use super::by_node::ByNode;
use super::cheapest::{Cheapest, least};
use super::recent_kernel;

#[derive(Default)]
pub(crate) struct AdaptiveGreedy {
    /// No more than the wait in the shortest queue of each node.
    queues: ByNode,
    /// How many each node has.
    gpus: Vec<u32>,
    cheapest: Cheapest,
}

impl Mapping for AdaptiveGreedy {
    fn map(&mut self, kernel: &Kernel<'_>, pool: &Pool<'_>, random: &mut Random) -> Option<GpuId> {
        let (cluster, own) = (pool.cluster(), pool.node(kernel.client));
        let [upload, download] =
            [kernel.upload, kernel.download].map(|bytes| bytes.get() as f64 / pool.port_rate().bytes_per_second());
        // The paper's `a`: how many share the way back.
        if self.gpus.is_empty() {
            self.gpus.extend(cluster.nodes().map(|node| cluster.gpus_in(node).len() as u32));
        }
        let sharers =
            |(node, &gpus): (&NodeStatus, &u32)| u64::from(gpus) * u64::from(node.calls_out.max(own.calls_in));
        let returning = pool.nodes().iter().zip(&self.gpus).map(sharers).sum::<u64>()
            - sharers((own, &self.gpus[kernel.client.index()]));
        let way_back = download * (returning as f64 / cluster.gpus().len() as f64).max(1.0);
        let calls_out = own.calls_out;
        let remote = move |node: &NodeStatus| upload * f64::from(calls_out.max(node.calls_in) + 1) + way_back;
        let queue = |gpu| f64::from(pool.gpu(gpu).queued) * pool.gpu(gpu).recent_kernel.unwrap_or(0.0);
        let queues = self.queues.update(pool, |node| least(cluster.gpus_in(node).map(queue)));
        let floors = &mut self.cheapest.floors;
        floors.clear();
        floors.extend(pool.nodes().iter().zip(queues).map(move |(node, queue)| queue + remote(node)));
        floors[kernel.client.index()] = queues[kernel.client.index()];
        let (_, best) = self.cheapest.search(pool, f64::INFINITY, |node, offers| {
            let network = if node == kernel.client { 0.0 } else { remote(pool.node(node)) };
            for gpu in cluster.gpus_in(node) {
                let wait = f64::from(pool.gpu(gpu).queued) * recent_kernel(kernel, pool, gpu) + network;
                offers.offer(kernel, pool, gpu, wait);
            }
        });
        random.choose(best)
    }
}
