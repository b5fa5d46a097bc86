//! The cluster as a policy reads it.

use std::ops::{Bound, RangeBounds};

use crate::catalog::Catalog;
use crate::engine::Executing;
use crate::resources::Word;
use crate::{
    Allocation, Bytes, Cluster, Cpus, Free, GpuId, Job, JobId, ModelId, ModelSet, NodeId, NodeSet, Owner, Request,
    Running, Searches, Time,
};

/// The cluster at one time, real or hypothetical. In a placement, no search finds what the job's partition forbids.
#[derive(Clone, Copy)]
pub struct View<'a> {
    catalog: &'a Catalog<'a>,
    executing: &'a Executing,
    free: &'a Free,
    now: Time,
    /// The real time, which is before `now` in a view of the future.
    present: Time,
    /// In a hypothetical view, the jobs planned to end by `now` have ended.
    is_hypothetical: bool,
    pub(crate) avoided: Option<&'a NodeSet>,
    /// The nodes whose GPUs the job being placed may use; `None` is all.
    hosts: Option<&'a NodeSet>,
}

impl<'a> View<'a> {
    pub(crate) fn new(catalog: &'a Catalog<'a>, executing: &'a Executing, free: &'a Free, now: Time) -> Self {
        Self { catalog, executing, free, now, present: now, is_hypothetical: false, avoided: None, hosts: None }
    }

    /// The cluster at a later `time`, when `free` is free and the jobs planned to end by then have ended.
    /// Stretches are still predicted from the present traffic, and for shared GPUs from their present jobs.
    #[must_use]
    pub fn at(self, time: Time, free: &'a Free) -> Self {
        Self { now: time, free, is_hypothetical: true, ..self }
    }

    /// The same view, in which no search finds these nodes or their GPUs.
    #[must_use]
    pub fn avoiding(self, nodes: &'a NodeSet) -> Self {
        Self { avoided: Some(nodes), ..self }
    }

    pub(crate) fn confined(self, request: &'a Request) -> Self {
        Self { hosts: request.bounds.hosts.as_deref(), ..self }
    }

    /// The view's time.
    pub fn now(&self) -> Time {
        self.now
    }

