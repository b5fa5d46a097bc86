//! Tables that are published beside traces and hold no jobs, so that each is refused for what it is.

use rgpusim_files::{InputError, Table, Text};

const NODES: &str = "this is a list of nodes, not of jobs; see `cluster.nodes_file`";

const TABLES: [(&[&str], &str); 11] = [
    (
        &["name", "cpu_milli", "num_gpu"],
        "the pod list lacks `creation_time` and every other time, so its pods have no arrivals or run times",
    ),
    (&["job_num", "gpu_job_num"], "this is a table of statistics about traces, and holds no jobs"),
    (&["workload", "sc_policy", "total_gpus"], "this is a table of a simulator's results, and holds no jobs"),
    (&["date", "total"], "this table counts the GPUs of virtual clusters by day; the jobs are in `cluster_log.csv`"),
    (&["vc", "node num"], "this table counts the nodes of virtual clusters, and holds no jobs"),
    (&["ip", "DSW", "PSW", "ASW"], "this table lists hosts and their switches, and holds no jobs"),
    (&["name", "cpus", "memory_gib", "gpus"], NODES),
    (&["sn", "cpu_milli", "gpu"], NODES),
    (&["node_name", "gpu_capacity_num"], NODES),
    (&["machine", "cap_gpu"], NODES),
    (&["machineId", "number of GPUs"], NODES),
];

/// A table with one of these may be a trace with a fault.
const TIMES: [&str; 6] = ["submit", "runtime", "submit_time", "duration", "creation_time", "deletion_time"];

pub(super) fn refusal(text: &Text) -> Option<InputError> {
    TABLES.iter().find_map(|(columns, cause)| {
        let table = Table::with_columns(text, columns).ok()?;
        TIMES.iter().all(|name| !table.column(name).is_present()).then(|| table.error(cause))
    })
}
