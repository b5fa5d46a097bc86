//! `workload.fill`: a test of packing, in which the jobs come at once and none leaves.

use rgpusim_files::Result;
use rgpusim_sim::{App, Bytes, Cluster, Fate, JobSpec, Outcome, Time};
use rgpusim_workloads::{Seed, TraceFormat, fill};

use super::Setup;
use crate::experiment::Point;
use crate::notes::{Notes, Topic, count};

/// The part of a GPU of this size that a job asks for.
fn part(job: &JobSpec, apps: &[App], capacity: Bytes) -> f64 {
    (job.gpu_memory_with(apps).on(capacity) as f64 / capacity.get() as f64).min(1.0)
}

pub(super) fn apply(
    point: &Point,
    jobs: &mut Vec<JobSpec>,
    apps: &[App],
    cluster: &Cluster,
    seed: Seed,
    notes: &mut Notes,
) -> Result<()> {
    let (document, config) = (&point.document, &point.config);
    let Some(ratio) = config.workload.fill.map(|ratio| ratio.get()) else {
        if config.workload.format == Some(TraceFormat::Alibaba2023Requests) {
            return Err(document.error_at("workload.format", "this format has no times, so it needs `workload.fill`"));
        }
        return Ok(());
    };
    let refuse = |cause: &str| document.error_at("workload.fill", cause);
    if config.model.horizon.is_none() {
        return Err(refuse("no job leaves, so the run needs a `model.horizon`"));
    }
    if config.workload.load.is_some() {
        return Err(refuse("all jobs come at once, so there is no `workload.load` to set"));
    }
    let gpus = cluster.gpus().len() as f64;
    let memory: f64 = cluster.gpus().map(|gpu| cluster.model(cluster.model_of(gpu)).memory.get() as f64).sum();
    let demand = |job: &JobSpec| f64::from(job.shape.gpus) * part(job, apps, Bytes::new((memory / gpus) as u64));
    let before = jobs.len();
    let copies = fill(jobs, demand, ratio * gpus, seed).map_err(|cause| refuse(&cause))?;
    for job in jobs.iter_mut() {
        (job.submit, job.runtime, job.walltime) = (Time::ZERO, Time::INPUT_LIMIT, Time::INPUT_LIMIT);
        job.observed_wait = None;
    }
    let (kept, asked) = (jobs.len() - copies, jobs.iter().map(demand).sum::<f64>() / gpus);
    notes.add(
        Topic::Jobs,
        format!(
            "fill shuffles {kept} of {} and adds {copies} drawn from them; they ask for {asked:.2} times the GPUs, \
             come at once and never leave",
            count(before, "job"),
        ),
    );
    if ["fifo", "sjf"].contains(&config.policy.queue.as_str()) {
        notes.add(Topic::Warning, "the first job that does not fit ends the packing; try `policy.queue = \"greedy\"`");
    }
    Ok(())
}

impl Setup {
    /// The part of the GPUs that the jobs still running asked for; `None` without `workload.fill`.
    pub(crate) fn packed(&self, outcome: &Outcome) -> Option<f64> {
        let cluster = &self.hardware.cluster;
        let held = |(job, fate): (&JobSpec, &Fate)| {
            let Fate::Running(run) = fate else { return None };
            let capacity = cluster.model(cluster.model_of(run.allocation.grants().first()?.gpu)).memory;
            Some(f64::from(job.shape.gpus) * part(job, &self.apps, capacity))
        };
        let held = || self.jobs.iter().zip(&outcome.fates).filter_map(held).fold(0.0, |sum, gpus| sum + gpus);
        self.is_filled.then(|| held() / cluster.gpus().len() as f64)
    }
}
