//! What the comparison says of a test of packing.

use super::columns::Column;
use super::{Row, metric_column};
use crate::summary::Metric;
use crate::words::fine_percent;

pub(super) const LEGEND: &str = "`packed` is the part of the GPUs that the placed jobs asked for, whatever their speed. \
    `GPUs busy` (in kernels) falls as remoting and sharing slow them.";

pub(super) fn columns(rows: &[Row<'_>], versus: Option<Column>) -> Vec<Column> {
    let uses = [("packed", Metric::PACKED), ("GPUs busy", Metric::UTILIZATION), ("remote", Metric::REMOTE_SHARE)];
    let mut columns = Vec::from(uses.map(|(heading, metric)| metric_column(heading, rows, metric, fine_percent)));
    columns.splice(1..1, versus);
    columns
}
