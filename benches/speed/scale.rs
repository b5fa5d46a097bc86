//! How time and memory grow with the jobs, the nodes and the queue, on the workload of `scale.toml`.

use anyhow::{Result, ensure};

use crate::line::{Figure, Target, thousands};
use crate::run::Run;
use crate::{Line, Options, Table, source};

pub(crate) const QUEUES: [&str; 6] = ["fifo", "easy", "conservative", "sjf", "slurm-backfill", "greedy"];
pub(crate) const PLACEMENTS: [&str; 6] =
    ["gres", "gres-shared", "rgpu-exclusive", "rgpu-shared", "rgpu-adaptive", "pool"];

/// A run is stopped once it has missed its target by this factor.
const HOPELESS: f64 = 2.0;

#[derive(Clone, Copy)]
struct Case {
    queue: &'static str,
    placement: &'static str,
    jobs: usize,
    nodes: usize,
    is_burst: bool,
}

impl Case {
    fn run(self, options: &Options) -> Result<Run> {
        let mut run = Run::new(options, source("scale.toml"))?
            .set("policy.queue", self.queue)
            .set("policy.placement", self.placement)
            .set("workload.generate.jobs", self.jobs)
            .set("cluster.nodes.n.count", self.nodes);
        if self.placement == "pool" {
            run = run.set("model.fidelity", "kernel");
            run = run.set("workload.apps", "{ coarse = 1 }").set("workload.multi_gpu_apps", "{ coarse = 1 }");
        }
        Ok(if self.is_burst {
            run.set("workload.generate.arrivals", "batch")
        } else {
            run.set("workload.load", options.load)
        })
    }

    /// The run's CPU time, and whether its backlog kept growing.
    fn time(self, options: &Options, limit: u64) -> Result<(Figure, bool)> {
        let run = self.run(options)?;
        let Some(usage) = run.measure(limit)? else { return Ok((Figure::Over(limit as f64), false)) };
        self.check(&run)?;
        Ok((Figure::Seconds(usage.cpu), !self.is_burst && run.summary()?["saturated"] == "true"))
    }

    /// A run that dropped jobs would be quick for no merit.
    fn check(self, run: &Run) -> Result<()> {
        let completed: usize = run.summary()?["jobs_completed"].parse()?;
        ensure!(completed == self.jobs, "{} completed {completed} of {} jobs", self.policies(), self.jobs);
        Ok(())
    }

    fn policies(self) -> String {
        format!("`{}`, `{}`", self.queue, self.placement)
    }

    fn size(self) -> String {
        let arrivals = if self.is_burst { " at once" } else { "" };
        format!("{} jobs{arrivals} on {} nodes", thousands(self.jobs), thousands(self.nodes))
    }
}

/// The cases on 1,000 nodes, for the policies that the row tries and the user left in.
fn cases(options: &Options, jobs: usize, tries: impl Fn(&str, &str) -> bool) -> Vec<Case> {
    let is_in = |asked: &[String], name: &str| asked.is_empty() || asked.iter().any(|asked| asked == name);
    let names_both = !options.queue.is_empty() && !options.placement.is_empty();
    let (jobs, nodes) = (options.sized(jobs), 1000);
    QUEUES
        .into_iter()
        .flat_map(|queue| PLACEMENTS.map(|placement| Case { queue, placement, jobs, nodes, is_burst: false }))
        .filter(|case| is_in(&options.queue, case.queue) && is_in(&options.placement, case.placement))
        .filter(|case| names_both || tries(case.queue, case.placement))
        .collect()
}

/// `hard` should take at most `most` times as long as `base`.
fn compare(options: &Options, hard: Case, base: Case, most: f64) -> Result<Line> {
    let (other, base_saturates) = base.time(options, options.limit)?;
    let (ours, hard_saturates) = match other {
        Figure::Seconds(seconds) => hard.time(options, options.limit.min((seconds * most * HOPELESS).ceil() as u64))?,
        _ => (Figure::Absent, false),
    };
    let checked = match ours {
        Figure::Seconds(_) if base_saturates || hard_saturates => "all jobs complete; saturated",
        Figure::Seconds(_) => "all jobs complete",
        _ if base_saturates => "saturated",
        _ => "",
    };
    let (work, target) = (format!("{}, {}", hard.size(), hard.policies()), Target::TimesAsLong(most));
    Ok(Line { work, ours, against: base.size(), other, target, checked: checked.into() })
}

pub(crate) fn ten_times_the_jobs(options: &Options, table: &mut Table) -> Result<()> {
    for base in cases(options, 100_000, |_, _| true) {
        table.add(compare(options, Case { jobs: 10 * base.jobs, ..base }, base, 12.0)?);
    }
    Ok(())
}

/// Every placement under the default queue, and every queue under the default placement. It takes a million jobs to fill
/// 10,000 nodes: with 300,000, none ever waits or borrows a GPU.
pub(crate) fn ten_times_the_nodes(options: &Options, table: &mut Table) -> Result<()> {
    for base in cases(options, 1_000_000, |queue, placement| queue == "easy" || placement == "gres") {
        table.add(compare(options, Case { nodes: 10 * base.nodes, ..base }, base, 2.0)?);
    }
    Ok(())
}

/// Arrivals have a random stream of their own, so both runs have the same jobs.
pub(crate) fn burst(options: &Options, table: &mut Table) -> Result<()> {
    for base in cases(options, 50_000, |queue, _| ["easy", "slurm-backfill"].contains(&queue)) {
        table.add(compare(options, Case { is_burst: true, ..base }, base, 5.0)?);
    }
    Ok(())
}

pub(crate) fn memory(options: &Options, table: &mut Table) -> Result<()> {
    let (jobs, nodes) = (options.sized(1_000_000), 10_000);
    let case = Case { queue: "easy", placement: "rgpu-shared", jobs, nodes, is_burst: false };
    let (run, limit) = (case.run(options)?, 5 * options.limit);
    let (ours, checked) = match run.measure(limit)? {
        Some(usage) => {
            case.check(&run)?;
            (Figure::Bytes(usage.peak_bytes), format!("all jobs complete, in {}", Figure::Seconds(usage.cpu)))
        }
        None => (Figure::Over(limit as f64), String::new()),
    };
    let work = format!("peak memory of {} with {} GPUs, {}", case.size(), thousands(8 * nodes), case.policies());
    let target = Target::Memory(1 << 30);
    table.add(Line { work, ours, against: String::new(), other: Figure::Absent, target, checked });
    Ok(())
}
