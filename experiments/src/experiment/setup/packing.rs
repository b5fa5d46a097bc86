//! `workload.pack_to`: a test of packing, in which the jobs come at once and none leaves.

use std::collections::BTreeSet;

use rgpusim_files::Result;
use rgpusim_sim::{App, Bytes, Cluster, Fate, JobSpec, Outcome, Time};
use rgpusim_workloads::{TraceFormat, inflate};

use super::jobs::Jobs;
use super::{Run, Setup};
use crate::experiment::Point;
use crate::notes::{Notes, Topic, count};

/// The part of a GPU of this size that a job asks for.
fn part(job: &JobSpec, apps: &[App], capacity: Bytes) -> f64 {
    (job.gpu_memory_with(apps).on(capacity) as f64 / capacity.get() as f64).min(1.0)
}

pub(super) fn apply(run: Run<'_>, source: &mut Jobs, apps: &[App], cluster: &Cluster, notes: &mut Notes) -> Result<()> {
    let Point { document, config, declared, .. } = run.point;
    let Some(ratio) = config.workload.pack_to.map(|ratio| ratio.get()) else {
        if config.workload.format == Some(TraceFormat::Alibaba2023Requests) {
            return Err(
                document.error_at("workload.format", "this format has no times, so it needs `workload.pack_to`")
            );
        }
        return Ok(());
    };
    let refuse = |cause: &str| document.error_at("workload.pack_to", cause);
    if config.model.horizon.is_none() {
        return Err(refuse("no job leaves, so the run needs a `model.horizon`"));
    }
    if config.workload.load.is_some() {
        return Err(refuse("all jobs come at once, so there is no `workload.load` to set"));
    }
    let gpus = cluster.gpus().len() as f64;
    let memory: f64 = cluster.gpus().map(|gpu| cluster.model(cluster.model_of(gpu)).memory.get() as f64).sum();
    let demand = |job: &JobSpec| f64::from(job.shape.gpus) * part(job, apps, Bytes::new((memory / gpus) as u64));
    let (before, mut jobs) = (source.jobs.len(), source.jobs.clone());
    let copies = inflate(&mut jobs, demand, ratio * gpus, run.seed).map_err(|cause| refuse(&cause))?;
    for job in &mut jobs {
        (job.submit, job.runtime, job.walltime) = (Time::ZERO, Time::INPUT_LIMIT, Time::INPUT_LIMIT);
        job.observed_wait = None;
    }
    let (kept, asked) = (jobs.len() - copies, jobs.iter().map(demand).sum::<f64>() / gpus);
    let ids: BTreeSet<_> = jobs.iter().map(|job| &job.id).collect();
    source.jobs.retain(|job| ids.contains(&job.id));
    source.account("past the demand of `workload.pack_to`");
    source.jobs = jobs;
    notes.add(
        Topic::Jobs,
        format!(
            "pack_to shuffles {kept} of {} and adds {copies} drawn from them; they ask for {asked:.2} times the GPUs, \
             come at once and never leave",
            count(before, "job"),
        ),
    );
    if declared.blocks {
        notes.add(Topic::Warning, "the first job that does not fit ends the packing; try `policy.queue = \"greedy\"`");
    }
    Ok(())
}

impl Setup {
    /// The part of the GPUs that the jobs still running asked for; `None` without `workload.pack_to`.
    pub(crate) fn packed(&self, outcome: &Outcome) -> Option<f64> {
        let cluster = &self.hardware.cluster;
        let held = |(job, fate): (&JobSpec, &Fate)| {
            let Fate::Running(run) = fate else { return None };
            let capacity = cluster.model(cluster.model_of(run.allocation.grants().first()?.gpu)).memory;
            Some(f64::from(job.shape.gpus) * part(job, &self.apps, capacity))
        };
        let held = || self.jobs.iter().zip(&outcome.fates).filter_map(held).fold(0.0, |sum, gpus| sum + gpus);
        self.is_packing.then(|| held() / cluster.gpus().len() as f64)
    }
}
