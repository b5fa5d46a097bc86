//! What must be said of an export as a whole.

use rgpusim_sim::Time;

use super::fields::Field::{self, *};
use super::rows::Row;
use super::values::is_unix_time;
use super::{Entry, Job};
use crate::dates::date;
use crate::read::trace::Builder;

/// What is taken for granted where a row has none of these fields.
const ASSUMED: [(&[Field], &str); 4] = [
    (&[Eligible], "without `Eligible`, a job arrives when it was submitted, even if it was held or waited for another"),
    (&[AllocTres, NCpus, AllocCpus], "without `AllocTRES`, a job holds only what it asked for"),
    (&[AllocTres, ReqTres, ReqMem], "without `AllocTRES`, a job holds no memory"),
    (&[ReqTres, ReqGres], "without `ReqTRES`, a job accepts any type of GPU"),
];

#[derive(Default)]
pub(super) struct Cautions {
    lacks: [bool; ASSUMED.len()],
    has_gpu_field: bool,
    has_dates: bool,
}

impl Cautions {
    pub(super) fn see(&mut self, row: &Row<'_>) {
        let has = |fields: &[Field]| fields.iter().any(|&field| row.has(field));
        self.lacks.iter_mut().zip(ASSUMED).for_each(|(lacks, (fields, _))| *lacks |= !has(fields));
        self.has_gpu_field |= has(&[AllocTres, ReqTres, AllocGres, ReqGres]);
        self.has_dates |= !row.text(Submit).is_some_and(is_unix_time);
    }

    pub(super) fn tell(&self, entries: &[Entry<'_>], trace: &mut Builder<'_>) {
        let jobs = || entries.iter().filter_map(|entry| entry.job.as_ref().ok());
        self.lacks.iter().zip(ASSUMED).filter(|(lacks, _)| **lacks).for_each(|(_, (_, what))| trace.assume(what));
        if jobs().all(|job| job.resources.totals.gpus == 0) {
            trace.warn(if self.has_gpu_field {
                "no job has a GPU; Slurm records them only with `AccountingStorageTRES=gres/gpu` in slurm.conf"
            } else {
                "no job has a GPU; add `ReqTRES,AllocTRES` to sacct's --format"
            });
        }
        let spanning = jobs().filter(|job| self.has_dates && job.run.spans_clock_change);
        if let Some(start) = spanning.filter_map(|job| job.run.start).max() {
            trace.warn(format!(
                "the clocks seem to change by an hour after {}, which shifts later arrivals and the waits across it; \
                 export with SLURM_TIME_FORMAT=%s",
                date(start)
            ));
        }
        if let Some(hours) = lead_in(jobs()) {
            trace.note(format!(
                "no job ends in the first {hours} h, of which the export may hold only the jobs that outlasted them; \
                 `workload.window.from = \"{hours} h\"` starts there"
            ));
        }
    }
}

/// The whole hours from the first arrival to the first end, if there are any.
/// sacct also prints the jobs that were submitted before its `--starttime` and were still there.
fn lead_in<'a>(jobs: impl Iterator<Item = &'a Job<'a>> + Clone) -> Option<u64> {
    let arrivals = jobs.clone().map(|job| job.run.arrival);
    let (first, last) = (arrivals.clone().min()?, arrivals.max()?);
    let end = jobs.filter_map(|job| job.run.end).min().filter(|&end| end < last)?;
    let hours = (end - first).nanos() / (3600 * Time::SECOND.nanos());
    (hours > 0).then_some(hours)
}
