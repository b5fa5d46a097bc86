//! What is free on each node and GPU.

use smallvec::SmallVec;

use super::NodeSet;
use super::level_index::LevelIndex;
use crate::{Allocation, Bytes, Cluster, Cpus, Fault, GpuId, ModelId, ModelSet, NodeId, Request};

#[derive(Debug, Clone, Copy)]
struct GpuState {
    free_memory: u64,
    /// The sum of its jobs' duties, in millionths.
    load: u64,
    jobs: u32,
    exclusive: bool,
    withheld: bool,
}

impl GpuState {
    fn holders(&self) -> u32 {
        self.jobs + u32::from(self.withheld)
    }
}

/// The free resources of a cluster. A queue may keep a copy to plan on; the engine's own is read-only to policies.
#[derive(Debug, Clone)]
pub struct Free {
    cpus: LevelIndex,
    memory: LevelIndex,
    idle_gpus: LevelIndex,
    /// Entry `i` holds the [`Free::room`] of each node's `2^i`-th roomiest GPU. Empty if no job can share.
    gpu_room: Vec<LevelIndex>,
    gpus: Vec<GpuState>,
    idle_by_model: Vec<u32>,
    nodes_by_model: Vec<NodeSet>,
    max_jobs_per_gpu: u32,
}

impl Free {
    /// The empty cluster, indexed for these requests.
    pub(crate) fn new(cluster: &Cluster, requests: &[Request], max_jobs_per_gpu: u32) -> Self {
        let nodes = cluster.nodes().len();
        let most_gpus = cluster.nodes().map(|node| cluster.gpus_in(node).len() as u32).max().unwrap_or(0);
        let sharers = || requests.iter().filter(|request| request.gpus() > 0 && request.can_share());
        let widest = sharers().map(|request| request.gpus_at(0).min(most_gpus)).max().unwrap_or(0);
        let rooms =
            sharers().flat_map(|request| request.models().iter().map(|model| request.memory_on(cluster, model) + 1));
        let idle = |gpu| {
            let free_memory = cluster.model(cluster.model_of(gpu)).memory.get();
            GpuState { free_memory, load: 0, jobs: 0, exclusive: false, withheld: false }
        };
        let mut free = Self {
            cpus: LevelIndex::new(nodes, requests.iter().map(|request| request.cpus().milli())),
            memory: LevelIndex::new(nodes, requests.iter().map(|request| request.memory().get())),
            idle_gpus: LevelIndex::new(nodes, 0..=most_gpus.into()),
            gpu_room: vec![LevelIndex::new(nodes, rooms); widest.checked_ilog2().map_or(0, |log| log as usize + 1)],
            gpus: cluster.gpus().map(idle).collect(),
            idle_by_model: vec![0; cluster.models().len()],
            nodes_by_model: vec![NodeSet::of(cluster, []); cluster.models().len()],
            max_jobs_per_gpu,
        };
        for gpu in cluster.gpus() {
            free.idle_by_model[cluster.model_of(gpu).index()] += 1;
            free.nodes_by_model[cluster.model_of(gpu).index()].insert(cluster.host(gpu));
        }
        for node in cluster.nodes() {
            free.cpus.set(node, cluster.cpus(node).milli());
            free.memory.set(node, cluster.memory(node).get());
            free.index_gpus(cluster, node);
        }
        free
    }

    /// Takes what `allocation` needs, or takes nothing and says why it cannot.
    pub fn hold(&mut self, cluster: &Cluster, request: &Request, allocation: &Allocation) -> Result<(), Fault> {
        self.check(cluster, request, allocation).map(|()| self.shift(cluster, request, allocation, -1))
    }

    /// Says why [`Free::hold`] would fail.
    pub fn check(&self, cluster: &Cluster, request: &Request, allocation: &Allocation) -> Result<(), Fault> {
        allocation.check_shape(cluster, request)?;
        let shared = allocation.is_shared_by(request);
        let is_short = |node: NodeId| self.cpus(node) < request.cpus() || self.memory(node) < request.memory();
        if let Some(&node) = allocation.nodes().iter().find(|&&node| is_short(node)) {
            return Err(Fault::new(format!("{} lacks the free CPUs or memory", cluster.name(node))));
        }
        if let Some(node) = self.busy_lender(cluster, request, allocation) {
            return Err(Fault::new(format!("{} lacks the free CPUs to serve its GPUs", cluster.name(node))));
        }
        let is_open = |gpu| if shared { self.has_room(cluster, request, gpu) } else { self.jobs_on(gpu) == 0 };
        let mut taken = allocation.held().map(|grant| grant.gpu).find(|&gpu| !is_open(gpu));
        if request.is_pooled {
            let mut gpus: Vec<_> = allocation.held().map(|grant| grant.gpu).collect();
            gpus.sort_unstable();
            let places = |gpu| if shared { self.places(cluster, request, gpu) } else { 1 };
            let is_overfull = |same: &&[GpuId]| same.len() > places(same[0]) as usize;
            taken = taken.or(gpus.chunk_by(|a, b| a == b).find(is_overfull).map(|same| same[0]));
        }
        if let Some(gpu) = taken {
            return Err(Fault::new(format!(
                "the GPU {}:{} is taken",
                cluster.name(cluster.host(gpu)),
                cluster.slot(gpu)
            )));
        }
        Ok(())
    }

