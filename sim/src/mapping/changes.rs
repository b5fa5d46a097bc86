//! Which GPUs' status has changed lately, so that a mapping need not look at all.

use crate::GpuId;

/// The last GPUs on which a kernel was queued or ended.
#[derive(Debug, Clone)]
pub(crate) struct Changes {
    ring: [GpuId; Self::KEPT as usize],
    pub(crate) count: u64,
}

impl Changes {
    const KEPT: u64 = 64;

    pub(crate) fn new() -> Self {
        Self { ring: [GpuId(0); Self::KEPT as usize], count: 0 }
    }

    pub(crate) fn push(&mut self, gpu: GpuId) {
        self.ring[(self.count % Self::KEPT) as usize] = gpu;
        self.count += 1;
    }

    /// Those after the first so many, unless some are forgotten.
    #[inline]
    pub(crate) fn after(&self, count: u64) -> Option<impl Iterator<Item = GpuId>> {
        (self.count - count <= Self::KEPT).then(|| (count..self.count).map(|at| self.ring[(at % Self::KEPT) as usize]))
    }
}
