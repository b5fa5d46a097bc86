//! A sweep on every core, against the same sweep on one.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::line::{Figure, Target, thousands};
use crate::run::{Run, rows};
use crate::{Line, Options, Table, measure, source};

const PLACEMENTS: [&str; 4] = ["gres", "gres-shared", "rgpu-exclusive", "rgpu-shared"];
const REPLICATIONS_PER_CORE: usize = 8;
const REPEATS: usize = 3;
const LIMIT_PER_CORE: u64 = 300;

/// By the wall clock, since CPU time does not show a core that waits.
pub(crate) fn efficiency(options: &Options, table: &mut Table) -> Result<()> {
    let cores = std::thread::available_parallelism()?.get();
    let (jobs, replications) = (options.sized(20_000), REPLICATIONS_PER_CORE * cores);
    let sweep = || -> Result<Run> {
        Ok(Run::new(options, source("scale.toml"))?
            .set("policy.placement", format!("{PLACEMENTS:?}"))
            .set("replications", replications)
            .set("workload.load", 0.9)
            .set("workload.generate.jobs", jobs)
            .set("cluster.nodes.n.count", 100))
    };
    let (serial, parallel) = (sweep()?, sweep()?);
    let wall = |run: &Run, threads| -> Result<f64> {
        let usage = measure::once(&mut run.command(threads)?, LIMIT_PER_CORE * cores as u64)?;
        Ok(usage.context("the sweep ran past its limit")?.wall)
    };
    let (mut on_one, mut on_all) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..REPEATS {
        on_one = on_one.min(wall(&serial, 1)?);
        on_all = on_all.min(wall(&parallel, cores)?);
    }

    let mut tables = vec!["summary.csv".to_owned()];
    for row in rows(&serial.out().join("summary.csv"))? {
        tables.push(format!("runs/{}/jobs.csv", row?["run"]));
    }
    let runs = tables.len() - 1;
    ensure!(runs == PLACEMENTS.len() * replications, "the sweep has {runs} runs");
    for name in tables {
        let is_same = fs::read(serial.out().join(&name))? == fs::read(parallel.out().join(&name))?;
        ensure!(is_same, "{name} differs between 1 thread and {cores}");
    }
    table.add(Line {
        work: format!("{runs} runs of {} jobs on {cores} threads, by the wall clock", thousands(jobs)),
        ours: Figure::Seconds(on_all),
        against: "1 thread".into(),
        other: Figure::Seconds(on_one),
        target: Target::Efficiency { least: 0.9, cores },
        checked: "the same bytes in `summary.csv` and every `jobs.csv`".into(),
    });
    Ok(())
}
