//! Simulated waits beside those that the log recorded.

use super::Row;
use crate::summary::Metric;
use crate::words::{count, duration};

pub(super) fn waits(row: &Row<'_>) -> Option<String> {
    let jobs = count(row.group.mean(Metric::OBSERVED_JOBS)?);
    let [mean, p95, observed_mean, observed_p95] =
        [Metric::REPLAYED_WAIT, Metric::REPLAYED_P95_WAIT, Metric::OBSERVED_WAIT, Metric::OBSERVED_P95_WAIT]
            .map(|metric| row.group.mean(metric).map(duration));
    Some(format!(
        "{}: {jobs} jobs wait {} on average (p95 {}); in the log they waited {} (p95 {}).",
        row.label, mean?, p95?, observed_mean?, observed_p95?
    ))
}
