//! Experiments and simulations for a program of one's own. Nothing here writes a file.

use std::fmt;
use std::path::Path;

use rgpusim_experiments::Prepared;

use crate::policy::{Cluster, Queue, Round, Time};
use crate::{CapacityChange, JobSpec, Registry, RunResult};

type Result<T> = std::result::Result<T, Error>;

/// Why there is no result, in the words of the command line.
#[derive(thiserror::Error)]
#[error(transparent)]
pub struct Error(rgpusim_experiments::Error);

impl Error {
    fn of(cause: impl Into<rgpusim_experiments::Error>) -> Self {
        Self(cause.into())
    }

    /// Whether the experiment or its inputs are at fault, and not a policy or the model.
    pub fn is_bad_input(&self) -> bool {
        self.0.is_bad_input()
    }
}

/// A `main` that returns an error prints it this way.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// An experiment with its sweep. Each input file is read once, however many runs use it.
pub struct Experiment(rgpusim_experiments::Experiment);

impl Experiment {
    /// Reads a file, or else the built-in study of that name. Each of `overrides` is a `KEY=VALUE`, as for `--set`.
    pub fn load(source: impl AsRef<Path>, overrides: &[&str], registry: Registry) -> Result<Self> {
        rgpusim_experiments::Experiment::load(source.as_ref(), &owned(overrides), registry).map(Self).map_err(Error::of)
    }

    /// The same from a file's text. Paths in it are relative to the current folder.
    pub fn parse(text: &str, overrides: &[&str], registry: Registry) -> Result<Self> {
        rgpusim_experiments::Experiment::parse(text, &owned(overrides), registry).map(Self).map_err(Error::of)
    }

    /// How many runs it has. They are numbered from zero, in the order of the rows of `summary.csv`.
    pub fn runs(&self) -> usize {
        self.0.runs()
    }

    /// What it reads, cuts and assumes, and its warnings: the text of `notes.txt`.
    pub fn notes(&self) -> Result<String> {
        Ok(self.0.briefing().map_err(Error::of)?.full())
    }

    /// Does one run.
    pub fn run(&self, run: usize) -> Result<RunResult> {
        self.0.run(run).map_err(Error)
    }

    /// Does all runs on all cores, and gives their results in order.
    pub fn run_all(&self) -> Result<Vec<RunResult>> {
        self.run_each(|result| result)
    }

    /// The same, keeping only what `keep` makes of each result. The jobs of a large sweep would not fit in memory.
    pub fn run_each<T: Send>(&self, keep: impl Fn(RunResult) -> T + Sync) -> Result<Vec<T>> {
        self.0.run_each(keep).map_err(Error)
    }

    /// One run before its first event, and the experiment's queue, to which the caller may hand its rounds.
    pub fn begin(&self, run: usize) -> Result<(Simulation, Box<dyn Queue>)> {
        let (prepared, engine, queue) = self.0.begin(run).map_err(Error)?;
        Ok((Simulation { prepared, engine }, queue))
    }
}

fn owned(texts: &[&str]) -> Vec<String> {
    texts.iter().map(ToString::to_string).collect()
}

/// One run, which advances only when it is asked to.
pub struct Simulation {
    prepared: Prepared,
    engine: rgpusim_sim::Simulation,
}

impl Simulation {
    /// Advances to the next time at which something happens. It is `None` at the horizon, and once no job is left;
    /// then a job can still be submitted. After a decision that ends or moves a job, the next round is at the same time.
    pub fn next_round(&mut self) -> Result<Option<Round<'_>>> {
        self.engine.next_round().map_err(|cause| Error(self.prepared.error(cause)))
    }

    /// The time of the last round, or before the first that of the first arrival.
    pub fn now(&self) -> Time {
        self.engine.now()
    }

    /// The hardware.
    pub fn cluster(&self) -> &Cluster {
        self.engine.cluster()
    }

    /// The value of [`JobSpec::app`] for a built-in app or one of the experiment's.
    pub fn app(&self, name: &str) -> Option<usize> {
        self.engine.app(name)
    }

    /// Adds a job, which arrives at its `submit` time. That must not be before [`Simulation::now`], and its id must be
    /// new. It does not move the measuring window.
    pub fn submit(&mut self, job: JobSpec) -> Result<()> {
        self.prepared.submit(job, &mut self.engine).map_err(Error)
    }

    /// Changes the cluster at a time, or now if that has passed.
    pub fn change_at(&mut self, time: Time, change: CapacityChange) -> Result<()> {
        self.engine.change_at(time, change).map_err(|cause| Error(self.prepared.error(cause)))
    }

    /// Ends the run now. If jobs are left, that is its horizon.
    pub fn finish(self) -> RunResult {
        self.prepared.finish(self.engine)
    }
}
