//! The waits that a log recorded, which are kept only where the run replays what caused them.

use rgpusim_sim::JobSpec;

use crate::experiment::Point;
use crate::notes::{Notes, Topic};

/// Each of these makes the cluster busier or idler than the log's was.
const DISTORTING: [&str; 6] = [
    "workload.load",
    "workload.max_runtime",
    "workload.states",
    "workload.pack_to",
    "workload.fill.gpus_per_node",
    "cluster.sample_nodes",
];

/// `has_lost_jobs`: some jobs that ran at the same time are left out.
pub(super) fn keep_if_comparable(point: &Point, jobs: &mut [JobSpec], has_lost_jobs: bool, notes: &mut Notes) {
    let key = DISTORTING.into_iter().find(|key| point.document.get(key).is_some());
    let key = key.or((!point.config.workload.replay).then_some("workload.replay = false"));
    let Some(key) = key.or(has_lost_jobs.then_some("workload.common_jobs")) else { return };
    if jobs.iter().any(|job| job.observed_wait.is_some()) {
        jobs.iter_mut().for_each(|job| job.observed_wait = None);
        notes.add(Topic::Jobs, format!("the log's own waits are left out: with `{key}` they are not comparable"));
    }
}
