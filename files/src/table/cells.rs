//! Splits lines into cells.

use std::io::{Read, Take};

use csv::StringRecord;

/// Twice the longest line, so that only a quoted cell of many lines meets it.
const LONGEST_ROW: u64 = 2 << 20;

pub(super) fn reader(text: &str, separator: u8) -> csv::Reader<Take<&[u8]>> {
    csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes().take(LONGEST_ROW))
}

/// False at the end.
pub(super) fn next_row(reader: &mut csv::Reader<Take<&[u8]>>, record: &mut StringRecord) -> Result<bool, String> {
    reader.get_mut().set_limit(LONGEST_ROW);
    match reader.read_record(record) {
        _ if reader.get_ref().limit() == 0 => {
            Err("no row ends within 2 MiB from here; is a closing quote missing?".to_owned())
        }
        read => read.map_err(|cause| cause.to_string()),
    }
}

pub(super) fn cells<'r>(record: impl Iterator<Item = &'r str>, separator: u8) -> impl Iterator<Item = &'r str> {
    // The parser keeps the quotes of a cell that follows a space.
    let trimmed = record.map(str::trim);
    let unquoted = trimmed.map(|cell| cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell));
    unquoted.filter(move |cell| separator != b' ' || !cell.is_empty())
}

pub(super) fn split(line: &str, separator: u8) -> Vec<String> {
    // A parser takes far longer to build than a line to split.
    if !line.contains('"') {
        return cells(line.split(char::from(separator)), separator).map(str::to_owned).collect();
    }
    let record = reader(line, separator).into_records().flatten().next().unwrap_or_default();
    cells(record.iter(), separator).map(str::to_owned).collect()
}
