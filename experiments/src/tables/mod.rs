//! The result tables.

mod apps;
mod breakdown;
mod gather;
mod jobs;
mod links;
mod skipped;
mod summary;
mod timeline;

use std::fmt::{Display, Write as _};
use std::fs::File;
use std::io;
use std::path::Path;

use rgpusim_files::guard_text;

use crate::error::{Error, Result};
pub(crate) use apps::write_apps;
pub(crate) use breakdown::write_breakdown;
pub(crate) use gather::{Gather, TABLES};
pub(crate) use jobs::write_jobs;
pub(crate) use links::write_links;
pub(crate) use skipped::write_skipped;
pub(crate) use summary::write_summary;
pub(crate) use timeline::write_timeline;

/// A CSV file, written a cell at a time.
struct Sheet {
    writer: csv::Writer<File>,
    cell: String,
}

impl Sheet {
    /// Writes `header`, and then whatever `rows` does.
    fn write(path: &Path, header: &[&str], rows: impl FnOnce(&mut Self) -> io::Result<()>) -> Result<()> {
        let write = || {
            let writer = csv::WriterBuilder::new().buffer_capacity(1 << 16).from_path(path)?;
            let mut sheet = Self { writer, cell: String::new() };
            header.iter().try_for_each(|name| sheet.text(name))?;
            sheet.end_row()?;
            rows(&mut sheet)?;
            sheet.writer.flush()
        };
        write().map_err(Error::writing(path))
    }

    /// Text that may be a user's.
    fn text(&mut self, text: &str) -> io::Result<()> {
        Ok(self.writer.write_field(guard_text(text).as_bytes())?)
    }

    fn value(&mut self, value: impl Display) -> io::Result<()> {
        self.cell.clear();
        write!(self.cell, "{value}").map_err(io::Error::other)?;
        Ok(self.writer.write_field(&self.cell)?)
    }

    fn optional(&mut self, value: Option<impl Display>) -> io::Result<()> {
        match value {
            Some(value) => self.value(value),
            None => self.text(""),
        }
    }

    fn end_row(&mut self) -> io::Result<()> {
        Ok(self.writer.write_record(None::<&[u8]>)?)
    }
}

/// To nine decimals or twelve digits, which drops the noise of floating point and the sign of a zero.
fn rounded(number: f64) -> f64 {
    let scale = if number.abs() < 1e3 { 1e9 } else { 10f64.powi(12 - number.abs().log10().ceil() as i32).max(1.0) };
    (number * scale).round() / scale + 0.0
}