    /// The hardware.
    pub fn cluster(&self) -> &'a Cluster {
        self.catalog.cluster
    }

    /// A job that has arrived.
    pub fn job(&self, id: JobId) -> Job<'a> {
        self.catalog.job(id)
    }

    /// The jobs that have really arrived, in order, however late the view's time is.
    pub fn arrivals(&self) -> impl ExactSizeIterator<Item = Job<'a>> + use<'a> {
        let catalog = self.catalog;
        (0..catalog.arrived_by(self.present) as u32).map(move |index| catalog.job(JobId(index)))
    }

    /// Everyone who owns a job of the workload, in order, as the accounting database would list them.
    pub fn owners(&self) -> &'a [Owner] {
        &self.catalog.owners
    }

    /// How long a job of this walltime is expected to hold its resources at this stretch.
    pub fn expected_time(&self, walltime: Time, stretch: f64) -> Time {
        walltime.scaled(if self.catalog.kills_at_walltime { stretch.min(1.0) } else { stretch })
    }

    /// The free resources, to clone and plan on.
    pub fn free(&self) -> &'a Free {
        self.free
    }

    /// The running jobs whose [`Running::planned_end`] is in `planned`, in that order.
    pub fn running<R: RangeBounds<Time>>(
        &self,
        planned: R,
    ) -> impl DoubleEndedIterator<Item = Running<'a>> + use<'a, R> {
        let tick = Time::from_nanos(1);
        let from = match planned.start_bound() {
            Bound::Included(&time) => time,
            Bound::Excluded(&time) => time + tick,
            Bound::Unbounded => Time::ZERO,
        };
        let from = if self.is_hypothetical { from.max(self.now + tick) } else { from };
        let until = match planned.end_bound() {
            Bound::Included(&time) => time + tick,
            Bound::Excluded(&time) => time,
            Bound::Unbounded => Time::MAX,
        };
        self.executing.planned(from..until.max(from), self.catalog, self.now)
    }

    /// How many times its local run time a job would take there, beside the jobs that now run.
    pub fn stretch(&self, request: &Request, allocation: &Allocation) -> f64 {
        self.executing.predict(self.catalog, request, allocation)
    }

    /// The same with no other job on its GPUs or its links.
    pub fn stretch_alone(&self, request: &Request, allocation: &Allocation) -> f64 {
        let cycle = |profile| self.catalog.costs.footprint(profile, allocation, !request.is_pooled).alone();
        request.profile_at(self.cluster(), allocation).map_or(1.0, |profile| profile.stretch(cycle(profile)))
    }

    /// The same on local GPUs of `model` that the job has to itself, on an idle network.
    pub fn local_stretch(&self, request: &Request, model: ModelId) -> f64 {
        request.profiles.as_ref().map_or(1.0, |profiles| profiles.on(model).local_stretch())
    }

    /// How much sooner a running job is expected to end if it migrates to `target` now, the copy of its memory
    /// included; zero if no sooner. This goes by its walltime, so an overdue job has nothing to gain.
    pub fn migration_gain(&self, job: JobId, target: &Allocation) -> Time {
        self.executing.forecast(self.catalog, job, target, self.now).map_or(Time::ZERO, |forecast| forecast.gain)
    }

    /// A node's free CPUs.
    pub fn free_cpus(&self, node: NodeId) -> Cpus {
        self.free.cpus(node)
    }

    /// A node's free memory.
    pub fn free_memory(&self, node: NodeId) -> Bytes {
        self.free.memory(node)
    }

    /// How many of a node's GPUs have no job.
    pub fn idle_gpus_in(&self, node: NodeId) -> u32 {
        self.free.idle_gpus(node)
    }

    /// How many GPUs of a model have no job.
    pub fn idle_gpus_of(&self, model: ModelId) -> u32 {
        if self.avoided.is_none() && self.hosts.is_none() {
            return self.free.idle_of(model);
        }
        let mut hidden = self.free.with_idle_gpus(model.into(), 1);
        let shown = self.visible(hidden.clone(), self.hosts);
        hidden.subtract(&shown);
        let idle_in = |nodes: &NodeSet| nodes.iter().map(|node| self.idle_gpus_in(node)).sum();
        if shown.len() <= hidden.len() { idle_in(&shown) } else { self.free.idle_of(model) - idle_in(&hidden) }
    }

    /// How many jobs hold a GPU.
    pub fn jobs_on(&self, gpu: GpuId) -> u32 {
        self.free.jobs_on(gpu)
    }

    /// The part of the time that a GPU's jobs would each keep it busy alone, summed.
    pub fn gpu_load(&self, gpu: GpuId) -> f64 {
        self.free.load(gpu)
    }

    /// The memory of a GPU that no job uses.
    pub fn free_gpu_memory(&self, gpu: GpuId) -> Bytes {
        self.free.gpu_memory(gpu)
    }

    /// The memory that a further job may take on a GPU; `None` if none may join.
    pub fn gpu_room(&self, gpu: GpuId) -> Option<Bytes> {
        self.free.room(gpu).checked_sub(1).map(Bytes::new)
    }

    /// The memory that a job needs on each GPU of a model.
    pub fn gpu_need(&self, request: &Request, model: ModelId) -> Bytes {
        Bytes::new(request.memory_on(self.cluster(), model))
    }

    /// Whether a job may take a GPU in a shared allocation.
    pub fn has_room(&self, request: &Request, gpu: GpuId) -> bool {
        self.free.has_room(self.cluster(), request, gpu)
    }

    /// How many processes of a pooled job may start on a GPU.
    pub fn places_on(&self, request: &Request, gpu: GpuId) -> u32 {
        if self.avoids(self.cluster().host(gpu)) { 0 } else { self.free.places(self.cluster(), request, gpu) }
    }

    /// The nodes on which a job may run that have the CPUs and memory for one of its nodes.
    pub fn clients(&self, request: &Request) -> NodeSet {
        self.visible(self.free.clients(request), request.bounds.clients.as_deref())
    }

    /// The nodes with at least `count` idle GPUs of one of `models`.
    pub fn nodes_with_idle_gpus(&self, models: ModelSet, count: u32) -> NodeSet {
        let nodes = self.free.with_idle_gpus(models, count);
        self.visible(nodes, self.hosts.filter(|_| count > 0))
    }

    /// The nodes with at least `count` GPUs of `model` that [have room](View::has_room) for a job.
    pub fn nodes_with_gpu_room(&self, request: &Request, model: ModelId, count: u32) -> NodeSet {
        let nodes = self.free.with_gpu_room(self.cluster(), request, model, count);
        self.visible(nodes, request.bounds.hosts.as_deref().filter(|_| count > 0))
    }

    /// The [`View::clients`] that are among the [`View::nodes_with_idle_gpus`], a word at a time.
    #[inline(always)]
    pub(crate) fn client_words(
        &self,
        request: &'a Request,
        models: ModelSet,
        gpus: u32,
    ) -> impl Iterator<Item = Word> + use<'a> {
        let (allowed, avoided) = ([request.bounds.clients.as_deref(), self.hosts.filter(|_| gpus > 0)], self.avoided);
        self.free.client_words(request, models, gpus).map(move |(at, word)| {
            let word = allowed.iter().flatten().fold(word, |word, allowed| word & allowed.word(at));
            (at, avoided.map_or(word, |avoided| word & !avoided.word(at)))
        })
    }

    fn visible(&self, mut nodes: NodeSet, allowed: Option<&NodeSet>) -> NodeSet {
        if let Some(allowed) = allowed {
            nodes.intersect(allowed);
        }
        if let Some(avoided) = self.avoided {
            nodes.subtract(avoided);
        }
        nodes
    }
}
