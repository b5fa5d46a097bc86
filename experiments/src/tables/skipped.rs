//! `skipped.csv`: the rows of the traces that could not become jobs.

use std::path::Path;

use super::Sheet;
use crate::error::Result;
use crate::inputs::{Inputs, file_name};

/// Writes nothing if no row was skipped.
pub(crate) fn write_skipped(path: &Path, inputs: &Inputs) -> Result<()> {
    let traces = inputs.traces();
    if traces.iter().all(|(_, trace)| trace.skipped.is_empty()) {
        return Ok(());
    }
    Sheet::write(path, &["file", "line", "id", "reason"], |sheet| {
        for (file, trace) in &traces {
            for row in &trace.skipped {
                [&file_name(file), &row.line.to_string(), &row.id, row.reason]
                    .iter()
                    .try_for_each(|cell| sheet.text(cell))?;
                sheet.end_row()?;
            }
        }
        Ok(())
    })
}
