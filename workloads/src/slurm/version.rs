//! Which Slurm a configuration is for. Slurm 23.11 changed two defaults, and a slurm.conf states no version.

use super::Report;
use super::syntax::{Record, Setting};

/// Keys that Slurm had dropped by 23.11.
const DROPPED: [&str; 5] =
    ["AccountingStorageLoc", "CheckpointType", "FastSchedule", "SallocDefaultCommand", "SchedulerPort"];

/// Each key, its default before Slurm 23.11, and its default since.
const CHANGED: [(&str, &str, &str); 2] =
    [("SelectType", "select/linear", "select/cons_tres"), ("PriorityType", "priority/basic", "priority/multifactor")];

/// A setting that shows a Slurm from before 23.11.
pub(super) fn old_setting(cluster: &Record) -> Option<&Setting> {
    let plugin = cluster.get("SelectType").filter(|plugin| plugin.is("select/cons_res"));
    plugin.or_else(|| DROPPED.iter().find_map(|key| cluster.get(key)))
}

/// Says which defaults were taken. That of `PriorityType` matters only where there are weights.
pub(super) fn tell(cluster: &Record, report: &mut Report) {
    let has_weights = cluster.0.iter().any(|setting| setting.key.to_lowercase().starts_with("priorityweight"));
    for (key, before, since) in CHANGED.into_iter().take(1 + usize::from(has_weights)) {
        if cluster.get(key).is_none() {
            report.assumptions.push(match old_setting(cluster) {
                Some(old) => {
                    format!("`{key}` is {before}, since `{}` ({}) shows a Slurm before 23.11", old.key, old.place)
                }
                None => format!("`{key}` is {since}, as from Slurm 23.11 on; for an earlier one, state {before}"),
            });
        }
    }
}
