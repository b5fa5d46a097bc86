//! The jobs of a point: read, generated or stated, cut, and rescaled to a load. Each step says what it kept.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use rgpusim_files::{InputError, Result};
use rgpusim_sim::{GpuMemory, JobSpec, Time, arrival_span, total_gpu_seconds};
use rgpusim_workloads::{
    Generator, GpuFraction, Seed, Trace, TraceOptions, cap_runtimes, expand_groups, rescale_to_load,
};

use super::apps::Apps;
use super::nodes::Nodes;
use crate::Experiment;
use crate::config::LoadBasis;
use crate::experiment::Point;
use crate::inputs::{Inputs, file_name};
use crate::notes::{Notes, Topic, count, duration, figure, percent};

const ORIGINS: &str = "`workload.trace`, `[workload.generate]` and `[[workload.jobs]]`";

enum Origin {
    Trace(Arc<Trace>),
    Generator(Box<Generator>),
    Groups,
}

pub(super) struct Jobs {
    pub(super) jobs: Vec<JobSpec>,
    pub(super) name: String,
    origin: Origin,
}

/// The size of a workload before a cut.
pub(super) struct Tally {
    jobs: usize,
    gpu_seconds: f64,
}

impl Tally {
    pub(super) fn of(jobs: &[JobSpec]) -> Self {
        Self { jobs: jobs.len(), gpu_seconds: total_gpu_seconds(jobs) }
    }

    pub(super) fn kept_in(&self, jobs: &[JobSpec]) -> String {
        let gpu_seconds = percent(total_gpu_seconds(jobs), self.gpu_seconds);
        format!("keeps {} of {} and {gpu_seconds} of the GPU seconds", jobs.len(), count(self.jobs, "job"))
    }
}

impl Jobs {
    pub(super) fn new(point: &Point, inputs: &Inputs, apps: &Apps, seed: Seed, notes: &mut Notes) -> Result<Self> {
        let (document, config) = (&point.document, &point.config.workload);
        let mut jobs = match ["workload.trace", "workload.generate", "workload.jobs"].map(|key| document.get(key)) {
            [Some(name), None, None] => {
                let path = inputs.file(name)?;
                Self::from_trace(
                    inputs.trace(&path, TraceOptions::new(config.format, document.get("workload.columns")))?,
                    &path,
                    apps,
                    notes,
                )?
            }
            [None, Some(table), None] => {
                let generator = Generator::decode(table, config.load.is_some(), |name| apps.find(name))?;
                let jobs = generator.generate(seed)?;
                notes.add(Topic::Jobs, format!("{} generated", count(jobs.len(), "job")));
                Self { jobs, name: "generated".to_owned(), origin: Origin::Generator(Box::new(generator)) }
            }
            [None, None, Some(groups)] => {
                let jobs = expand_groups(groups, |name| apps.find(name))?;
                notes.add(Topic::Jobs, format!("{} stated", count(jobs.len(), "job")));
                Self { jobs, name: "stated".to_owned(), origin: Origin::Groups }
            }
            [Some(one), ..] | [_, Some(one), _] => return Err(one.error(format!("give only one of {ORIGINS}"))),
            [None, None, None] => {
                return Err(document.error_at("workload.trace", format!("there are no jobs; give one of {ORIGINS}")));
            }
        };
        if jobs.jobs.iter().any(|job| matches!(job.gpu_memory, Some(GpuMemory::Thousandths(_)))) {
            let meaning = match config.gpu_fraction {
                GpuFraction::Memory => "that part of its memory",
                GpuFraction::Time => "at most that part of its time",
                _ => "that part of its memory and at most that part of its time",
            };
            notes.add(Topic::Assumed, format!("a request for a part of a GPU is {meaning}"));
            config.gpu_fraction.apply(&mut jobs.jobs);
        }
        apps.assign(&mut jobs.jobs, document, seed, notes)?;
        Ok(jobs)
    }

