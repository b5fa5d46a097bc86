//! The scenario's jobs in arrival order, with equal requests merged.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::cost::{CostModel, Profiler, Profiles};
use crate::partition::Partitions;
use crate::{Cluster, GpuMemory, JobSpec, Request, RequestId, Scenario, SimError, Time};

/// Names a job. Ids follow the order of arrival.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JobId(pub(crate) u32);

impl JobId {
    /// The number of jobs that arrive before this one.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Who a job belongs to. Users and accounts are each numbered from zero; jobs that name none have one in common.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Owner {
    /// The account that is charged.
    pub account: u32,
    /// The user, who has the same number in every account.
    pub user: u32,
}

/// A job as policies see it: with its walltime, and without its run time.
#[derive(Debug, Clone, Copy)]
pub struct Job<'a> {
    id: JobId,
    submit: Time,
    walltime: Time,
    owner: Owner,
    request: &'a Request,
}

impl<'a> Job<'a> {
    /// Its id.
    pub fn id(&self) -> JobId {
        self.id
    }

    /// When it arrived.
    pub fn submit(&self) -> Time {
        self.submit
    }

    /// How long its owner expects it to run on local GPUs of its own.
    pub fn walltime(&self) -> Time {
        self.walltime
    }

    /// Who it belongs to.
    pub fn owner(&self) -> Owner {
        self.owner
    }

    /// What it needs.
    pub fn request(&self) -> &'a Request {
        self.request
    }
}

/// What does not change during a run.
pub(crate) struct Catalog<'a> {
    pub(crate) cluster: &'a Cluster,
    pub(crate) costs: CostModel<'a>,
    pub(crate) requests: Vec<Request>,
    /// In order.
    pub(crate) owners: Vec<Owner>,
    pub(crate) kills_at_walltime: bool,
    specs: &'a [JobSpec],
    arrivals: Vec<Arrival>,
}

/// What the queues keep asking about a job, in a fraction of the size of its spec.
struct Arrival {
    /// A search for the capacity sets it during the run.
    submit: Cell<Time>,
    walltime: Time,
    spec: u32,
    request: RequestId,
    owner: Owner,
}

impl<'a> Catalog<'a> {
    pub(crate) fn new(scenario: &Scenario<'a>, is_pooled: bool) -> Result<Self, SimError> {
        let Scenario { cluster, apps, jobs: specs, .. } = *scenario;
        let costs = CostModel::new(scenario);
        let mut requests = Vec::new();
        let (mut known, mut families) = (FxHashMap::default(), FxHashMap::default());
        let mut profiler = Profiler::new(scenario);
        let mut arrivals = Vec::<Arrival>::with_capacity(specs.len());
        let mut partitions = Partitions::new(cluster, scenario.settings.confinement);
        let (mut accounts, mut users, mut owners) = (FxHashMap::default(), FxHashMap::default(), BTreeSet::new());
        for (index, job) in specs.iter().enumerate() {
            let partition = partitions.of(job);
            let key = (
                job.shape,
                job.asked_nodes,
                job.recording,
                job.app,
                job.gpu_memory,
                job.gpu_time_limit,
                job.gpu_models.as_deref(),
                job.constraint.as_deref(),
            );
            let id = match known.entry((key, partition)) {
                Entry::Occupied(entry) => *entry.get(),
                Entry::Vacant(entry) => {
                    let id = *entry.insert(RequestId(requests.len() as u32));
                    let (models, gpu_memory) = (job.usable_models(cluster, apps), job.gpu_memory_with(apps));
                    // A pool enforces only the memory that is stated.
                    let is_unstated = is_pooled && gpu_memory == GpuMemory::Whole;
                    let gpu_memory = if is_unstated { GpuMemory::Bytes(job.state_with(apps)) } else { gpu_memory };
                    let bounds = partitions.bounds(job);
                    let need = (job.shape.nodes, job.shape.gpus, models, gpu_memory, bounds.id);
                    requests.push(Request {
                        id,
                        family: *families.entry(need).or_insert(id),
                        shape: job.shape,
                        models,
                        gpu_memory,
                        bounds,
                        is_pooled,
                        profiles: profiles(job, scenario, &mut profiler)?,
                    });
                    id
                }
            };
            let last = arrivals
                .last()
                .filter(|_| (&specs[index - 1].account, &specs[index - 1].user) == (&job.account, &job.user));
            let owner = last.map(|last| last.owner).unwrap_or_else(|| {
                let owner = Owner { account: number(&mut accounts, &job.account), user: number(&mut users, &job.user) };
                owners.insert(owner);
                owner
            });
            arrivals.push(Arrival {
                submit: Cell::new(job.submit),
                walltime: job.walltime,
                spec: index as u32,
                request: id,
                owner,
            });
        }
        arrivals.sort_by_key(|arrival| arrival.submit.get());
        let (owners, kills_at_walltime) = (owners.into_iter().collect(), scenario.settings.kills_at_walltime);
        Ok(Self { cluster, costs, requests, owners, kills_at_walltime, specs, arrivals })
    }

    /// When a job with this start is killed, if ever.
    pub(crate) fn deadline(&self, id: JobId, start: Time) -> Option<Time> {
        self.kills_at_walltime.then(|| start + self.job(id).walltime)
    }

    pub(crate) fn ids(&self) -> impl ExactSizeIterator<Item = JobId> + use<> {
        (0..self.arrivals.len() as u32).map(JobId)
    }

    /// Moves a job's arrival, which must keep its place among the others.
    pub(crate) fn set_submit(&self, id: JobId, submit: Time) {
        self.arrivals[id.index()].submit.set(submit);
    }

    pub(crate) fn arrived_by(&self, time: Time) -> usize {
        self.arrivals.partition_point(|arrival| arrival.submit.get() <= time)
    }

    #[inline]
    pub(crate) fn job(&self, id: JobId) -> Job<'_> {
        let &Arrival { ref submit, walltime, owner, .. } = &self.arrivals[id.index()];
        Job { id, submit: submit.get(), walltime, owner, request: self.request(id) }
    }

    #[inline]
    pub(crate) fn request(&self, id: JobId) -> &Request {
        &self.requests[self.arrivals[id.index()].request.0 as usize]
    }

    pub(crate) fn spec(&self, id: JobId) -> &'a JobSpec {
        &self.specs[self.spec_index(id)]
    }

    pub(crate) fn spec_index(&self, id: JobId) -> usize {
        self.arrivals[id.index()].spec as usize
    }
}

fn number<'a>(known: &mut FxHashMap<Option<&'a str>, u32>, name: &'a Option<Arc<str>>) -> u32 {
    let next = known.len() as u32;
    *known.entry(name.as_deref()).or_insert(next)
}

fn profiles(
    job: &JobSpec,
    scenario: &Scenario<'_>,
    profiler: &mut Profiler<'_>,
) -> Result<Option<Arc<Profiles>>, SimError> {
    let invalid = |cause: String| SimError::InvalidJob { job: job.id.to_string(), cause };
    if job.shape.nodes == 0 {
        return Err(invalid("it asks for no node".into()));
    }
    if job.shape.gpus == 0 {
        return Ok(None);
    }
    let app =
        job.app.filter(|&app| app < scenario.apps.len()).ok_or_else(|| invalid("it has GPUs and no app".into()))?;
    let is_instant =
        || invalid(format!("a cycle of its app `{}` takes no time on a local GPU", scenario.apps[app].name()));
    profiler.profiles(job, app).map(Some).ok_or_else(is_instant)
}
