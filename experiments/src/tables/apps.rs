//! `apps.csv`: at kernel fidelity, one row for each app of each run.

use std::path::Path;

use rgpusim_sim::Outcome;

use super::Sheet;
use crate::error::Result;
use crate::experiment::setup::Setup;
use crate::metrics::KernelTotals;

struct AppRow {
    app: String,
    processes: u64,
    totals: KernelTotals,
    in_window: u64,
}

/// The rows of the apps that a run started.
fn app_rows(setup: &Setup, outcome: &Outcome) -> Vec<AppRow> {
    let row = |app: &rgpusim_sim::App| AppRow {
        app: app.name().into(),
        processes: 0,
        totals: KernelTotals::default(),
        in_window: 0,
    };
    let mut rows: Vec<_> = setup.apps.iter().map(row).collect();
    for (job, fate) in setup.jobs.iter().zip(&outcome.fates) {
        if let Some((app, execution)) = job.app.zip(fate.execution()) {
            rows[app].processes += u64::from(job.shape.gpus);
            rows[app].totals.add(&execution.tally.kernels);
            rows[app].in_window += execution.tally.window_kernels.completed;
        }
    }
    rows.retain(|row| row.processes > 0);
    rows
}

/// Writes nothing if there are no rows.
pub(crate) fn write_apps(path: &Path, setup: &Setup, outcome: &Outcome) -> Result<()> {
    let rows = app_rows(setup, outcome);
    if rows.is_empty() {
        return Ok(());
    }
    let header =
        ["app", "processes", "kernels_completed", "mean_kernel_wait_s", "remote_kernel_share", "window_kernels"];
    Sheet::write(path, &header, |sheet| {
        for AppRow { app, processes, totals, in_window } in &rows {
            sheet.text(app);
            sheet.number(*processes);
            sheet.number(totals.kernels);
            sheet.number(totals.mean_wait());
            sheet.number(totals.remote_share());
            sheet.number(*in_window);
            sheet.end_row()?;
        }
        Ok(())
    })
}