    /// A host with too few free CPUs to serve what it lends in `allocation`, beside the job's own CPUs there.
    pub fn busy_lender(&self, cluster: &Cluster, request: &Request, allocation: &Allocation) -> Option<NodeId> {
        let mut hosts: SmallVec<[NodeId; 8]> = allocation.serving_hosts(cluster).collect();
        hosts.sort_unstable();
        let is_short = |loans: &&[NodeId]| {
            let own = if allocation.nodes().contains(&loans[0]) { request.cpus().milli() } else { 0 };
            self.cpus.get(loans[0]) < own + cluster.serving_cpus().milli() * loans.len() as u64
        };
        hosts.chunk_by(|a, b| a == b).find(is_short).map(|loans| loans[0])
    }

    /// Undoes a [`Free::hold`] of the same request and allocation.
    pub fn release(&mut self, cluster: &Cluster, request: &Request, allocation: &Allocation) {
        self.shift(cluster, request, allocation, 1);
    }

    /// On the nodes and GPUs of `allocation`, leaves free only what is free in `other` too. After each start in a
    /// plan, this gives what stays free throughout.
    pub fn lower_to(&mut self, cluster: &Cluster, other: &Self, allocation: &Allocation) {
        for node in allocation.nodes().iter().copied().chain(allocation.serving_hosts(cluster)) {
            self.cpus.set(node, self.cpus.get(node).min(other.cpus.get(node)));
            self.memory.set(node, self.memory.get(node).min(other.memory.get(node)));
        }
        for grant in allocation.held() {
            let (ours, theirs) = (&mut self.gpus[grant.gpu.index()], other.gpus[grant.gpu.index()]);
            self.idle_by_model[cluster.model_of(grant.gpu).index()] -=
                u32::from(ours.holders() == 0 && theirs.jobs > 0);
            *ours = GpuState {
                free_memory: ours.free_memory.min(theirs.free_memory),
                load: ours.load.max(theirs.load),
                jobs: ours.jobs.max(theirs.jobs),
                exclusive: ours.exclusive || theirs.exclusive,
                ..*ours
            };
            self.index_gpus(cluster, grant.host);
        }
    }

    /// What `look` finds while these GPUs seem to be held whole.
    pub fn withholding<T>(&mut self, cluster: &Cluster, gpus: &[GpuId], look: impl FnOnce(&Self) -> T) -> T {
        self.set_withheld(cluster, gpus, true);
        let found = look(self);
        self.set_withheld(cluster, gpus, false);
        found
    }

    fn set_withheld(&mut self, cluster: &Cluster, gpus: &[GpuId], withheld: bool) {
        for on_host in gpus.chunk_by(|&a, &b| cluster.host(a) == cluster.host(b)) {
            for &gpu in on_host {
                let (state, idle) =
                    (&mut self.gpus[gpu.index()], &mut self.idle_by_model[cluster.model_of(gpu).index()]);
                *idle -= u32::from(state.holders() == 0);
                state.withheld = withheld;
                *idle += u32::from(state.holders() == 0);
            }
            self.index_gpus(cluster, cluster.host(on_host[0]));
        }
    }

    /// Frees the allocation if `sign` is 1, and takes it if -1.
    fn shift(&mut self, cluster: &Cluster, request: &Request, allocation: &Allocation, sign: i32) {
        let shifted = |value: u64, by: u64| value.saturating_add_signed(i64::from(sign) * by as i64);
        for &node in allocation.nodes() {
            self.cpus.set(node, shifted(self.cpus.get(node), request.cpus().milli()));
            self.memory.set(node, shifted(self.memory.get(node), request.memory().get()));
        }
        for host in allocation.serving_hosts(cluster) {
            self.cpus.set(host, shifted(self.cpus.get(host), cluster.serving_cpus().milli()));
        }
        let Some(first) = allocation.grants().first() else { return };
        let model = cluster.model_of(first.gpu);
        let (memory, duty) = (request.memory_on(cluster, model), i64::from(sign) * request.duty() as i64);
        for on_host in [allocation.grants(), allocation.vacated()]
            .into_iter()
            .flat_map(|grants| grants.chunk_by(|a, b| a.host == b.host))
        {
            for grant in on_host {
                let gpu = &mut self.gpus[grant.gpu.index()];
                let idle = &mut self.idle_by_model[model.index()];
                *idle = idle.saturating_sub(u32::from(gpu.holders() == 0));
                gpu.jobs = gpu.jobs.saturating_add_signed(-sign);
                gpu.load = gpu.load.saturating_add_signed(-duty);
                gpu.free_memory = shifted(gpu.free_memory, memory);
                gpu.exclusive = sign < 0 && !allocation.is_shared_by(request);
                *idle += u32::from(gpu.holders() == 0);
            }
            self.index_gpus(cluster, on_host[0].host);
        }
    }

