//! What a finished setup says about its load, and about the jobs that can never run.

use std::collections::BTreeMap;

use rgpusim_sim::{JobSpec, Policy, SimError, Time, rejections};
use rgpusim_workloads::arrival_span;

use super::Setup;
use crate::notes::{Notes, Topic, count, duration, figure, percent};

/// Below this on every resource, jobs seldom wait.
const LOW_LOAD: f64 = 0.3;
const REASONS_SHOWN: usize = 3;

impl Setup {
    pub(crate) fn describe_load(&self, notes: &mut Notes) {
        let Some(load) = &self.load else {
            return notes.add(Topic::Load, "all jobs arrive at once: a batch, judged by its makespan");
        };
        let (cluster, span) = (&self.hardware.cluster, arrival_span(&self.jobs));
        let resources =
            [("GPUs", load.gpus), ("CPUs", load.cpus), ("memory", load.memory.map(|load| (load * 1e6).round() / 1e6))];
        let shares: Vec<String> =
            resources.iter().filter_map(|&(name, load)| Some(format!("{name} {}", figure(load?)))).collect();
        let mut text = format!("offered over {}: {}", duration(span.end - span.start), shares.join(", "));
        if load.models.len() > 1 {
            let models = load.models.iter().map(|entry| {
                let pinned = if entry.pinned > 0.0 {
                    format!(" ({} pinned to it)", figure(entry.pinned))
                } else {
                    String::new()
                };
                format!("{} {}{pinned}", cluster.model(entry.model).name, figure(entry.load))
            });
            text += &format!("; by model: {}", models.collect::<Vec<_>>().join(", "));
        }
        notes.add(Topic::Load, text);
        if resources
            .iter()
            .filter_map(|&(_, load)| load)
            .chain(load.models.iter().map(|model| model.load))
            .all(|load| load < LOW_LOAD)
        {
            notes.add(
                Topic::Warning,
                format!(
                    "every resource's load is under {LOW_LOAD}, so jobs will seldom wait and the policies cannot differ much; \
                     try `workload.load` or `cluster.sample_nodes`"
                ),
            );
        }
        if let Some(lead) = quiet_lead(&self.jobs) {
            let part = percent(lead.seconds(), (span.end - span.start).seconds());
            let cause = "the load of the rest is higher than stated; try `workload.window`";
            notes.add(
                Topic::Warning,
                format!("the first 1 % of the jobs take {part} of the time of arrivals, so {cause}"),
            );
        }
        if self.scenario().window().is_empty() {
            notes.add(Topic::Warning, "the warm-up leaves no window in which to measure");
        }
    }

    /// Warns of the jobs that `policy` rejects, by their commonest reasons.
    pub(crate) fn describe_rejections(
        &self,
        policy: &Policy,
        placement: &str,
        notes: &mut Notes,
    ) -> Result<(), SimError> {
        let reasons = rejections(&self.scenario(), policy)?;
        let mut by_reason: BTreeMap<&str, Vec<&JobSpec>> = BTreeMap::new();
        for (job, reason) in self.jobs.iter().zip(&reasons).filter_map(|(job, reason)| Some((job, reason.as_deref()?)))
        {
            by_reason.entry(reason).or_default().push(job);
        }
        if by_reason.is_empty() {
            return Ok(());
        }
        let rejected = || by_reason.values().flatten().copied();
        let (gpu_seconds, all) =
            (rejected().map(JobSpec::gpu_seconds).sum(), self.jobs.iter().map(JobSpec::gpu_seconds).sum());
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
        Ok(())
    }
}

/// The time that the first hundredth of the jobs take to arrive, if that is over a quarter of the whole.
fn quiet_lead(jobs: &[JobSpec]) -> Option<Time> {
    let span = arrival_span(jobs);
    let mut submits: Vec<Time> = jobs.iter().map(|job| job.submit).collect();
    let lead = *submits.select_nth_unstable(jobs.len() / 100).1 - span.start;
    (lead > (span.end - span.start).scaled(0.25)).then_some(lead)
}