    fn from_trace(trace: Arc<Trace>, path: &Path, apps: &Apps, notes: &mut Notes) -> Result<Self> {
        let find = |(name, line): &(String, usize)| {
            apps.find(name).map_err(|cause| InputError::new(format!("{}:{line}", path.display()), cause))
        };
        let app_indices: Vec<usize> = trace.apps.iter().map(find).collect::<Result<_>>()?;
        let mut jobs = trace.jobs.clone();
        jobs.iter_mut().for_each(|job| job.app = job.app.map(|app| app_indices[app]));
        let (file, rows) = (file_name(path), jobs.len() + trace.skipped.len());
        notes.add(Topic::Jobs, format!("{file}: {} from {}", count(jobs.len(), "job"), count(rows, "row")));
        let mut reasons: BTreeMap<&str, usize> = BTreeMap::new();
        trace.skipped.iter().for_each(|row| *reasons.entry(row.reason).or_default() += 1);
        for (reason, rows) in reasons {
            notes.add(Topic::Jobs, format!("{} could not become jobs: {reason}", count(rows, "row")));
        }
        trace.notes.iter().for_each(|note| notes.add(Topic::Jobs, note));
        trace.warnings.iter().for_each(|warning| notes.add(Topic::Warning, format!("{file}: {warning}")));
        trace.assumptions.iter().for_each(|assumption| notes.add(Topic::Assumed, assumption));
        notes.ignored_columns(&file, &trace.ignored_columns);
        // Without the extensions, so that a gzipped trace gives the same table.
        let name = file.split('.').next().unwrap_or_default().to_owned();
        Ok(Self { jobs, name, origin: Origin::Trace(trace) })
    }

    /// Applies the window, and then the cap to what is left of each run time.
    pub(super) fn cut(&mut self, point: &Point, notes: &mut Notes) -> Result<()> {
        let (document, config) = (&point.document, &point.config.workload);
        let whole = Tally::of(&self.jobs);
        if let Some(window) = config.window {
            let Origin::Trace(trace) = &self.origin else {
                return Err(document.error_at(
                    "workload.window",
                    "a window cuts a trace; for other jobs, change their number or set `model.warmup`",
                ));
            };
            if window.to.is_some_and(|to| to <= window.from) {
                return Err(document.error_at("workload.window.to", "the window must end after it starts"));
            }
            let starts = trace.records.iter().zip(&trace.jobs).map(|(record, job)| record.start.unwrap_or(job.submit));
            let carried = window.cut(&mut self.jobs, &starts.collect::<Vec<_>>());
            if self.jobs.is_empty() {
                let span = arrival_span(&trace.jobs);
                let cause = format!("no job is in the window; they arrive from {} s to {} s", span.start, span.end);
                return Err(document.error_at("workload.window", cause));
            }
            let (from, to) = (duration(window.from), window.to.map_or_else(|| "the end".to_owned(), duration));
            let kept = whole.kept_in(&self.jobs);
            notes.add(
                Topic::Jobs,
                format!("the window from {from} to {to} {kept}, with {carried} under way when it opens"),
            );
        }
        if let Some(cap) = config.max_runtime {
            if cap == Time::ZERO {
                return Err(document.error_at("workload.max_runtime", "a cap of zero would leave no work"));
            }
            let cut = count(cap_runtimes(&mut self.jobs, cap), "job");
            let kept = percent(total_gpu_seconds(&self.jobs), whole.gpu_seconds);
            let with = if config.window.is_some() { ", with the window," } else { "" };
            notes.add(
                Topic::Jobs,
                format!("the cap of {} shortens {cut} and{with} keeps {kept} of the GPU seconds", duration(cap)),
            );
        }
        Ok(())
    }

    /// Rescales the arrivals to `workload.load`, and gives generated ones their daily rhythm.
    pub(super) fn set_arrivals(
        &mut self,
        experiment: &Experiment,
        point: &Point,
        seed: Seed,
        notes: &mut Notes,
    ) -> Result<()> {
        if let Some(load) = point.config.workload.load {
            let unswept =
                (point.config.workload.load_basis == LoadBasis::Unswept).then(|| experiment.unswept()).transpose()?;
            let basis = Nodes::new(unswept.as_ref().unwrap_or(point), &experiment.inputs, seed, &mut Notes::default())?;
            let factor = rescale_to_load(&mut self.jobs, load.get(), basis.cpus(), basis.gpus() as f64)
                .map_err(|cause| point.document.error_at("workload.load", cause))?;
            if !matches!(self.origin, Origin::Generator(_)) {
                notes.add(
                    Topic::Load,
                    format!(
                        "a load of {} makes jobs arrive {} times as fast as recorded",
                        load.get(),
                        figure(factor.recip())
                    ),
                );
            }
        }
        if let Origin::Generator(generator) = &self.origin {
            generator.follow_days(&mut self.jobs);
        }
        Ok(())
    }
}
