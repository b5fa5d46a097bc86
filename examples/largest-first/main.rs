//! The `rgpusim` command with one more queue, `largest-first`: the job with the most GPUs starts next.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::process::ExitCode;

use rgpusim::Registry;
use rgpusim::policy::{Fault, Job, JobId, Queue, Round};

#[derive(Default)]
struct LargestFirst {
    /// Ids follow the order of arrival, so they break ties.
    waiting: BTreeSet<(Reverse<u32>, JobId)>,
}

impl Queue for LargestFirst {
    fn arrived(&mut self, job: Job<'_>) {
        self.waiting.insert((Reverse(job.request().gpus()), job.id()));
    }

    fn schedule(&mut self, round: &mut Round<'_>) -> Result<(), Fault> {
        while let Some(&(_, largest)) = self.waiting.first()
            && round.try_start(largest)?
        {
            self.waiting.pop_first();
        }
        Ok(())
    }
}

fn main() -> ExitCode {
    let registry = Registry::builtin().with_queue("largest-first", |_| LargestFirst::default());
    rgpusim::command_line(std::env::args_os(), registry)
}
