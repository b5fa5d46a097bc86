//! Runs every point and replication, and writes the tables.

use std::fs;
use std::path::Path;

use rayon::prelude::*;
use rgpusim_files::InputError;
use rgpusim_sim::{Fidelity, SimError, simulate};

use crate::error::{Error, Result};
use crate::metrics::metrics;
use crate::output::{APPS, RESOLVED, RUNS, SUMMARY};
use crate::perfetto::write_perfetto;
use crate::setup::Setup;
use crate::tables::{AppRow, Ledger, SummaryRow, app_rows, write_apps, write_jobs, write_summary, write_timeline};
use crate::{Experiment, ResultFolder};

impl Experiment {
    /// Runs on rayon's threads and stages the tables in `folder`. `run_ended` is called after each run.
    pub fn run(&self, folder: &ResultFolder, run_ended: impl Fn() + Sync) -> Result<()> {
        let (staging, ledger) = (folder.staging(), Ledger::default());
        let runs = (0..self.runs()).into_par_iter().with_max_len(1);
        let (rows, apps): (Vec<SummaryRow>, Vec<Vec<AppRow>>) =
            runs.map(|run| self.run_one(run, staging, &ledger).inspect(|_| run_ended())).collect::<Result<_>>()?;
        write_summary(&staging.join(SUMMARY), &rows)?;
        write_apps(&staging.join(APPS), &apps.into_iter().flatten().collect::<Vec<_>>())?;
        ledger.write(staging)?;
        folder.add(RESOLVED, &self.resolved(folder.destination())?)
    }

    fn run_one(&self, run: usize, staging: &Path, ledger: &Ledger) -> Result<(SummaryRow, Vec<AppRow>)> {
        let (index, replication) = (run / self.replications as usize, (run % self.replications as usize) as u32);
        // Not a bare number, which a spreadsheet would strip of its zeros.
        let name = format!("run-{run:0width$}", width = (self.runs() - 1).to_string().len());
        let point = self.point(index)?;
        let setup = Setup::new(self, &point, replication)?;
        let outcome = simulate(&setup.scenario(), self.policy(&point)?).map_err(|cause| {
            let run = if point.labels.is_empty() { name.clone() } else { format!("{name} ({})", point.describe()) };
            match cause {
                SimError::InvalidJob { .. } | SimError::LongRecording(_) => {
                    InputError::new(format!("{}, {run}", self.name), cause).into()
                }
                cause => Error::Simulation { run, cause },
            }
        })?;
        setup.rows.iter().for_each(|rows| ledger.add(rows));
        let folder = staging.join(RUNS).join(&name);
        fs::create_dir_all(&folder).map_err(Error::writing(&folder))?;
        write_jobs(&folder.join("jobs.csv"), &setup, &outcome)?;
        write_timeline(&folder.join("timeline.csv"), &outcome.timeline)?;
        crate::tables::write_links(&folder.join("links.csv"), &setup, &outcome)?;
        if point.config.timeline.is_some() {
            write_perfetto(&folder.join("perfetto.json"), &setup, &outcome.activities)?;
        }
        let is_played = point.config.model.fidelity == Fidelity::Kernel;
        let apps = if is_played { app_rows(&name, &setup, &outcome) } else { Vec::new() };

        let (policy, hardware) = (&point.config.policy, &setup.hardware);
        let described = [
            ("replication", &replication.to_string()),
            ("queue", &policy.queue),
            ("placement", &policy.placement),
            ("select", &policy.select),
            ("calibration", &hardware.calibration_label),
            ("link", &hardware.link_label),
        ];
        let mut labels = vec![("run".to_owned(), name)];
        labels.extend(
            point.labels.iter().cloned().chain(described.map(|(column, text)| (column.to_owned(), text.clone()))),
        );
        Ok((SummaryRow { labels, metrics: metrics(&setup, &outcome, point.config.cluster.power.as_ref()) }, apps))
    }
}
