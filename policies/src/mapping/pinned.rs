//! `static`: each process stays where the placement put it, which is on its node's GPUs in turn.

use rgpusim_sim::{GpuId, Kernel, Mapping, Pool, Random};

pub(crate) struct Pinned;

impl Mapping for Pinned {
    fn is_fixed(&self) -> bool {
        true
    }

    fn map(&mut self, kernel: &Kernel<'_>, _: &Pool<'_>, _: &mut Random) -> Option<GpuId> {
        Some(kernel.current)
    }

    fn asks_for_status(&self) -> bool {
        false
    }
}
