//! A CSV file, written a cell at a time.
//!
//! Its bytes are those that the `csv` crate writes. Cells go straight into one buffer, since with that crate and
//! `core::fmt` a job's row takes about as long to write as the job does to simulate.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use rgpusim_files::{csv_cell, needs_quotes};

use super::number::Number;
use crate::error::{Error, Result};

const BUFFER: usize = 1 << 16;

pub(crate) struct Sheet {
    file: File,
    /// Each cell of an unfinished row has a comma after it.
    buffer: Vec<u8>,
}

impl Sheet {
    /// Writes `header`, and then whatever `rows` does.
    pub(crate) fn write(path: &Path, header: &[&str], rows: impl FnOnce(&mut Self) -> io::Result<()>) -> Result<()> {
        let write = || {
            let mut sheet = Self { file: File::create(path)?, buffer: Vec::new() };
            header.iter().for_each(|name| sheet.text(name));
            sheet.end_row()?;
            rows(&mut sheet)?;
            sheet.file.write_all(&sheet.buffer)
        };
        write().map_err(Error::writing(path))
    }

    /// Text that may be a user's.
    pub(crate) fn text(&mut self, text: &str) {
        if is_plain(text) {
            self.buffer.extend_from_slice(text.as_bytes());
        } else {
            self.buffer.extend_from_slice(csv_cell(text).as_bytes());
        }
        self.buffer.push(b',');
    }

    /// A cell that `write` appends to the buffer, and that must be as [`csv_cell`] would leave it.
    pub(super) fn verbatim(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut self.buffer);
        self.buffer.push(b',');
    }

    pub(crate) fn number(&mut self, number: impl Number) {
        self.verbatim(|cell| number.append_to(cell));
    }

    pub(crate) fn end_row(&mut self) -> io::Result<()> {
        self.buffer.pop();
        self.buffer.push(b'\n');
        if self.buffer.len() >= BUFFER {
            self.file.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }
}

/// Whether text needs no escape, alone or in a list of such texts.
pub(super) fn is_plain(text: &str) -> bool {
    text.bytes().next().is_none_or(|first| first.is_ascii_alphanumeric()) && !needs_quotes(text)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use rgpusim_files::guard_text;

    use super::*;

    proptest! {
        #[test]
        fn text_is_written_as_the_csv_crate_writes_it(rows in vec(["[a1é ,\"'=+@\t\r\n-]{0,4}"; 3], 0..5)) {
            let (file, header) = (tempfile::NamedTempFile::new()?, ["a", "b", "c"]);
            let write_row = |sheet: &mut Sheet, row: &[String; 3]| {
                row.iter().for_each(|text| sheet.text(text));
                sheet.end_row()
            };
            Sheet::write(file.path(), &header, |sheet| rows.iter().try_for_each(|row| write_row(sheet, row)))?;

            let mut reference = csv::Writer::from_writer(Vec::new());
            reference.write_record(header)?;
            for row in &rows {
                reference.write_record(row.iter().map(|text| guard_text(text).into_owned()))?;
            }
            prop_assert_eq!(std::fs::read(file.path())?, reference.into_inner()?);
        }
    }
}
