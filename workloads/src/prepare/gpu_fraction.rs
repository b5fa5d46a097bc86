//! What a trace's request for a part of a GPU means.

use rgpusim_sim::{GpuMemory, JobSpec};
use schemars::JsonSchema;
use serde::Deserialize;

/// `workload.gpu_fraction`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum GpuFraction {
    /// That part of the memory, and at most that part of the time.
    Both,
    /// That part of the memory; the time is the app's.
    Memory,
    /// At most that part of the time; the memory is the app's.
    Time,
}

impl GpuFraction {
    /// Drops the meaning that is not wanted from jobs that a reader gave both.
    pub fn apply(self, jobs: &mut [JobSpec]) {
        for job in jobs.iter_mut().filter(|job| matches!(job.gpu_memory, Some(GpuMemory::Thousandths(_)))) {
            match self {
                Self::Both => {}
                Self::Memory => job.gpu_time_limit = None,
                Self::Time => job.gpu_memory = None,
            }
        }
    }
}
