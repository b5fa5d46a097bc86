//! `jobs.csv`: one row for each job, with Batsim's columns and ours.

use std::io;
use std::path::Path;

use rgpusim_sim::{Fate, Fidelity, JobSpec, NodeId, Outcome, Time};

use super::Sheet;
use super::number::Number;
use super::sheet::{escaped, is_plain};
use crate::error::Result;
use crate::setup::Setup;

const HEADER: [&str; 24] = [
    "job_id",
    "workload_name",
    "submission_time",
    "requested_number_of_resources",
    "requested_time",
    "success",
    "final_state",
    "starting_time",
    "execution_time",
    "finish_time",
    "waiting_time",
    "turnaround_time",
    "stretch",
    "allocated_resources",
    "app",
    "nodes",
    "gpus",
    "remote_gpus",
    "reason",
    "runtime",
    "kernels",
    "gpu_moves",
    "observed_wait",
    "energy_j",
];

pub(crate) fn write_jobs(path: &Path, setup: &Setup, outcome: &Outcome) -> Result<()> {
    let cluster = &setup.hardware.cluster;
    let names_are_plain = cluster.nodes().map(|node| cluster.name(node)).all(is_plain);
    Sheet::write(path, &HEADER, |sheet| {
        setup.jobs.iter().zip(&outcome.fates).try_for_each(|(job, fate)| row(sheet, setup, names_are_plain, job, fate))
    })
}

fn row(sheet: &mut Sheet, setup: &Setup, names_are_plain: bool, job: &JobSpec, fate: &Fate) -> io::Result<()> {
    let (state, reason, end) = match fate {
        Fate::Completed(run) => ("COMPLETED_SUCCESSFULLY", "", Some(run.end)),
        Fate::Killed(run) if setup.scenario().settings.kills_at_walltime && run.end - run.start == job.walltime => {
            ("COMPLETED_WALLTIME_REACHED", "killed at its walltime", Some(run.end))
        }
        Fate::Killed(run) => ("COMPLETED_KILLED", "killed by the policy", Some(run.end)),
        Fate::Rejected(reason) => ("REJECTED", &**reason, None),
        Fate::Running(_) => ("RUNNING", "running at the horizon", None),
        Fate::Waiting => ("WAITING", "waiting at the horizon", None),
        Fate::NotSubmitted => ("NOT_SUBMITTED", "arrives after the horizon", None),
    };
    let (start, allocation) = fate.execution().map(|run| (run.start, &run.allocation)).unzip();
    let (execution, turnaround) = start.zip(end).map(|(start, end)| (end - start, end - job.submit)).unzip();
    let stretch =
        execution.filter(|&time| time > Time::ZERO).zip(turnaround).map(|(run, all)| all.seconds() / run.seconds());
    let cluster = &setup.hardware.cluster;
    let (nodes, grants) = allocation.map(|allocation| (allocation.nodes(), allocation.grants())).unwrap_or_default();

    sheet.text(&job.id);
    sheet.text(&setup.workload_name);
    sheet.number(job.submit);
    sheet.number(job.shape.nodes);
    sheet.number(job.walltime);
    sheet.number(u8::from(matches!(fate, Fate::Completed(_))));
    sheet.verbatim(|cell| cell.extend_from_slice(state.as_bytes()));
    for time in [start, execution, end, start.map(|start| start - job.submit), turnaround] {
        sheet.number(time);
    }
    sheet.number(stretch);
    sheet.verbatim(|cell| append_intervals(nodes, &setup.hardware.numbers, cell));
    sheet.text(job.app.filter(|_| job.shape.gpus > 0).map_or("", |app| setup.apps[app].name()));
    list(sheet, names_are_plain, nodes, |&node, cell| cell.extend_from_slice(cluster.name(node).as_bytes()));
    list(sheet, names_are_plain, grants, |grant, cell| {
        cell.extend_from_slice(cluster.name(grant.host).as_bytes());
        cell.push(b':');
        cluster.slot(grant.gpu).append_to(cell);
    });
    sheet.number(allocation.map(|allocation| allocation.remote_gpus()));
    sheet.text(reason);
    sheet.number(job.runtime);
    let tally = fate.execution().map(|run| run.tally);
    sheet.number(
        tally.filter(|_| setup.scenario().settings.fidelity == Fidelity::Kernel).map(|tally| tally.kernels.completed),
    );
    sheet.number(tally.map(|tally| tally.moves));
    sheet.number(job.observed_wait);
    let powered = setup.hardware.power.as_ref().zip(fate.execution());
    sheet.number(powered.and_then(|(power, run)| power.of_job(cluster, run, setup.is_pooled)));
    sheet.end_row()
}

/// A cell of items that hold the names of nodes.
fn list<T>(sheet: &mut Sheet, names_are_plain: bool, items: &[T], append: impl Fn(&T, &mut Vec<u8>)) {
    sheet.verbatim(|cell| {
        let start = cell.len();
        append_spaced(items, cell, append);
        if !names_are_plain {
            let text = cell.split_off(start);
            cell.extend_from_slice(escaped(&String::from_utf8_lossy(&text)).as_bytes());
        }
    });
}

fn append_spaced<T>(items: impl IntoIterator<Item = T>, cell: &mut Vec<u8>, append: impl Fn(T, &mut Vec<u8>)) {
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            cell.push(b' ');
        }
        append(item, cell);
    }
}

/// Node numbers as Batsim writes them: `0-3 5`.
fn append_intervals(nodes: &[NodeId], numbers: &[usize], cell: &mut Vec<u8>) {
    if let [node] = nodes {
        return numbers[node.index()].append_to(cell);
    }
    let mut numbers: Vec<usize> = nodes.iter().map(|node| numbers[node.index()]).collect();
    numbers.sort_unstable();
    append_spaced(numbers.chunk_by(|a, b| a + 1 == *b), cell, |run, cell| {
        run[0].append_to(cell);
        if let [_, .., last] = run {
            cell.push(b'-');
            last.append_to(cell);
        }
    });
}
