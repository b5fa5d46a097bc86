//! The groups of jobs in `breakdown.csv`, and what is measured of each.

use std::collections::HashMap;

/// What the jobs are grouped by.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Grouping {
    App,
    Size,
}

impl Grouping {
    pub(crate) const ALL: [Self; 2] = [Self::App, Self::Size];

    /// As in the column `by`.
    pub(crate) fn name(self) -> &'static str {
        ["app", "size"][self as usize]
    }

    pub(crate) fn noun(self) -> &'static str {
        ["app", "job size"][self as usize]
    }

    pub(crate) fn axis(self) -> &'static str {
        ["App", "Job size"][self as usize]
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Measure {
    Jobs,
    Rejected,
    Completed,
    Wait,
    Turnaround,
    Stretch,
    RemoteShare,
}

impl Measure {
    pub(crate) const ALL: [Self; 7] =
        [Self::Jobs, Self::Rejected, Self::Completed, Self::Wait, Self::Turnaround, Self::Stretch, Self::RemoteShare];
    pub(crate) const COLUMNS: [&str; 7] = [
        "jobs",
        "jobs_rejected",
        "jobs_completed",
        "mean_wait_s",
        "mean_turnaround_s",
        "mean_run_stretch",
        "remote_gpu_share",
    ];

    pub(crate) fn name(self) -> &'static str {
        Self::COLUMNS[self as usize]
    }

    pub(crate) fn is_count(self) -> bool {
        matches!(self, Self::Jobs | Self::Rejected | Self::Completed)
    }
}

/// The groups of a run's jobs: for each [`Grouping`], each name's value of each [`Measure`].
pub(crate) type Parts = [HashMap<String, [Option<f64>; Measure::ALL.len()]>; 2];
