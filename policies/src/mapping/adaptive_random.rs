//! `adaptive-random`: a GPU drawn by weight. A busy one's is α times an idle one's, and a local one's β times a
//! remote one's.

use std::hint::select_unpredictable;

use rgpusim_sim::{GpuId, Kernel, Mapping, NodeId, Pool, Random};

use super::by_node::ByNode;
use super::recent_kernel;

/// The paper's α and β are not pure numbers. They hold in milliseconds and kilobytes, and so in kB/ms for the link.
const MILLI: f64 = 1e3;
const KILO: f64 = 1e3;
/// In ms. An app with no kernel would have weights that are not numbers.
const SHORTEST_KERNEL: f64 = 1e-6;

#[derive(Default)]
pub(crate) struct AdaptiveRandom {
    /// The paper's M / K.
    cpus_per_gpu: Option<f64>,
    /// The weight of each node's GPUs for a kernel from elsewhere. NaN while that depends on the kernel.
    remote_weights: ByNode,
    nodes: Vec<NodeId>,
    /// Working space.
    weights: Vec<f64>,
}

impl Mapping for AdaptiveRandom {
    fn map(&mut self, kernel: &Kernel<'_>, pool: &Pool<'_>, random: &mut Random) -> Option<GpuId> {
        let cluster = pool.cluster();
        if self.nodes.is_empty() {
            self.nodes.extend(cluster.nodes());
        }
        let cpus_per_gpu = *self.cpus_per_gpu.get_or_insert_with(|| cluster.total_cpus() / cluster.gpus().len() as f64);
        let data = (kernel.upload.get() + kernel.download.get()) as f64 / KILO;
        let nodes_per_rate = cluster.nodes().len() as f64 / (pool.port_rate().bytes_per_second() / KILO / MILLI);
        let millis = |seconds: f64| if seconds * MILLI < SHORTEST_KERNEL { SHORTEST_KERNEL } else { seconds * MILLI };
        let alpha = |gpu, time: f64| select_unpredictable(pool.gpu(gpu).queued > 0, cpus_per_gpu / time, 1.0);
        let weight = |gpu| {
            let time = millis(recent_kernel(kernel, pool, gpu));
            let beta = if cluster.host(gpu) == kernel.client { (data / time).powi(2) * nodes_per_rate } else { 1.0 };
            alpha(gpu, time) * beta
        };
        let remote_weight = |gpu| alpha(gpu, millis(pool.gpu(gpu).recent_kernel.unwrap_or(f64::NAN)));
        let remote_weights = self.remote_weights.update(pool, |node| cluster.gpus_in(node).map(remote_weight).sum());
        self.weights.clear();
        self.weights.extend_from_slice(remote_weights);
        let of_node = |node| cluster.gpus_in(node).map(weight).sum();
        self.weights[kernel.client.index()] = of_node(kernel.client);
        if remote_weights.iter().fold(false, |any, weight| any | weight.is_nan()) {
            cluster.nodes().zip(&mut self.weights).for_each(|(node, weight)| *weight = of_node(node));
        }
        let drawn = draw(&mut self.weights, random);
        let among_all = drawn.and_then(|(node, mut rest)| {
            let node = self.nodes[node];
            let passed = cluster.gpus_in(node).map(|gpu| {
                rest -= weight(gpu);
                usize::from(rest >= 0.0)
            });
            cluster.gpus_in(node).nth(passed.sum())
        });
        // A second draw, among those that fit, leaves their chances in proportion.
        let among_fitting = || {
            self.weights.clear();
            self.weights.extend(cluster.gpus().map(|gpu| if pool.fits(kernel, gpu) { weight(gpu) } else { 0.0 }));
            cluster.gpus().nth(draw(&mut self.weights, random)?.0)
        };
        // With no data β is zero, and on one node so is every weight.
        among_all.filter(|&gpu| pool.fits(kernel, gpu)).or_else(among_fitting).or(Some(kernel.current))
    }
}

/// The place of a weight, drawn in proportion, and how far into it the draw fell. `None` if all are zero. It leaves
/// the sums of the weights in their place.
#[inline]
fn draw(weights: &mut [f64], random: &mut Random) -> Option<(usize, f64)> {
    let (sums, mut sum) = (weights, 0.0);
    for entry in &mut *sums {
        sum += *entry;
        *entry = sum;
    }
    let drawn = random.uniform() * sum;
    let place = sums.partition_point(|&sum| sum <= drawn);
    (place < sums.len()).then(|| (place, drawn - place.checked_sub(1).map_or(0.0, |before| sums[before])))
}
