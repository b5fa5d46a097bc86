//! `fifo`: jobs start in the order of arrival, and nobody overtakes.

use std::collections::VecDeque;

use rgpusim_sim::{Fault, Job, JobId, Queue, Round};

#[derive(Default)]
pub(crate) struct Fifo {
    waiting: VecDeque<JobId>,
}

impl Queue for Fifo {
    fn arrived(&mut self, job: Job<'_>) {
        self.waiting.push_back(job.id());
    }

    fn schedule(&mut self, round: &mut Round<'_>) -> Result<(), Fault> {
        while let Some(&first) = self.waiting.front()
            && round.try_start(first)?
        {
            self.waiting.pop_front();
        }
        Ok(())
    }
}
