//! What became of each row of a trace in one run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rgpusim_files::{Node, Result};
use rgpusim_sim::{JobSpec, Time};
use rgpusim_workloads::{Record, Remark, Trace};

use crate::notes::{Notes, Topic, count};

/// The state of a job that has none, in a trace that records others'.
const NO_STATE: &str = "unknown";

pub(crate) struct TraceRows {
    pub(crate) file: String,
    pub(crate) trace: Arc<Trace>,
    /// Each step's reason, and the indices of the trace's jobs that it left out.
    pub(crate) left_out: Vec<(String, Vec<usize>)>,
    /// The index in the trace of each job of the run.
    kept: Vec<usize>,
}

impl TraceRows {
    pub(super) fn new(file: String, trace: Arc<Trace>, notes: &mut Notes) -> Self {
        let (jobs, rows) = (trace.jobs.len(), trace.jobs.len() + trace.skipped.len());
        notes.add(Topic::Jobs, format!("{file}: {} from {}", count(jobs, "job"), count(rows, "row")));
        for (reason, rows) in by_reason(&trace.skipped) {
            notes.add(Topic::Jobs, format!("{} could not become jobs: {reason}", count(rows, "row")));
        }
        for (reason, jobs) in by_reason(&trace.altered) {
            notes.add(Topic::Jobs, format!("{} altered: {reason}", count(jobs, "job")));
        }
        trace.notes.iter().for_each(|note| notes.add(Topic::Jobs, note));
        trace.warnings.iter().for_each(|warning| notes.add(Topic::Warning, format!("{file}: {warning}")));
        trace.assumptions.iter().for_each(|assumption| notes.add(Topic::Assumed, assumption));
        notes.ignored_columns(&file, &trace.ignored_columns);
        Self { file, trace, left_out: Vec::new(), kept: (0..jobs).collect() }
    }

    /// Accounts for the jobs that a step has just removed from `jobs`, whose order it kept.
    pub(super) fn account(&mut self, jobs: &[JobSpec], reason: String) {
        let mut jobs = jobs.iter().peekable();
        let is_gone = |index: &mut usize| jobs.next_if(|job| job.id == self.trace.jobs[*index].id).is_none();
        self.left_out.push((reason, self.kept.extract_if(.., is_gone).collect()));
    }

    /// The record of each job of the run.
    pub(super) fn records(&self) -> impl Iterator<Item = &Record> {
        self.kept.iter().map(|&index| &self.trace.records[index])
    }

    /// When each job of the run really started. One that does not say is taken to have started on arrival.
    pub(super) fn starts(&self) -> Vec<Time> {
        self.kept
            .iter()
            .map(|&index| self.trace.records[index].start.unwrap_or(self.trace.jobs[index].submit))
            .collect()
    }

    /// Keeps the jobs whose recorded outcome is one of `states`, and returns those as the file spells them.
    pub(super) fn keep_states(&mut self, jobs: &mut Vec<JobSpec>, states: &Node) -> Result<String> {
        let records = &self.trace.records;
        if records.iter().all(|record| record.state.is_none()) {
            return Err(states.error(format!("{} does not record how its jobs ended", self.file)));
        }
        let names: Vec<String> = match states.as_str() {
            Some(list) => list.split(',').map(str::to_owned).collect(),
            None => states.decode()?,
        };
        let (known, mut wanted) = (records.iter().map(state).collect::<BTreeSet<_>>(), BTreeSet::new());
        for name in names.iter().map(|name| name.trim()) {
            let mut spellings = known.iter().filter(|known| known.eq_ignore_ascii_case(name)).peekable();
            if spellings.peek().is_none() {
                let all = known.iter().copied().collect::<Vec<_>>().join(", ");
                return Err(states.error(format!("no job has the state `{name}`; {} has {all}", self.file)));
            }
            wanted.extend(spellings.copied());
        }
        if wanted.is_empty() {
            return Err(states.error("the list is empty, so no job would be left"));
        }
        let mut kept = self.kept.iter();
        jobs.retain(|_| kept.next().is_some_and(|&index| wanted.contains(state(&records[index]))));
        let wanted = wanted.into_iter().collect::<Vec<_>>().join(" or ");
        self.account(jobs, format!("its state is not {wanted}"));
        Ok(wanted)
    }
}

fn state(record: &Record) -> &str {
    record.state.as_deref().unwrap_or(NO_STATE)
}

fn by_reason(remarks: &[Remark]) -> BTreeMap<&str, usize> {
    let mut counts = BTreeMap::new();
    remarks.iter().for_each(|remark| *counts.entry(remark.reason).or_default() += 1);
    counts
}
