//! What a node has free, and what a job needs of one.

use rgpusim_sim::{GpuId, NodeId, Request, View};
use smallvec::SmallVec;

const IDLE: u64 = u64::MAX;

/// One more than the bytes that a job may take on a GPU, zero if none may join, and `IDLE` if it has no job.
/// A GPU is open to a job if its level is at least the job's.
pub(super) fn level(view: &View<'_>, gpu: GpuId, is_shared: bool) -> u64 {
    match view.jobs_on(gpu) {
        0 => IDLE,
        _ => view.gpu_room(gpu).filter(|_| is_shared).map_or(0, |room| room.get() + 1),
    }
}

/// What a job needs of one node with GPUs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Need {
    milli_cpus: u64,
    memory: u64,
    gpus: u32,
    /// `None` if the job does not share.
    gpu_memory: Option<u64>,
    /// Whether it accepts their model, and its partition lets it use them.
    has_access: bool,
}

impl Need {
    pub(super) fn of(request: &Request, view: &View<'_>, gpu: GpuId) -> Self {
        let model = view.cluster().model_of(gpu);
        Self {
            milli_cpus: request.cpus().milli(),
            memory: request.memory().get(),
            gpus: request.gpus_at(0),
            gpu_memory: request.can_share().then(|| view.gpu_need(request, model).get()),
            has_access: request.models().contains(model) && request.may_use_gpus_of(view.cluster().host(gpu)),
        }
    }

    pub(super) fn level(&self, is_shared: bool) -> u64 {
        self.gpu_memory.filter(|_| is_shared).map_or(IDLE, |memory| memory + 1)
    }
}

/// All that the fragmentation of a node depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Stock {
    /// The first GPU of the same model, partitions and features.
    pub(super) peer: GpuId,
    /// The memory of one GPU.
    capacity: u64,
    milli_cpus: u64,
    memory: u64,
    /// Those of the GPUs that a job may join, ascending until one is taken.
    pub(super) levels: SmallVec<[u64; 8]>,
}

impl Stock {
    /// `None` if no job may join any of the node's GPUs.
    pub(super) fn of(view: &View<'_>, node: NodeId, peer: GpuId, is_shared: bool) -> Option<Self> {
        let cluster = view.cluster();
        let levels = cluster.gpus_in(node).map(|gpu| level(view, gpu, is_shared));
        let mut levels: SmallVec<_> = levels.filter(|&level| level > 0).collect();
        levels.sort_unstable();
        let (milli_cpus, memory) = (view.free_cpus(node).milli(), view.free_memory(node).get());
        let capacity = cluster.model(cluster.model_of(peer)).memory.get().max(1);
        (!levels.is_empty()).then_some(Self { peer, capacity, milli_cpus, memory, levels })
    }

    pub(super) fn take_host(&mut self, need: &Need) {
        self.milli_cpus = self.milli_cpus.saturating_sub(need.milli_cpus);
        self.memory = self.memory.saturating_sub(need.memory);
    }

    pub(super) fn take_gpu(&mut self, index: usize, level: u64) {
        self.levels[index] = self.levels[index].min(self.capacity + 1).saturating_sub(level - 1);
    }

    /// The free GPUs that a job could not use: all if it cannot run here, and else those too full for it.
    pub(super) fn unusable(&self, need: &Need, is_shared: bool) -> f64 {
        let least = need.level(is_shared);
        let can_run = need.has_access
            && need.milli_cpus <= self.milli_cpus
            && need.memory <= self.memory
            && self.levels.iter().filter(|&&level| level >= least).count() >= need.gpus as usize;
        let lost = self.levels.iter().filter(|&&level| !can_run || level < least);
        lost.map(|level| level.saturating_sub(1).min(self.capacity)).sum::<u64>() as f64 / self.capacity as f64
    }
}
