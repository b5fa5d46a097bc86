//! Sets of GPUs as bits, which are compared a word at a time.

use rgpusim_sim::{Cluster, GpuId};

/// Some GPUs among 64 neighbours.
#[derive(Clone, Copy)]
pub(super) struct GpuWord {
    index: usize,
    bits: u64,
}

impl GpuWord {
    /// The same GPUs in few words, if neighbours come together.
    pub(super) fn pack(gpus: impl Iterator<Item = GpuId>) -> impl Iterator<Item = Self> {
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
#[derive(Clone, Default, PartialEq)]
pub(super) struct GpuSet(Vec<u64>);

impl GpuSet {
    pub(super) fn of(cluster: &Cluster, gpus: impl Iterator<Item = GpuId>) -> Self {
        let mut set = Self(vec![0; cluster.gpus().len().div_ceil(64)]);
        gpus.for_each(|gpu| set.set(gpu, true));
        set
    }

    pub(super) fn set(&mut self, gpu: GpuId, is_in: bool) {
        let (word, bit) = (&mut self.0[gpu.index() / 64], gpu.index() % 64);
        *word = *word & !(1 << bit) | u64::from(is_in) << bit;
    }

    pub(super) fn contains(&self, gpu: GpuId) -> bool {
        self.0[gpu.index() / 64] >> (gpu.index() % 64) & 1 == 1
    }

    pub(super) fn has_all(&self, word: GpuWord) -> bool {
        word.bits & !self.0[word.index] == 0
    }

    /// Says whether all were new.
    pub(super) fn add(&mut self, word: GpuWord) -> bool {
        let are_new = self.0[word.index] & word.bits == 0;
        self.0[word.index] |= word.bits;
        are_new
    }

    pub(super) fn is_within(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).fold(0, |outside, (word, other)| outside | word & !other) == 0
    }

    /// The indices of those that are not in `other`.
    pub(super) fn outside(&self, other: &Self) -> impl Iterator<Item = usize> {
        members(self.0.iter().zip(&other.0).map(|(word, other)| word & !other))
    }

    /// The indices of those that are in `other` too.
    pub(super) fn inside(&self, other: &Self) -> impl Iterator<Item = usize> {
        members(self.0.iter().zip(&other.0).map(|(word, other)| word & other))
    }
}

fn members(words: impl Iterator<Item = u64>) -> impl Iterator<Item = usize> {
    let (mut words, mut word) = (words.enumerate(), (0, 0));
    std::iter::from_fn(move || {
        if word.1 == 0 {
            word = words.find(|&(_, bits)| bits != 0)?;
        }
        let index = word.0 * 64 + word.1.trailing_zeros() as usize;
        word.1 &= word.1 - 1;
        Some(index)
    })
}
