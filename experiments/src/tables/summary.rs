//! `summary.csv`: one row for each run.

use std::path::Path;

use super::{Sheet, rounded};
use crate::error::Result;
use crate::metrics::Value;

pub(crate) struct SummaryRow {
    /// The columns that say which run this is.
    pub(crate) labels: Vec<(String, String)>,
    pub(crate) metrics: Vec<(&'static str, Option<Value>)>,
}

pub(crate) fn write_summary(path: &Path, rows: &[SummaryRow]) -> Result<()> {
    let header = rows.first().into_iter().flat_map(|row| {
        row.labels.iter().map(|(name, _)| name.as_str()).chain(row.metrics.iter().map(|&(name, _)| name))
    });
    Sheet::write(path, &header.collect::<Vec<_>>(), |sheet| {
        for row in rows {
            row.labels.iter().try_for_each(|(_, label)| sheet.text(label))?;
            for (_, value) in &row.metrics {
                match *value {
                    Some(Value::Number(number)) => sheet.value(rounded(number))?,
                    Some(Value::Flag(flag)) => sheet.value(flag)?,
                    None => sheet.text("")?,
                }
            }
            sheet.end_row()?;
        }
        Ok(())
    })
}
