//! The result folder, which gets a whole result or none.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use rgpusim_files::InputError;

use crate::error::{Error, Result};

pub(crate) const SUMMARY: &str = "summary.csv";
pub(crate) const RESOLVED: &str = "resolved.toml";
pub(crate) const RUNS: &str = "runs";
pub(crate) const APPS: &str = "apps.csv";
pub(crate) const SKIPPED: &str = "skipped.csv";
pub(crate) const ALTERED: &str = "altered.csv";

/// What a result consists of. The summary marks it as whole, so it comes last and goes first.
const ENTRIES: [&str; 10] = [
    RESOLVED,
    RUNS,
    APPS,
    SKIPPED,
    ALTERED,
    ResultFolder::NOTES,
    ResultFolder::COMPARISON,
    ResultFolder::PLOTS,
    "report.html",
    SUMMARY,
];

/// A result under construction. It is staged in a hidden folder, which goes when this is dropped.
#[derive(Debug)]
pub struct ResultFolder {
    destination: PathBuf,
    staging: PathBuf,
    was_created: bool,
    replace: bool,
}

impl ResultFolder {
    /// What was read, cut and assumed.
    pub const NOTES: &str = "notes.txt";
    /// The comparison that the terminal shows.
    pub const COMPARISON: &str = "comparison.txt";
    /// The folder of the figures.
    pub const PLOTS: &str = "plots";

    /// Starts a result in `destination`. An earlier result there is refused unless `replace`; other files are kept.
    pub fn stage(destination: &Path, replace: bool) -> Result<Self> {
        check_vacant(destination, replace)?;
        let (staging, was_created) =
            (destination.join(format!(".partial-{}", std::process::id())), !destination.exists());
        fs::create_dir_all(destination).and_then(|()| fs::create_dir(&staging)).map_err(Error::writing(destination))?;
        Ok(Self { destination: destination.to_owned(), staging, was_created, replace })
    }

    /// Where the result is until it is committed.
    pub fn staging(&self) -> &Path {
        &self.staging
    }

    pub(crate) fn destination(&self) -> &Path {
        &self.destination
    }

    /// Stages a text file.
    pub fn add(&self, name: &str, text: &str) -> Result<()> {
        let path = self.staging.join(name);
        fs::write(&path, text).map_err(Error::writing(&path))
    }

    /// Puts the staged result in the place of the old one.
    pub fn commit(self) -> Result<()> {
        // Another run may have finished here meanwhile.
        check_vacant(&self.destination, self.replace)?;
        let replaced = self.staging.join("replaced");
        let commit = || {
            fs::create_dir(&replaced)?;
            ENTRIES.iter().rev().try_for_each(|entry| move_entry(entry, &self.destination, &replaced))?;
            ENTRIES.iter().try_for_each(|entry| move_entry(entry, &self.staging, &self.destination))
        };
        commit().map_err(Error::writing(&self.destination))
    }
}

impl Drop for ResultFolder {
    fn drop(&mut self) {
        // There is nobody to tell of a failure here, and a folder that holds a result is not empty and stays.
        let _ = fs::remove_dir_all(&self.staging);
        if self.was_created {
            let _ = fs::remove_dir(&self.destination);
        }
    }
}

fn check_vacant(destination: &Path, replace: bool) -> Result<()> {
    let refuse = |cause: String| Err(InputError::new(destination.display(), cause).into());
    let has = |entry: &str| destination.join(entry).symlink_metadata().is_ok();
    if destination.exists() && !destination.is_dir() {
        return refuse("this is a file, and `--out` needs a folder".to_owned());
    }
    match ENTRIES.into_iter().rfind(|entry| has(entry)) {
        Some(entry) if !has(RESOLVED) => {
            return refuse(format!("it has a `{entry}` that is not part of a result; choose another folder"));
        }
        Some(_) if !replace => {
            return refuse("it holds an earlier result; choose another folder, or add `--force`".to_owned());
        }
        _ => {}
    }
    Ok(())
}

fn move_entry(entry: &str, from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from.join(entry), to.join(entry)) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        moved => moved,
    }
}
