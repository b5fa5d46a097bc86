//! `sjf`: jobs start in the order of their walltimes, then of arrival, and nobody overtakes the shortest.

use std::collections::BTreeSet;

use rgpusim_sim::{Fault, Job, JobId, Queue, Round, Time};

#[derive(Default)]
pub(crate) struct Sjf {
    waiting: BTreeSet<(Time, JobId)>,
}

impl Queue for Sjf {
    fn arrived(&mut self, job: Job<'_>) {
        self.waiting.insert((job.walltime(), job.id()));
    }

    fn schedule(&mut self, round: &mut Round<'_>) -> Result<(), Fault> {
        while let Some(&(_, shortest)) = self.waiting.first()
            && round.try_start(shortest)?
        {
            self.waiting.pop_first();
        }
        Ok(())
    }
}