    fn index_gpus(&mut self, cluster: &Cluster, node: NodeId) {
        self.idle_gpus.set(node, cluster.gpus_in(node).filter(|&gpu| self.jobs_on(gpu) == 0).count() as u64);
        if self.gpu_room.is_empty() {
            return;
        }
        let mut rooms: SmallVec<[u64; 16]> = cluster.gpus_in(node).map(|gpu| self.room(gpu)).collect();
        rooms.sort_unstable_by(|a, b| b.cmp(a));
        for (log, index) in self.gpu_room.iter_mut().enumerate() {
            index.set(node, rooms.get((1 << log) - 1).copied().unwrap_or(0));
        }
    }

    /// One more than the memory that a further job may take on a GPU, or zero if none may join.
    pub(crate) fn room(&self, gpu: GpuId) -> u64 {
        let gpu = &self.gpus[gpu.index()];
        if gpu.exclusive || gpu.withheld || gpu.jobs >= self.max_jobs_per_gpu { 0 } else { gpu.free_memory + 1 }
    }

    pub(crate) fn has_room(&self, cluster: &Cluster, request: &Request, gpu: GpuId) -> bool {
        let model = cluster.model_of(gpu);
        request.models().contains(model)
            && request.may_use_gpus_of(cluster.host(gpu))
            && if request.can_share() {
                self.room(gpu) > request.memory_on(cluster, model)
            } else {
                self.jobs_on(gpu) == 0
            }
    }

    /// How many processes of a request a GPU has room for.
    pub(crate) fn places(&self, cluster: &Cluster, request: &Request, gpu: GpuId) -> u32 {
        let state = &self.gpus[gpu.index()];
        let by_memory = state.free_memory.checked_div(request.memory_on(cluster, cluster.model_of(gpu)));
        let places = by_memory.unwrap_or(u64::MAX).min(self.max_jobs_per_gpu.saturating_sub(state.jobs).into());
        if self.has_room(cluster, request, gpu) { places as u32 } else { 0 }
    }

    pub(crate) fn cpus(&self, node: NodeId) -> Cpus {
        Cpus::from_milli(self.cpus.get(node))
    }

    pub(crate) fn memory(&self, node: NodeId) -> Bytes {
        Bytes::new(self.memory.get(node))
    }

    pub(crate) fn idle_gpus(&self, node: NodeId) -> u32 {
        self.idle_gpus.get(node) as u32
    }

    pub(crate) fn idle_of(&self, model: ModelId) -> u32 {
        self.idle_by_model[model.index()]
    }

    pub(crate) fn jobs_on(&self, gpu: GpuId) -> u32 {
        self.gpus[gpu.index()].holders()
    }

    pub(crate) fn load(&self, gpu: GpuId) -> f64 {
        self.gpus[gpu.index()].load as f64 * 1e-6
    }

    pub(crate) fn gpu_memory(&self, gpu: GpuId) -> Bytes {
        Bytes::new(self.gpus[gpu.index()].free_memory)
    }

    pub(crate) fn clients(&self, request: &Request) -> NodeSet {
        let mut nodes = self.cpus.at_least(request.cpus().milli());
        self.memory.keep_at_least(&mut nodes, request.memory().get());
        nodes
    }

    pub(crate) fn with_idle_gpus(&self, models: ModelSet, count: u32) -> NodeSet {
        let mut nodes = self.idle_gpus.at_least(count.into());
        if count > 0 {
            for (index, of_model) in self.nodes_by_model.iter().enumerate() {
                if !models.contains_index(index) {
                    nodes.subtract(of_model);
                }
            }
        }
        nodes
    }

    pub(crate) fn with_gpu_room(&self, cluster: &Cluster, request: &Request, model: ModelId, count: u32) -> NodeSet {
        let index = count.checked_ilog2().and_then(|log| self.gpu_room.get(log as usize).or(self.gpu_room.last()));
        let Some(index) = index.filter(|_| request.can_share()) else {
            return self.with_idle_gpus(model.into(), count);
        };
        let mut nodes = self.nodes_by_model[model.index()].clone();
        index.keep_at_least(&mut nodes, request.memory_on(cluster, model) + 1);
        if !count.is_power_of_two() || count.ilog2() as usize >= self.gpu_room.len() {
            let rooms = |node| cluster.gpus_in(node).filter(|&gpu| self.has_room(cluster, request, gpu)).count();
            nodes.retain(|node| rooms(node) >= count as usize);
        }
        nodes
    }
}
