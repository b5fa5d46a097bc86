//! The shards of a result that batch jobs will make, laid out before the jobs start.

use std::fs;
use std::path::{Path, PathBuf};

use rgpusim_files::InputError;

use super::kept::{clear, refuse_change};
use super::lock::Lock;
use super::manifest::{MANIFEST, Manifest};
use super::output::{Found, UNFINISHED, survey};
use super::shard::Shard;
use crate::error::Result;
use crate::tables::SUMMARY;
use crate::{Earlier, Store};

pub(crate) const SUBMITTED: &str = "unfinished-shards";

/// A sweep that may go into a folder in so many shards.
#[derive(Debug)]
pub struct Submission {
    manifest: Manifest,
    count: u32,
    /// The `--out` of the shards.
    pub folder: PathBuf,
    earlier: Vec<PathBuf>,
    /// Whether it goes on from earlier shards.
    pub resumes: bool,
    /// Whether the merge needs `--force`.
    pub replaces: bool,
}

impl Submission {
    /// Writes nothing. It is `None` if `destination` has this very result. Shards that are there are resumed, and
    /// anything else is refused, unless `replace`.
    pub fn plan(destination: &Path, manifest: Manifest, count: u32, replace: bool) -> Result<Option<Self>> {
        let folder = destination.join(SUBMITTED);
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let earlier: Vec<_> = entries.filter(|shard| shard.join(MANIFEST).exists()).collect();
        let resumes = !replace && !earlier.is_empty();
        for shard in earlier.iter().filter(|_| resumes) {
            let Some(old) = Manifest::read(shard)? else { continue };
            let recount = old.shard.filter(|old| old.count != count);
            let recount = recount.map(|old| format!("there are {count} shards, not {}", old.count));
            manifest.difference(&old).or(recount).map_or(Ok(()), |change| Err(refuse_change(&folder, &change)))?;
        }
        // Whoever left shards beside a result had asked to replace it, but not one that was made since.
        let written = |file: PathBuf| fs::metadata(file).and_then(|file| file.modified()).ok();
        let submitted = earlier.iter().filter_map(|shard| written(shard.join(MANIFEST))).min();
        let is_asked = replace || (resumes && written(destination.join(SUMMARY)) <= submitted);
        let has_runs = destination.join(UNFINISHED).join(MANIFEST).exists();
        if has_runs && !is_asked {
            let help = "`rgpusim run --resume` goes on from them, and `--force` starts again";
            return Err(InputError::new(destination.display(), "it holds unfinished runs").with_help(help).into());
        }
        let found = survey(destination, &manifest, if is_asked { Earlier::Replace } else { Earlier::Resume })?;
        let replaces = has_runs || found == Found::Replaceable;
        Ok((found != Found::Same).then_some(Self { manifest, count, folder, earlier, resumes, replaces }))
    }

    /// Gives each shard its manifest now, so that it refuses inputs that are edited while it waits in the queue.
    pub fn lay_out(&self) -> Result<()> {
        // Nothing is discarded while any shard is running.
        self.earlier.iter().try_for_each(|shard| Lock::take(shard).map(drop))?;
        if !self.resumes {
            self.earlier.iter().try_for_each(|shard| discard(shard))?;
        }
        self.shards().try_for_each(|shard| {
            Store::of_shard(&self.folder, self.manifest.clone(), shard, Earlier::Resume).map(Store::reserve)
        })
    }

    /// Undoes [`Self::lay_out`], if no job was queued.
    pub fn withdraw(&self) -> Result<()> {
        if !self.resumes {
            self.shards().try_for_each(|shard| discard(&self.folder.join(shard.folder_name())))?;
            let _ = fs::remove_dir(&self.folder);
        }
        Ok(())
    }

    fn shards(&self) -> impl Iterator<Item = Shard> {
        (1..=self.count).map(|index| Shard { index, count: self.count })
    }
}

fn discard(shard: &Path) -> Result<()> {
    let _lock = Lock::take(shard)?;
    clear(shard)
}
