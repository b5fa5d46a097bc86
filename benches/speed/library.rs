//! What a run in memory costs beyond its events.

use anyhow::{Result, ensure};
use rgpusim::{Experiment, Registry};

use crate::line::{Figure, Line, Table, Target};
use crate::{Options, measure};

pub(crate) fn small_run(options: &Options, table: &mut Table) -> Result<()> {
    let overrides = ["workload.generate.jobs=10", "workload.load=0.9", "replications=1"];
    let (experiment, runs) = (Experiment::load("stranded-gpus", &overrides, Registry::builtin())?, options.sized(1000));
    let (seconds, ()) = measure::closure(|| {
        (0..runs).try_for_each(|run| {
            let result = experiment.run(run % experiment.runs())?;
            ensure!(result.metrics().jobs_completed + result.metrics().jobs_rejected == 10, "a job is left");
            Ok(())
        })
    })?;
    table.add(Line {
        work: "a run in memory of 10 jobs of `stranded-gpus`".into(),
        ours: Figure::Seconds(seconds / runs as f64),
        against: String::new(),
        other: Figure::Absent,
        target: Target::Seconds(0.001),
        checked: "every job ends".into(),
    });
    Ok(())
}
