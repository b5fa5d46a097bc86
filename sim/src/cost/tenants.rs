//! Who is on each GPU that may be shared. Most jobs have theirs to themselves, and then leave them out of the solver.

use crate::{GpuId, Grant, NodeId};

/// A job that is alone on all its GPUs.
#[derive(Debug, Clone, Copy)]
pub(super) struct Tenant {
    pub(super) slot: u32,
    pub(super) client: NodeId,
    pub(super) host: NodeId,
}

#[derive(Debug, Clone, Copy, Default)]
struct Gpu {
    tenant: Option<Tenant>,
    /// The uses of its time and its PCIe link that the solver has.
    uses: u32,
}

#[derive(Debug, Clone)]
pub(super) struct Tenants(Vec<Gpu>);

impl Tenants {
    pub(super) fn new(gpus: usize) -> Self {
        Self((0..gpus).map(|_| Gpu::default()).collect())
    }

    pub(super) fn of(&self, gpu: GpuId) -> Option<Tenant> {
        self.0[gpu.index()].tenant
    }

    /// Whether no job is on a GPU, but perhaps the one in `slot` as its tenant.
    pub(super) fn is_clear(&self, gpu: GpuId, slot: Option<u32>) -> bool {
        let Gpu { tenant, uses } = self.0[gpu.index()];
        uses == 0 && tenant.is_none_or(|tenant| Some(tenant.slot) == slot)
    }

    pub(super) fn set(&mut self, grants: &[Grant], slot: Option<u32>) {
        for &Grant { client, host, gpu } in grants {
            self.0[gpu.index()].tenant = slot.map(|slot| Tenant { slot, client, host });
        }
    }

    pub(super) fn count_uses(&mut self, gpu: GpuId, more: i32) {
        let uses = &mut self.0[gpu.index()].uses;
        *uses = uses.saturating_add_signed(more);
    }
}
