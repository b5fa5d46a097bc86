//! What the comparison says of runs at kernel fidelity.

use super::columns::Column;
use super::{Row, column, metric_column};
use crate::fairness::Judge;
use crate::summary::Metric;
use crate::words::{self, distinct, duration, fine_percent, number, percent, printable};

/// More columns of apps would not fit a terminal.
const MAX_APPS: usize = 3;
const MAX_APP_HEADING: usize = 14;

pub(super) const LEGEND: &str = "`kernels/s` counts short and long kernels alike; `APP/s` is one app's. `kernel wait` is \
    a completed kernel's mean time in transfers and queues.";

/// `versus` is the ratio to the baseline. It follows the metric that it is of.
pub(super) fn columns(rows: &[Row<'_>], versus: Option<Column>) -> Vec<Column> {
    let mut columns = vec![
        metric_column("GPUs busy", rows, Metric::UTILIZATION, fine_percent),
        metric_column("kernels/s", rows, Metric::KERNEL_RATE, number),
    ];
    if rows.iter().any(|row| row.setting.judge() == Judge::KernelRate) {
        columns.insert(0, metric_column("GPUs", rows, Metric::GPUS, words::count));
        columns.extend(versus);
    } else if let Some(versus) = versus {
        columns.insert(1, versus);
    }
    let apps = distinct(rows.iter().flat_map(|row| row.setting.apps()));
    if (2..=MAX_APPS).contains(&apps.len()) && apps.iter().all(|app| app.chars().count() <= MAX_APP_HEADING) {
        columns.extend(apps.iter().map(|app| {
            let rate = |row: &Row<'_>| Some(number(row.group.estimate_of(|run| run.app_rate(app))?.value));
            column(&format!("{}/s", printable(app)), rows, rate)
        }));
    }
    columns.push(metric_column("kernel wait", rows, Metric::KERNEL_WAIT, wait));
    columns.push(metric_column("remote kernels", rows, Metric::REMOTE_KERNELS, percent));
    columns
}

/// Mappings often differ by less than the tenth of a second that suits jobs.
fn wait(seconds: f64) -> String {
    if (1.0..60.0).contains(&seconds) { format!("{} s", number(seconds)) } else { duration(seconds) }
}
