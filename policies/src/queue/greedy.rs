//! `greedy`: in the order of arrival, every job that fits starts. Nothing is reserved, so a large job may starve.

use rgpusim_sim::{Fault, Job, JobId, Queue, Round};
use rustc_hash::FxHashSet;

#[derive(Default)]
pub(crate) struct Greedy {
    waiting: Vec<JobId>,
}

impl Queue for Greedy {
    fn arrived(&mut self, job: Job<'_>) {
        self.waiting.push(job.id());
    }

    fn schedule(&mut self, round: &mut Round<'_>) -> Result<(), Fault> {
        // Starts free nothing, so a request that does not fit need not be tried again.
        let mut misfits = FxHashSet::default();
        for id in std::mem::take(&mut self.waiting) {
            let request = round.view().job(id).request().id();
            if !misfits.contains(&request) {
                if round.try_start(id)? {
                    continue;
                }
                let view = round.view();
                if round.placement().place(view.job(id).request(), &view).is_none() {
                    misfits.insert(request);
                }
            }
            self.waiting.push(id);
        }
        Ok(())
    }
}
