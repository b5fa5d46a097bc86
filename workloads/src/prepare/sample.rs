//! A seeded sample of the nodes.

use rand::RngExt;
use rand::seq::SliceRandom;

use crate::NodeRow;
use crate::random::{Purpose, Seed};

/// Picks `count` of the nodes, and keeps their order. Every kind of node gets its share of the sample, to within one
/// node, so that a small sample is still the same cluster.
pub fn sample_nodes(nodes: &[NodeRow], count: usize, seed: Seed) -> Vec<NodeRow> {
    let mut rng = seed.stream(Purpose::NodeSample);
    let mut by_kind: Vec<usize> = (0..nodes.len()).collect();
    by_kind.shuffle(&mut rng);
    by_kind.sort_by_key(|&index| {
        let node = &nodes[index];
        (node.gpus, &node.gpu_model, node.gpu_memory, node.cpus, node.memory, &node.partitions, node.weight)
    });
    let offset = rng.random_range(0..nodes.len());
    let mut picked: Vec<usize> = (0..count).map(|step| by_kind[(step * nodes.len() + offset) / count]).collect();
    picked.sort_unstable();
    picked.into_iter().map(|index| nodes[index].clone()).collect()
}

#[cfg(test)]
mod tests {
    use rgpusim_sim::{Bytes, Cpus};

    use super::*;

    #[test]
    fn a_sample_keeps_the_mix_and_varies_with_the_seed() {
        // A quarter of 200 nodes have GPUs, so 5 of 20 do.
        let node =
            |index: u32| NodeRow::new(&format!("n{index}"), Cpus::ONE, Bytes::GIB, u32::from(index.is_multiple_of(4)));
        let nodes: Vec<NodeRow> = (0..200).map(node).collect();
        let samples: Vec<_> =
            (0..20).map(|replication| sample_nodes(&nodes, 20, Seed { experiment: 1, replication })).collect();
        for sample in &samples {
            assert_eq!((sample.len(), sample.iter().map(|node| node.gpus).sum()), (20, 5));
            assert!(sample.windows(2).all(|pair| pair[0].name != pair[1].name));
        }
        assert_ne!(samples[0], samples[1]);
    }
}
