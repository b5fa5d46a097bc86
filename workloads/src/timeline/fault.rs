//! What is wrong with a trace, before the file's name is added.

use std::fmt::Display;
use std::io;
use std::path::Path;

use rgpusim_files::{InputError, printable};

pub(super) const COPY_AGAIN: &str =
    "copy the file again; if it was written so, let the profiler finish, and check that the disk has room";
pub(super) const RECORD_LESS: &str = "record a shorter run; a few steps are enough";
pub(super) const RECORD_AGAIN: &str = "give the file as the profiler wrote it, or record the run again";

#[derive(Debug)]
pub(super) struct Fault {
    line: Option<u64>,
    cause: String,
    help: String,
}

impl Fault {
    pub(super) fn new(cause: impl Display, help: impl Display) -> Self {
        Self { line: None, cause: cause.to_string(), help: help.to_string() }
    }

    /// Something that no profiler writes.
    pub(super) fn malformed(cause: impl Display) -> Self {
        Self::new(cause, RECORD_AGAIN)
    }

    pub(super) fn on_line(self, line: u64) -> Self {
        Self { line: Some(line).filter(|&line| line > 0), ..self }
    }

    pub(super) fn in_file(self, path: &Path) -> InputError {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let place = format!("{}{line}", path.display());
        InputError::new(printable(&place), shown(&self.cause)).with_help(printable(&self.help))
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::new("the gzip file is truncated", COPY_AGAIN),
            io::ErrorKind::InvalidInput => Self::new(format!("the gzip file is damaged: {error}"), COPY_AGAIN),
            io::ErrorKind::FileTooLarge => Self::malformed(error),
            _ => Self::new(format!("cannot read the file: {error}"), "give the path of a trace that you may read"),
        }
    }
}

impl From<Fault> for io::Error {
    fn from(Fault { cause, help, .. }: Fault) -> Self {
        Self::other(format!("{cause}; {help}"))
    }
}

/// A cause may quote a value of any length.
fn shown(cause: &str) -> String {
    const MAX_BYTES: usize = 400;
    let rest = if cause.len() > MAX_BYTES { "..." } else { "" };
    printable(&cause[..cause.floor_char_boundary(MAX_BYTES)]) + rest
}
