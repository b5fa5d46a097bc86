//! The jobs with GPUs and those without, side by side, since many of one kind can hide what the other loses.

use super::columns::Column;
use super::{Row, column, metric_column};
use crate::summary::Metric;
use crate::words::{change_within, duration, number};

/// `None` unless the rows compare series on both kinds of job.
pub(super) fn columns(rows: &[Row<'_>]) -> Option<Vec<Column>> {
    let setting = Some(rows.first()?.setting).filter(|setting| setting.groups.len() > 1)?;
    let [gpu_jobs, cpu_jobs] = setting.kinds_of_job()?;
    let (word, format): (_, fn(f64) -> String) =
        if cpu_jobs == Metric::CPU_GOODPUT { ("goodput", number) } else { ("turnaround", duration) };
    let pair = |(kind, metric)| {
        let change = |row: &Row<'_>| match row.group.series == setting.baseline().series {
            true => Some(String::new()),
            false => setting.paired(row.group, metric).change().ok().map(change_within),
        };
        [metric_column(&format!("{kind} jobs' {word}"), rows, metric, format), column("change", rows, change)]
    };
    Some([("GPU", gpu_jobs), ("CPU", cpu_jobs)].into_iter().flat_map(pair).collect())
}
