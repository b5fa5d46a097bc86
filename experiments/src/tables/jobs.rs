//! `jobs.csv`: one row for each job, with Batsim's columns and ours.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

use rgpusim_sim::{Fate, Fidelity, JobSpec, NodeId, Outcome, Time};

use super::{Sheet, rounded};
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
    Sheet::write(path, &HEADER, |sheet| {
        setup.jobs.iter().zip(&outcome.fates).try_for_each(|(job, fate)| row(sheet, setup, job, fate))
    })
}

fn row(sheet: &mut Sheet, setup: &Setup, job: &JobSpec, fate: &Fate) -> io::Result<()> {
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
    let stretch = execution
        .filter(|&time| time > Time::ZERO)
        .zip(turnaround)
        .map(|(run, all)| rounded(all.seconds() / run.seconds()));
    let cluster = &setup.hardware.cluster;
    let (nodes, grants) = allocation.map(|allocation| (allocation.nodes(), allocation.grants())).unwrap_or_default();

    sheet.text(&job.id)?;
    sheet.text(&setup.workload_name)?;
    sheet.value(job.submit)?;
    sheet.value(job.shape.nodes)?;
    sheet.value(job.walltime)?;
    sheet.value(u8::from(matches!(fate, Fate::Completed(_))))?;
    sheet.text(state)?;
    for time in [start, execution, end, start.map(|start| start - job.submit), turnaround] {
        sheet.optional(time)?;
    }
    sheet.optional(stretch)?;
    sheet.value(Intervals(nodes))?;
    sheet.text(job.app.filter(|_| job.shape.gpus > 0).map_or("", |app| setup.apps[app].name()))?;
    sheet.text(&spaced(nodes.iter().map(|&node| cluster.name(node))))?;
    sheet.text(&spaced(
        grants
            .iter()
            .map(|grant| fmt::from_fn(|f| write!(f, "{}:{}", cluster.name(grant.host), cluster.slot(grant.gpu)))),
    ))?;
    sheet.optional(allocation.map(|allocation| allocation.remote_gpus()))?;
    sheet.text(reason)?;
    sheet.value(job.runtime)?;
    let tally = fate.execution().map(|run| run.tally);
    sheet.optional(
        tally.filter(|_| setup.scenario().settings.fidelity == Fidelity::Kernel).map(|tally| tally.kernels),
    )?;
    sheet.optional(tally.map(|tally| tally.moves))?;
    sheet.optional(job.observed_wait)?;
    let powered = setup.hardware.power.as_ref().zip(fate.execution());
    sheet.optional(powered.and_then(|(power, run)| power.of_job(cluster, run, setup.is_pooled)).map(rounded))?;
    sheet.end_row()
}

fn spaced(items: impl Iterator<Item = impl Display> + Clone) -> String {
    let list = fmt::from_fn(|f| {
        items.clone().enumerate().try_for_each(|(index, item)| write!(f, "{}{item}", if index == 0 { "" } else { " " }))
    });
    list.to_string()
}

/// Node numbers as Batsim writes them: `0-3 5`.
struct Intervals<'a>(&'a [NodeId]);

impl Display for Intervals<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut numbers: Vec<usize> = self.0.iter().map(|node| node.index()).collect();
        numbers.sort_unstable();
        for (index, run) in numbers.chunk_by(|a, b| a + 1 == *b).enumerate() {
            write!(f, "{}{}", if index == 0 { "" } else { " " }, run[0])?;
            if let [_, .., last] = run {
                write!(f, "-{last}")?;
            }
        }
        Ok(())
    }
}
