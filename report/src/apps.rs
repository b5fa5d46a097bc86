//! Reads `apps.csv`: the kernels that each app completed, in the runs that played them.

use std::collections::HashMap;
use std::path::Path;

use rgpusim_files::Result;

use crate::plain_csv::PlainCsv;
use crate::summary::{Metric, Run};

/// Without the table, the runs have no apps. Rows of runs that were taken out of the summary are ignored.
pub(crate) fn read_into(dir: &Path, runs: &mut [Run]) -> Result<()> {
    let path = dir.join("apps.csv");
    if !path.exists() {
        return Ok(());
    }
    let table = PlainCsv::read(&path)?;
    let [folder, app, kernels] = table.columns(["run", "app", "kernels_completed"])?;
    let in_window = table.header.iter().position(|name| name == "window_kernels");
    let mut by_run: HashMap<String, Vec<(String, f64, Option<f64>)>> = HashMap::new();
    table.for_each_row(|row| {
        let apps = by_run.entry(row.text(folder).into()).or_default();
        if apps.iter().any(|(name, ..)| name == row.text(app)) {
            return Err("an earlier row has the same run and app".into());
        }
        apps.push((
            row.text(app).into(),
            row.amount(kernels)?,
            in_window.map(|column| row.amount(column)).transpose()?,
        ));
        Ok(())
    })?;
    for run in runs {
        run.app_kernels = by_run.remove(&run.folder).unwrap_or_default();
        // A table that was cut at the end of a row would otherwise give a plausible figure.
        let found = run.app_kernels.iter().fold(0.0, |sum, (_, kernels, _)| sum + kernels);
        let expected = run.get(Metric::KERNELS).unwrap_or(0.0);
        if found != expected {
            return Err(table.end_error(format!(
                "{found} kernels of {} are here, but {expected} in summary.csv; is this table cut short, or another \
                 result's?",
                run.folder
            )));
        }
    }
    Ok(())
}
