//! The jobs that can never run.

use std::collections::BTreeMap;
use std::sync::Arc;

use rgpusim_sim::{JobSpec, total_gpu_seconds};

use crate::experiment::setup::Setup;
use crate::notes::{Notes, Topic, count, percent};

const REASONS_SHOWN: usize = 3;

impl Setup {
    /// Warns of the jobs that have a reason to be rejected, by the commonest reasons.
    pub(crate) fn describe_rejections(&self, reasons: &[Option<Arc<str>>], placement: &str, notes: &mut Notes) {
        let mut by_reason: BTreeMap<&str, Vec<&JobSpec>> = BTreeMap::new();
        let mut set_aside = Vec::new();
        for (job, reason) in self.jobs.iter().zip(reasons).filter_map(|(job, reason)| Some((job, reason.as_deref()?))) {
            if job.set_aside.as_deref() == Some(reason) {
                &mut set_aside
            } else {
                by_reason.entry(reason).or_default()
            }
            .push(job);
        }
        if !set_aside.is_empty() {
            let jobs = count(set_aside.len(), "job");
            notes.add(
                Topic::Jobs,
                format!("{placement} sets aside {jobs} that another series cannot run; see `workload.common_jobs`"),
            );
        }
        if by_reason.is_empty() {
            return;
        }
        let rejected = || by_reason.values().flatten().copied();
        let (gpu_seconds, all) = (rejected().map(JobSpec::gpu_seconds).sum(), total_gpu_seconds(&self.jobs));
        let share =
            if all > 0.0 { format!(" ({} of the GPU seconds)", percent(gpu_seconds, all)) } else { String::new() };
        let mut text = format!("{}{share} can never run under {placement}", count(rejected().count(), "job"));
        let mut commonest: Vec<_> = by_reason.iter().collect();
        commonest.sort_by_key(|(_, jobs)| std::cmp::Reverse(jobs.len()));
        for (reason, jobs) in commonest.iter().take(REASONS_SHOWN) {
            let others = if jobs.len() > 1 { format!(" and {} more", jobs.len() - 1) } else { String::new() };
            text += &format!("\n  `{}`{others}: {reason}", jobs[0].id);
        }
        if commonest.len() > REASONS_SHOWN {
            text += &format!(
                "\n  and {}, which a run's jobs.csv gives",
                count(commonest.len() - REASONS_SHOWN, "other reason")
            );
        }
        notes.add(Topic::Warning, text);
    }
}
