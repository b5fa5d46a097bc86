//! Which pooled processes and kernels are on each GPU now. The scheduler knows only where it first put them.

use crate::{Bytes, Cluster, GpuId, Grant, ModelId, Request};

#[derive(Debug, Clone, Copy)]
struct Occupants {
    model: ModelId,
    memory: Bytes,
    free_memory: u64,
    /// How many more processes may join.
    places: u32,
    /// From their mapping to the end of their download.
    kernels: u32,
    /// The processes that the scheduler has put here, and that wait for others to make room.
    claims: u32,
}

#[derive(Debug)]
pub(crate) struct Occupancy {
    gpus: Vec<Occupants>,
    /// How many have no kernel.
    pub(crate) free: usize,
}

impl Occupancy {
    pub(crate) fn new(cluster: &Cluster, places: u32) -> Self {
        let empty = |gpu| {
            let (model, memory) = (cluster.model_of(gpu), cluster.model(cluster.model_of(gpu)).memory);
            Occupants { model, memory, free_memory: memory.get(), places, kernels: 0, claims: 0 }
        };
        Self { gpus: cluster.gpus().map(empty).collect(), free: cluster.gpus().len() }
    }

    /// Whether a process that the scheduler did not put on a GPU may go there.
    #[inline]
    pub(crate) fn admits_visitor(&self, request: &Request, gpu: GpuId) -> bool {
        !self.is_claimed(gpu) && self.has_room(request, gpu)
    }

    #[inline]
    pub(crate) fn is_claimed(&self, gpu: GpuId) -> bool {
        self.gpus[gpu.index()].claims > 0
    }

    pub(crate) fn add_claim(&mut self, gpu: GpuId, sign: i32) {
        let claims = &mut self.gpus[gpu.index()].claims;
        *claims = claims.saturating_add_signed(sign);
    }

    /// The GPU that the scheduler gave a process if that has room, or else the nearest that admits it.
    pub(crate) fn place_for(&self, cluster: &Cluster, request: &Request, home: Grant) -> Option<GpuId> {
        let elsewhere =
            || cluster.gpus_in(home.client).chain(cluster.gpus()).find(|&gpu| self.admits_visitor(request, gpu));
        Some(home.gpu).filter(|&gpu| self.has_room(request, gpu)).or_else(elsewhere)
    }

    #[inline]
    fn has_room(&self, request: &Request, gpu: GpuId) -> bool {
        let Occupants { model, memory, free_memory, places, .. } = self.gpus[gpu.index()];
        request.models().contains(model) && places > 0 && free_memory >= request.gpu_memory.on(memory)
    }

    #[inline]
    pub(crate) fn is_free(&self, gpu: GpuId) -> bool {
        self.gpus[gpu.index()].kernels == 0
    }

    /// Adds a process that has room if `sign` is 1, and takes one away if -1.
    pub(crate) fn add_process(&mut self, request: &Request, gpu: GpuId, sign: i32) {
        let occupants = &mut self.gpus[gpu.index()];
        let memory = request.gpu_memory.on(occupants.memory);
        occupants.free_memory = occupants.free_memory.saturating_add_signed(-i64::from(sign) * memory as i64);
        occupants.places = occupants.places.saturating_add_signed(-sign);
    }

    pub(crate) fn add_kernel(&mut self, gpu: GpuId, sign: i32) {
        let kernels = &mut self.gpus[gpu.index()].kernels;
        self.free -= usize::from(*kernels == 0);
        *kernels = kernels.saturating_add_signed(sign);
        self.free += usize::from(*kernels == 0);
    }
}
