//! Sets of GPUs as bits, which are compared a word at a time.

use super::node_set::set_bits;
use super::{Cluster, GpuId};

/// Some GPUs among 64 neighbours.
#[derive(Debug, Clone, Copy)]
pub struct GpuWord {
    index: usize,
    bits: u64,
}

impl GpuWord {
    /// The same GPUs in few words, if neighbours come together.
    pub fn pack(gpus: impl Iterator<Item = GpuId>) -> impl Iterator<Item = Self> {
        let mut words = gpus.map(|gpu| Self { index: gpu.index() / 64, bits: 1 << (gpu.index() % 64) }).peekable();
        std::iter::from_fn(move || {
            let mut word = words.next()?;
            while let Some(next) = words.next_if(|next| next.index == word.index) {
                word.bits |= next.bits;
            }
            Some(word)
        })
    }
}

/// The default is a set with no room, which must stay empty.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct GpuSet(Vec<u64>);

impl GpuSet {
    /// These GPUs, with room for all.
    pub fn of(cluster: &Cluster, gpus: impl Iterator<Item = GpuId>) -> Self {
        let mut set = Self(vec![0; cluster.gpus().len().div_ceil(64)]);
        gpus.for_each(|gpu| set.set(gpu, true));
        set
    }

    /// Puts a GPU in, or takes it out.
    #[inline]
    pub fn set(&mut self, gpu: GpuId, is_in: bool) {
        let (word, bit) = (&mut self.0[gpu.index() / 64], gpu.index() % 64);
        *word = *word & !(1 << bit) | u64::from(is_in) << bit;
    }

    /// Whether it has a GPU.
    #[inline]
    pub fn contains(&self, gpu: GpuId) -> bool {
        self.0[gpu.index() / 64] >> (gpu.index() % 64) & 1 == 1
    }

    /// Whether it has all of these.
    #[inline]
    pub fn has_all(&self, word: GpuWord) -> bool {
        word.bits & !self.0[word.index] == 0
    }

    /// Says whether all were new.
    #[inline]
    pub fn add(&mut self, word: GpuWord) -> bool {
        let are_new = self.0[word.index] & word.bits == 0;
        self.0[word.index] |= word.bits;
        are_new
    }

    /// Whether `other` has all that it has.
    #[inline]
    pub fn is_within(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).fold(0, |outside, (word, other)| outside | word & !other) == 0
    }

    /// Those that are not in `other`.
    pub fn outside(&self, other: &Self) -> impl Iterator<Item = GpuId> {
        members(self.0.iter().zip(&other.0).map(|(word, other)| word & !other))
    }

    /// Those that are in `other` too.
    pub fn inside(&self, other: &Self) -> impl Iterator<Item = GpuId> {
        members(self.0.iter().zip(&other.0).map(|(word, other)| word & other))
    }
}

fn members(words: impl Iterator<Item = u64>) -> impl Iterator<Item = GpuId> {
    (0..).zip(words).flat_map(|(index, word)| set_bits(word).map(move |bit| GpuId(index * 64 + bit)))
}
