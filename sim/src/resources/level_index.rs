//! One quantity for each node, indexed by the amounts that jobs ask for.

use super::{NodeSet, set_bits};
use crate::NodeId;

const MAX_LEVELS: usize = 64;

/// For each of a few levels, the set of nodes that have at least that much.
/// A query at a level is a bitwise AND; one between two levels also looks at the nodes that lie between them.
#[derive(Debug, Clone)]
pub(super) struct LevelIndex {
    /// Ascending from zero.
    levels: Vec<u64>,
    /// One row of `row_words` words for each level, and an empty row after the last.
    rows: Vec<u64>,
    row_words: usize,
    values: Vec<u64>,
    /// How many levels each node reaches.
    ranks: Vec<u8>,
}

impl LevelIndex {
    /// An index of nodes that have nothing, for queries that will mostly be among `asked`.
    pub(super) fn new(nodes: usize, asked: impl IntoIterator<Item = u64>) -> Self {
        let mut levels: Vec<u64> = asked.into_iter().chain([0]).collect();
        levels.sort_unstable();
        levels.dedup();
        let levels: Vec<u64> = levels.iter().copied().step_by(levels.len().div_ceil(MAX_LEVELS)).collect();
        let row_words = nodes.div_ceil(64);
        let rows = vec![0; (levels.len() + 1) * row_words];
        let mut index = Self { levels, rows, row_words, values: vec![0; nodes], ranks: vec![0; nodes] };
        (0..nodes as u32).for_each(|node| index.set(NodeId(node), 0));
        index
    }

    pub(super) fn get(&self, node: NodeId) -> u64 {
        self.values[node.index()]
    }

    pub(super) fn set(&mut self, node: NodeId, value: u64) {
        let (old, new) = (usize::from(self.ranks[node.index()]), self.rank(value));
        for level in old.min(new)..old.max(new) {
            self.rows[level * self.row_words + node.index() / 64] ^= 1 << (node.0 % 64);
        }
        self.ranks[node.index()] = new as u8;
        self.values[node.index()] = value;
    }

    pub(super) fn at_least(&self, value: u64) -> NodeSet {
        let mut nodes = NodeSet::from_words(self.row(0));
        self.keep_at_least(&mut nodes, value);
        nodes
    }

    pub(super) fn keep_at_least(&self, nodes: &mut NodeSet, value: u64) {
        let level = self.rank(value) - 1;
        let words = nodes.words_mut();
        words.iter_mut().zip(self.row(level)).for_each(|(word, reached)| *word &= reached);
        if self.levels[level] == value {
            return;
        }
        for (index, (word, above)) in words.iter_mut().zip(self.row(level + 1)).enumerate() {
            for bit in set_bits(*word & !above).filter(|&bit| self.values[index * 64 + bit as usize] < value) {
                *word &= !(1 << bit);
            }
        }
    }

    fn rank(&self, value: u64) -> usize {
        self.levels.partition_point(|&level| level <= value)
    }

    fn row(&self, level: usize) -> &[u64] {
        &self.rows[level * self.row_words..][..self.row_words]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_query_equals_a_pass_over_the_nodes(
            asked in prop::collection::vec(0..300u64, 0..200),
            updates in prop::collection::vec((0..130u32, 0..320u64), 0..300),
            query in 0..330u64,
        ) {
            let mut index = LevelIndex::new(130, asked);
            let mut values = [0; 130];
            for (node, value) in updates {
                index.set(NodeId(node), value);
                values[node as usize] = value;
            }
            let expected: Vec<_> = (0..130).filter(|&node| values[node as usize] >= query).map(NodeId).collect();
            prop_assert_eq!(index.at_least(query).iter().collect::<Vec<_>>(), expected);
        }
    }
}
