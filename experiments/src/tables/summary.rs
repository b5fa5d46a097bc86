//! A run's row of `summary.csv`.

use std::path::Path;

use super::Sheet;
use crate::error::Result;
use crate::metrics::Value;

/// `labels` are the columns that say which run this is, and `closing` those of text that end the row.
pub(crate) fn write_summary(
    path: &Path,
    labels: &[(&str, &str)],
    metrics: &[(&str, Option<Value>)],
    closing: &[(&str, String)],
) -> Result<()> {
    let header = labels.iter().map(|&(name, _)| name).chain(metrics.iter().map(|&(name, _)| name));
    let header = header.chain(closing.iter().map(|&(name, _)| name));
    Sheet::write(path, &header.collect::<Vec<_>>(), |sheet| {
        labels.iter().for_each(|(_, label)| sheet.text(label));
        for (_, value) in metrics {
            match *value {
                Some(Value::Number(number)) => sheet.number(number),
                Some(Value::Flag(flag)) => sheet.text(&flag.to_string()),
                None => sheet.text(""),
            }
        }
        closing.iter().for_each(|(_, text)| sheet.text(text));
        sheet.end_row()
    })
}
