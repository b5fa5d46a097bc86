//! Runs one configuration on layouts of its cluster, always with the same jobs.

use std::collections::HashSet;

use rayon::prelude::*;
use rgpusim_files::InputError;
use rgpusim_sim::{Fate, JobSpec, Outcome, Scenario, SimError, rejections, simulate};

use super::Sample;
use crate::Experiment;
use crate::error::{Error, Result};
use crate::experiment::Point;
use crate::metrics::{Value, metrics};
use crate::setup::Setup;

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
    pub(super) fn setup(&self, replication: u32) -> Result<Setup> {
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
            jobs.retain(|job| {
                seen.insert((job.shape, job.app, job.gpu_memory, job.gpu_models.clone(), job.partition.clone()))
            });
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

    pub(super) fn sample(&self, setup: &Setup, outcome: &Outcome) -> Sample {
        let metrics = metrics(setup, outcome);
        let cell = |column| metrics.iter().find(|&&(name, _)| name == column).and_then(|&(_, value)| value);
        let number = |column| if let Some(Value::Number(number)) = cell(column) { Some(number) } else { None };
        let count = |test: fn(&Fate) -> bool| outcome.fates.iter().filter(|fate| test(fate)).count();
        Sample {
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
