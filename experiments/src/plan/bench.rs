//! Runs one configuration on layouts of its cluster, always with the same jobs.

use std::collections::HashSet;

use rayon::prelude::*;
use rgpusim_files::InputError;
use rgpusim_sim::{Fate, JobSpec, Outcome, Scenario, SimError, arrival_span, rejections, simulate};

use super::{JobKind, Sample};
use crate::Experiment;
use crate::error::{Error, Result};
use crate::experiment::Point;
use crate::metrics::{Value, mean, metrics};
use crate::setup::{Setup, need};

/// For each replication, the places of the jobs that are left out.
pub(super) type LeftOut = Vec<HashSet<usize>>;

pub(super) struct Bench<'a> {
    pub(super) experiment: &'a Experiment,
    pub(super) point: Point,
    pub(super) left_out: &'a LeftOut,
}

impl<'a> Bench<'a> {
    /// The point number `index` of the sweep, under another placement.
    pub(super) fn new(
        experiment: &'a Experiment,
        index: usize,
        placement: &str,
        left_out: &'a LeftOut,
    ) -> Result<Self> {
        let mut point = experiment.point(index)?;
        placement.clone_into(&mut point.config.policy.placement);
        Ok(Self { experiment, point, left_out })
    }

    /// The full cluster. It is made anew for each run, so that memory does not grow with the replications.
    pub(super) fn setup(&self, replication: u32) -> rgpusim_files::Result<Setup> {
        let mut setup = Setup::new(self.experiment, &self.point, replication)?;
        if let Some(left_out) = self.left_out.get(replication as usize) {
            let mut places = 0..;
            setup.jobs.retain(|_| places.next().is_some_and(|place| !left_out.contains(&place)));
        }
        Ok(setup)
    }

    pub(super) fn each_replication<T: Send>(&self, work: impl Fn(Setup) -> Result<T> + Sync) -> Result<Vec<T>> {
        let replications = (0..self.experiment.replications).into_par_iter();
        // Gathered first, so that the error is the same on any number of threads.
        replications.map(|replication| work(self.setup(replication)?)).collect::<Vec<_>>().into_iter().collect()
    }

    /// Whether each job could never run.
    pub(super) fn rejected(&self, scenario: &Scenario<'_>) -> Result<Vec<bool>> {
        let reasons = rejections(scenario, &self.experiment.policy(&self.point)?).map_err(|cause| self.error(cause))?;
        Ok(reasons.iter().map(Option::is_some).collect())
    }

    /// One job for each need that any replication has, which is all that admission goes by.
    pub(super) fn kinds_of_job(&self) -> Result<Vec<JobSpec>> {
        let distinct = |mut jobs: Vec<JobSpec>| {
            let mut seen = HashSet::new();
            jobs.retain(|job| seen.insert(need(job)));
            jobs
        };
        Ok(distinct(self.each_replication(|setup| Ok(distinct(setup.jobs)))?.concat()))
    }

    pub(super) fn simulate(&self, setup: &Setup) -> Result<Outcome> {
        simulate(&setup.scenario(), self.experiment.policy(&self.point)?).map_err(|cause| self.error(cause))
    }

    /// Each replication with so many GPUs in each node.
    pub(super) fn samples(&self, layout: &[u32]) -> Result<Vec<Sample>> {
        self.each_replication(|mut setup| {
            setup.keep_gpus(&self.point, layout)?;
            Ok(self.sample(&setup, &self.simulate(&setup)?))
        })
    }

    /// The load of these samples and the capacity of their layout, if the load is the greater.
    pub(super) fn overload(&self, layout: &[u32], samples: &[Sample]) -> Result<Option<[f64; 2]>> {
        let setup = |replication| {
            let mut setup = self.setup(replication)?;
            setup.keep_gpus(&self.point, layout).map(|()| setup)
        };
        let load = mean(&samples.iter().filter_map(|sample| sample.load).collect::<Vec<_>>());
        let both =
            load.zip(self.experiment.capacity(&self.point, setup)?).map(|(load, capacity)| [load, capacity.load]);
        Ok(both.filter(|[load, capacity]| load > capacity))
    }

    pub(super) fn sample(&self, setup: &Setup, outcome: &Outcome) -> Sample {
        let metrics = metrics(setup, outcome, None);
        let cell = |column: &str| metrics.iter().find(|&&(name, _)| name == column).and_then(|&(_, value)| value);
        let number = |column: &str| if let Some(Value::Number(number)) = cell(column) { Some(number) } else { None };
        let count = |test: fn(&Fate) -> bool| outcome.fates.iter().filter(|fate| test(fate)).count();
        let (is_batch, opens) = (arrival_span(&setup.jobs).is_empty(), setup.scenario().window().start);
        let of_kind = |kind: JobKind| {
            let times = |(job, fate): (&JobSpec, &Fate)| match fate {
                Fate::Completed(run)
                    if (job.shape.gpus > 0) == (kind == JobKind::Gpu) && (is_batch || job.submit >= opens) =>
                {
                    Some([run.start, run.end].map(|time| (time - job.submit).seconds()))
                }
                _ => None,
            };
            self.point.config.plan.metric.of(setup.jobs.iter().zip(&outcome.fates).filter_map(times))
        };
        Sample {
            by_kind: JobKind::ALL.map(of_kind),
            load: number("offered_load"),
            waits: ["", "gpu_jobs_"]
                .map(|whose| ["replayed", "observed"].map(|side| number(&format!("{whose}{side}_mean_wait_s")))),
            metric: number(self.point.config.plan.metric.column()),
            rejected: count(|fate| matches!(fate, Fate::Rejected(_))),
            killed: count(|fate| matches!(fate, Fate::Killed(_))),
            is_saturated: matches!(cell("saturated"), Some(Value::Flag(true))),
            energy: number("energy_j"),
            window_energy: number("window_energy_j"),
            window: number("window_s").unwrap_or(0.0),
        }
    }

    fn error(&self, cause: SimError) -> Error {
        let run = format!("{}, planning {}", self.experiment.name, self.point.config.policy.placement);
        match cause {
            SimError::InvalidJob { .. } | SimError::LongRecording(_) => InputError::new(run, cause).into(),
            cause => Error::Simulation { run, cause },
        }
    }
}
