//! `workload.common_jobs`: only the jobs that every compared policy can run on every compared cluster.

use rgpusim_files::{InputError, Result};
use rgpusim_sim::{JobSpec, Scenario, rejections};
use rgpusim_workloads::{Seed, reshape};

use super::apps::Apps;
use super::hardware::Hardware;
use super::jobs::Tally;
use super::performance::performance;
use crate::Experiment;
use crate::experiment::Point;
use crate::notes::{Notes, Topic};
use crate::sweep::is_below;

/// Whether an axis can change which jobs a cluster admits.
pub(crate) fn decides_admission(axis: &str) -> bool {
    let is_hardware = is_below(axis, "cluster") && !is_below(axis, "cluster.network") && axis != "cluster.calibration";
    is_hardware
        || is_below(axis, "gpu_models")
        || is_below(axis, "policy.options")
        || ["policy", "policy.placement", "policy.partitions", "policy.options", "workload.reshape"].contains(&axis)
}

pub(super) fn keep(
    experiment: &Experiment,
    point: &Point,
    jobs: &mut Vec<JobSpec>,
    apps: &Apps,
    seed: Seed,
    notes: &mut Notes,
) -> Result<()> {
    let before = Tally::of(jobs);
    for index in experiment.distinct_points(decides_admission) {
        let other = experiment.point(index)?;
        let hardware = Hardware::new(experiment, &other, seed, &mut Notes::default())?;
        let mut shaped = jobs.clone();
        if other.config.workload.reshape {
            reshape(&mut shaped, &apps.apps, &hardware.cluster);
        }
        let performance =
            performance(experiment, &other, &hardware.cluster, apps, (&mut shaped, None), &mut Notes::default())?
                .0
                .into();
        let (settings, apps) = (super::settings::settings(&other, seed), apps.apps.clone());
        let scenario = Scenario { cluster: hardware.cluster, performance, apps, jobs: shaped.into(), settings };
        let reasons = rejections(&scenario, &experiment.policy(&other)?)
            .map_err(|cause| InputError::new(&experiment.name, cause))?;
        let mut reasons = reasons.iter();
        jobs.retain(|_| reasons.next().is_some_and(Option::is_none));
    }
    if jobs.is_empty() {
        return Err(point
            .document
            .error_at("workload.common_jobs", "no job can run under every compared policy and cluster"));
    }
    notes.add(Topic::Jobs, format!("common_jobs {}", before.kept_in(jobs)));
    Ok(())
}
