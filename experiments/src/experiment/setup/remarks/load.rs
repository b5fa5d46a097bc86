//! The offered load, and warnings where it misleads.

use rgpusim_sim::{JobSpec, Time, arrival_span, total_gpu_seconds};

use crate::experiment::setup::Setup;
use crate::notes::{Notes, Topic, duration, figure, percent};

/// Below this on every resource, jobs seldom wait.
const LOW_LOAD: f64 = 0.3;
/// Above this part of the work, the offered load misleads. In a handful of jobs it nearly always is.
const LATE_WORK: f64 = 0.25;
const MANY_JOBS: usize = 50;

impl Setup {
    pub(crate) fn describe_load(&self, notes: &mut Notes) {
        if self.is_packing {
            return;
        }
        let Some(load) = &self.load else {
            let judged = if self.settings.horizon.is_some() { "" } else { ", judged by its makespan" };
            return notes.add(Topic::Load, format!("all jobs arrive at once: a batch{judged}"));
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
        let late = |job: &JobSpec| (job.submit + job.runtime - span.end).seconds() * f64::from(job.shape.gpus);
        let (late, all) = (self.jobs.iter().map(late).sum::<f64>(), total_gpu_seconds(&self.jobs));
        if late > LATE_WORK * all && self.jobs.len() >= MANY_JOBS {
            let cause = "so the cluster is less loaded than stated; try `workload.max_runtime`, or more jobs";
            notes.add(
                Topic::Warning,
                format!("{} of the GPU seconds fall after the last arrival, {cause}", percent(late, all)),
            );
        }
    }
}

/// The time that the first hundredth of the jobs take to arrive, if that is over a quarter of the whole.
fn quiet_lead(jobs: &[JobSpec]) -> Option<Time> {
    let span = arrival_span(jobs);
    let mut submits: Vec<Time> = jobs.iter().map(|job| job.submit).collect();
    let lead = *submits.select_nth_unstable(jobs.len() / 100).1 - span.start;
    (lead > (span.end - span.start).scaled(0.25)).then_some(lead)
}
