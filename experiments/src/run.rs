//! Runs every point and replication that is not kept yet, and keeps it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use rgpusim_files::InputError;
use rgpusim_sim::{Fidelity, Outcome, SimError, simulate};

use crate::capacity::Capacity;
use crate::error::{Error, Result};
use crate::experiment::Point;
use crate::inputs::lock;
use crate::metrics::metrics;
use crate::notes::{count, some_of};
use crate::output::{APPS, BREAKDOWN, SUMMARY};
use crate::perfetto::write_perfetto;
use crate::setup::Setup;
use crate::shard::RunId;
use crate::store::{FAILED, SO_FAR, is_whole, run_folder};
use crate::tables::{
    Gather, write_apps, write_breakdown, write_jobs, write_links, write_skipped, write_summary, write_timeline,
};
use crate::{Experiment, Store};

impl Experiment {
    /// Runs what `store` lacks on rayon's threads. `run_ended` is called for each run, with whether it was kept before.
    ///
    /// A run that fails does not stop the others. A file that cannot be written does.
    pub fn run(&self, store: &Store, run_ended: impl Fn(bool) + Sync) -> Result<()> {
        let kept: BTreeSet<RunId> =
            store.unsettled().par_bridge().filter(|&run| is_whole(&store.folder, run)).collect();
        let capacities = self.capacities(store.unsettled().filter(|run| !kept.contains(run)));
        let failures = Mutex::new(BTreeMap::new());
        store.unsettled().par_bridge().try_for_each(|run| {
            let (was_kept, capacity) = (kept.contains(&run), capacities.get(&self.series_of(run.point)).copied());
            match if was_kept { Ok(()) } else { self.run_one(run, store, capacity) } {
                Err(full @ Error::Write { .. }) => return Err(full),
                Err(failure) => drop(lock(&failures).insert(run, failure)),
                Ok(()) => {}
            }
            run_ended(was_kept);
            Ok(())
        })?;
        let failures = failures.into_inner().unwrap_or_else(PoisonError::into_inner);
        if failures.is_empty() { Ok(()) } else { Err(account_for(&failures, store)) }
    }

    /// Of the series of these runs. One whose search fails has none, and its runs report the failure.
    fn capacities(&self, runs: impl Iterator<Item = RunId>) -> BTreeMap<usize, Capacity> {
        let series: BTreeSet<usize> = runs.map(|run| self.series_of(run.point)).collect();
        let find = |index| {
            Some((index, panic::catch_unwind(AssertUnwindSafe(|| self.capacity_of_series(index))).ok()?.ok()??))
        };
        series.into_par_iter().filter_map(find).collect()
    }

    fn run_one(&self, run: RunId, store: &Store, capacity: Option<Capacity>) -> Result<()> {
        let (point, name) = (self.point(run.point)?, store.manifest.grid.name(run));
        let name = if point.labels.is_empty() { name } else { format!("{name} ({})", point.describe()) };
        let bad_input = |cause: String| Error::from(InputError::new(format!("{}, {name}", self.name), cause));
        let attempt = || {
            let briefed = lock(&self.briefed_setup).take();
            let setup = briefed
                .map_or_else(|| Setup::new(self, &point, run.replication), Ok)
                .map_err(|cause| bad_input(cause.to_string()))?;
            let outcome = simulate(&setup.scenario(), self.policy(&point)?).map_err(|cause| match cause {
                SimError::InvalidJob { .. } | SimError::LongRecording(_) => bad_input(cause.to_string()),
                cause => Error::Simulation { run: name.clone(), cause },
            })?;
            store.keep(run, |folder| write_run(folder, &point, run.replication, &setup, &outcome, capacity))
        };
        // Runs share only the inputs, which a policy cannot reach.
        panic::catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Err(Error::Panic { run: name, message: text.unwrap_or("no message").to_owned() })
        })
    }
}

/// Writes a run's own files, and its rows of each of the [`crate::tables::TABLES`].
fn write_run(
    folder: &Path,
    point: &Point,
    replication: u32,
    setup: &Setup,
    outcome: &Outcome,
    capacity: Option<Capacity>,
) -> Result<()> {
    write_jobs(&folder.join("jobs.csv"), setup, outcome)?;
    write_timeline(&folder.join("timeline.csv"), &outcome.timeline)?;
    write_links(&folder.join("links.csv"), setup, outcome)?;
    if point.config.timeline.is_some() {
        write_perfetto(&folder.join("perfetto.json"), setup, &outcome.activities)?;
    }
    if point.config.model.fidelity == Fidelity::Kernel {
        write_apps(&folder.join(APPS), setup, outcome)?;
    }
    write_breakdown(&folder.join(BREAKDOWN), setup, outcome)?;
    setup.rows.iter().try_for_each(|rows| write_skipped(folder, rows))?;

    let (policy, hardware, replication) = (&point.config.policy, &setup.hardware, replication.to_string());
    let described = [
        ("replication", &replication),
        ("queue", &policy.queue),
        ("placement", &policy.placement),
        ("select", &policy.select),
        ("calibration", &hardware.calibration_label),
        ("link", &hardware.link_label),
    ];
    let swept = point.labels.iter().map(|(axis, label)| (axis.as_str(), label));
    let labels: Vec<_> = swept.chain(described).map(|(column, text)| (column, text.as_str())).collect();
    let closing = [
        ("window_from_s", setup.window_from.map(|from| from.to_string()).unwrap_or_default()),
        ("varied", setup.varied(point).join("; ")),
        ("baseline", point.config.baseline.clone().unwrap_or_default()),
    ];
    write_summary(&folder.join(SUMMARY), &labels, &metrics(setup, outcome, capacity), &closing)
}

/// Names the failures, and leaves them and the other runs' rows where the user can read them.
fn account_for(failures: &BTreeMap<RunId, Error>, store: &Store) -> Error {
    let grid = &store.manifest.grid;
    let runs = grid.runs(store.manifest.shard).count();
    let named: Vec<_> = failures.values().map(Error::to_string).collect();
    let mut report = format!("{} of {} failed", named.len(), count(runs, "run"));
    if named.len() < runs {
        let rows = grid.runs(store.manifest.shard).filter(|run| !failures.contains_key(run));
        let rows = rows.map(|run| (grid.name(run), run_folder(&store.folder, run).join(SUMMARY)));
        // The failures matter more than a failure to list them.
        let _ = Gather::Rows.write(&store.folder.join(SO_FAR), rows);
        let _ = fs::write(store.folder.join(FAILED), named.join("\n") + "\n");
        let folder = store.folder.display();
        report +=
            &format!(". The others are kept in {folder}, with {SO_FAR} and {FAILED}; `--resume` tries these again");
    }
    let is_bad_input = failures.values().all(|failure| matches!(failure, Error::Input(_)));
    Error::Runs { report: format!("{report}\n{}", some_of(named, "\n")), is_bad_input }
}
