//! Sweeps a parameter of its own queue in memory. The queue, `lookahead`, lets the first `depth` waiting jobs try to start.

use rgpusim::policy::{Fault, Job, JobId, Queue, Round};
use rgpusim::{Error, Experiment, Registry};

/// The keys of `[policy.options]`.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Parameters {
    /// How many waiting jobs may try to start.
    depth: usize,
}

struct Lookahead {
    depth: usize,
    waiting: Vec<JobId>,
}

impl Queue for Lookahead {
    fn arrived(&mut self, job: Job<'_>) {
        self.waiting.push(job.id());
    }

    fn schedule(&mut self, round: &mut Round<'_>) -> Result<(), Fault> {
        let mut place = 0;
        while place < self.depth.min(self.waiting.len()) {
            if round.try_start(self.waiting[place])? {
                self.waiting.remove(place);
            } else {
                place += 1;
            }
        }
        Ok(())
    }
}

fn main() -> Result<(), Error> {
    let lookahead = |_: &_, Parameters { depth }| Lookahead { depth, waiting: Vec::new() };
    let overrides = [
        "policy.queue=lookahead",
        "policy.options.depth=[1, 4, 16, 64]",
        "policy.placement=gres",
        "workload.load=0.5",
        "replications=1",
    ];
    let registry = Registry::builtin().with_tunable_queue("lookahead", lookahead);
    println!("depth  median wait (s)  p99 wait (s)");
    for result in Experiment::load("stranded-gpus", &overrides, registry)?.run_all()? {
        let (depth, metrics) = (result.value_of("policy.options.depth").unwrap_or_default(), result.metrics());
        let [median, p99] = [metrics.median_wait_s, metrics.wait_p99_s].map(|wait| wait.unwrap_or(f64::NAN));
        println!("{depth:>5}  {median:>15.0}  {p99:>12.0}");
    }
    Ok(())
}
