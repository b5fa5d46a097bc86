//! `skipped.csv` and `altered.csv`: the rows of the traces that runs left out, and those that a reader changed.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use rgpusim_workloads::Remark;

use super::Sheet;
use crate::error::Result;
use crate::output::{ALTERED, SKIPPED};
use crate::setup::TraceRows;

/// For each file, line, id and reason, the runs in which it holds.
type Listing = BTreeMap<(String, usize, String, String), usize>;

/// The skipped and the altered rows of every run so far.
#[derive(Default)]
pub(crate) struct Ledger(Mutex<[Listing; 2]>);

impl Ledger {
    pub(crate) fn add(&self, rows: &TraceRows) {
        let TraceRows { file, trace, left_out, .. } = rows;
        let [skipped, altered] = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let list = |listing: &mut Listing, line, id: &str, reason: &str| {
            *listing.entry((file.clone(), line, id.to_owned(), reason.to_owned())).or_default() += 1;
        };
        trace.skipped.iter().for_each(|Remark { line, id, reason, .. }| list(skipped, *line, id, reason));
        trace.altered.iter().for_each(|Remark { line, id, reason, .. }| list(altered, *line, id, reason));
        for (reason, jobs) in left_out {
            jobs.iter().for_each(|&job| list(skipped, trace.records[job].line, &trace.jobs[job].id, reason));
        }
    }

    /// Writes no file that would have no rows.
    pub(crate) fn write(self, folder: &Path) -> Result<()> {
        let listings = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        for (name, listing) in [SKIPPED, ALTERED].into_iter().zip(listings).filter(|file| !file.1.is_empty()) {
            Sheet::write(&folder.join(name), &["file", "line", "id", "reason", "runs"], |sheet| {
                listing.iter().try_for_each(|((file, line, id, reason), runs)| {
                    [file, &line.to_string(), id, reason].iter().try_for_each(|cell| sheet.text(cell))?;
                    sheet.value(runs)?;
                    sheet.end_row()
                })
            })?;
        }
        Ok(())
    }
}
