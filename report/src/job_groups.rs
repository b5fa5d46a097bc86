//! The groups of jobs in `breakdown.csv`, and what is measured of each.

use std::collections::HashMap;

use rgpusim_metrics::BREAKDOWN_MEASURES;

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
    pub(crate) const ALL: [Self; BREAKDOWN_MEASURES.len()] =
        [Self::Jobs, Self::Rejected, Self::Completed, Self::Wait, Self::Turnaround, Self::Stretch, Self::RemoteShare];

    pub(crate) fn name(self) -> &'static str {
        BREAKDOWN_MEASURES[self as usize]
    }

    pub(crate) fn is_count(self) -> bool {
        matches!(self, Self::Jobs | Self::Rejected | Self::Completed)
    }
}

/// The groups of a run's jobs: for each [`Grouping`], each name's value of each [`Measure`].
pub(crate) type Parts = [HashMap<String, [Option<f64>; Measure::ALL.len()]>; 2];
