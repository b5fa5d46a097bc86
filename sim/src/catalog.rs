//! The scenario's jobs in arrival order, with equal requests merged.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::cost::{CostModel, Profile};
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

/// A job as policies see it: with its walltime, and without its run time.
#[derive(Debug, Clone, Copy)]
pub struct Job<'a> {
    id: JobId,
    submit: Time,
    walltime: Time,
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
    specs: &'a [JobSpec],
    /// Each job's index in `specs`, and its request.
    arrivals: Vec<(u32, RequestId)>,
}

impl<'a> Catalog<'a> {
    pub(crate) fn new(scenario: &Scenario<'a>, is_pooled: bool) -> Result<Self, SimError> {
        let Scenario { cluster, apps, jobs: specs, .. } = *scenario;
        let costs = CostModel::new(cluster, scenario.calibration);
        let mut requests = Vec::new();
        let (mut known, mut families) = (FxHashMap::default(), FxHashMap::default());
        let mut arrivals = Vec::with_capacity(specs.len());
        for (index, job) in specs.iter().enumerate() {
            let key =
                (job.shape, job.asked_nodes, job.app, job.gpu_memory, job.gpu_time_limit, job.gpu_models.as_deref());
            let id = match known.entry(key) {
                Entry::Occupied(entry) => *entry.get(),
                Entry::Vacant(entry) => {
                    let id = *entry.insert(RequestId(requests.len() as u32));
                    let (models, gpu_memory) = (job.usable_models(cluster, apps), job.gpu_memory_with(apps));
                    // A pool enforces only the memory that is stated.
                    let is_unstated = is_pooled && gpu_memory == GpuMemory::Whole;
                    let gpu_memory = if is_unstated { GpuMemory::Bytes(job.state_with(apps)) } else { gpu_memory };
                    let family = *families.entry((job.shape.nodes, job.shape.gpus, models, gpu_memory)).or_insert(id);
                    requests.push(Request {
                        id,
                        family,
                        shape: job.shape,
                        models,
                        gpu_memory,
                        is_pooled,
                        profile: profile(job, scenario, &costs)?,
                    });
                    id
                }
            };
            arrivals.push((index as u32, id));
        }
        arrivals.sort_by_key(|&(index, _)| specs[index as usize].submit);
        Ok(Self { cluster, costs, requests, specs, arrivals })
    }

    pub(crate) fn ids(&self) -> impl ExactSizeIterator<Item = JobId> + use<> {
        (0..self.arrivals.len() as u32).map(JobId)
    }

    pub(crate) fn arrived_by(&self, time: Time) -> usize {
        self.arrivals.partition_point(|&(index, _)| self.specs[index as usize].submit <= time)
    }

    pub(crate) fn job(&self, id: JobId) -> Job<'_> {
        let spec = self.spec(id);
        Job { id, submit: spec.submit, walltime: spec.walltime, request: self.request(id) }
    }

    pub(crate) fn request(&self, id: JobId) -> &Request {
        &self.requests[self.arrivals[id.index()].1.0 as usize]
    }

    pub(crate) fn spec(&self, id: JobId) -> &'a JobSpec {
        &self.specs[self.spec_index(id)]
    }

    pub(crate) fn spec_index(&self, id: JobId) -> usize {
        self.arrivals[id.index()].0 as usize
    }
}

fn profile(job: &JobSpec, scenario: &Scenario<'_>, costs: &CostModel<'_>) -> Result<Option<Profile>, SimError> {
    let invalid = |cause: String| SimError::InvalidJob { job: job.id.to_string(), cause };
    if job.shape.nodes == 0 {
        return Err(invalid("it asks for no node".into()));
    }
    if job.shape.gpus == 0 {
        return Ok(None);
    }
    let app = job.app.and_then(|app| scenario.apps.get(app)).ok_or_else(|| invalid("it has GPUs and no app".into()))?;
    let profile = costs.profile(job, app);
    profile
        .map(Some)
        .ok_or_else(|| invalid(format!("a cycle of its app `{}` takes no time on a local GPU", app.name())))
}
