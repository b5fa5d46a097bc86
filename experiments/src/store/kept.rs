//! A folder of finished runs, each of which is there whole or not at all.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use rgpusim_files::InputError;

use super::lock::Lock;
use super::manifest::{MANIFEST, Manifest};
use super::shard::{RunId, Shard};
use crate::digest::{checksum, sha256};
use crate::error::{Error, Result};
use crate::tables::{ALTERED, SKIPPED};

const KEPT: &str = "kept";
/// What is being written. Nothing in it outlives its process.
const SCRATCH: &str = "scratch";
pub(crate) const CHECKSUMS: &str = "checksums.json";
pub(crate) const FAILED: &str = "failed.txt";
pub(crate) const SO_FAR: &str = "finished.csv";

/// What to do with what an earlier command left in the folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Earlier {
    /// Leave it, and do nothing.
    Refuse,
    /// Start again.
    Replace,
    /// Go on from there.
    Resume,
}

/// The kept runs of a sweep or of one shard. Only one process has it at a time.
#[derive(Debug)]
pub struct Store {
    pub(crate) manifest: Manifest,
    /// Where the runs are.
    pub folder: PathBuf,
    /// The replications that this process has seen to already.
    pub(crate) settled: u32,
    /// Whether another executable, of the same version, began the work.
    pub has_other_program: bool,
    /// Whether it stays even if it has no run.
    is_reserved: bool,
    _lock: Lock,
}

impl Store {
    /// Opens a shard's own folder below `out`.
    pub fn of_shard(out: &Path, mut manifest: Manifest, shard: Shard, earlier: Earlier) -> Result<Self> {
        manifest.shard = Some(shard);
        Self::open(Lock::take(&out.join(shard.folder_name()))?, manifest, earlier)
    }

    pub(crate) fn open(lock: Lock, manifest: Manifest, earlier: Earlier) -> Result<Self> {
        let folder = lock.folder.clone();
        let old = if earlier == Earlier::Replace { None } else { Manifest::read(&folder)? };
        match &old {
            None => clear(&folder).and_then(|()| manifest.write(&folder))?,
            Some(_) if earlier == Earlier::Refuse => {
                let help = "`rgpusim run` goes on from them with `--resume`, and `--force` starts again";
                let cause = "it holds the runs of an earlier command";
                return Err(InputError::new(folder.display(), cause).with_help(help).into());
            }
            Some(old) => {
                let shard = || (old.shard != manifest.shard).then(|| "this is another shard".to_owned());
                manifest
                    .difference(old)
                    .or_else(shard)
                    .map_or(Ok(()), |change| Err(refuse_change(&folder, &change)))?;
            }
        }
        let is_reserved = old.is_some();
        let has_other_program = old.is_some_and(|old| old.program != manifest.program);
        let store = Self { manifest, folder, settled: 0, has_other_program, is_reserved, _lock: lock };
        let prepare = || {
            [SCRATCH, FAILED, SO_FAR].iter().try_for_each(|entry| remove(&store.folder.join(entry)))?;
            fs::create_dir_all(store.folder.join(KEPT))
        };
        prepare().map_err(Error::writing(&store.folder))?;
        Ok(store)
    }

    /// How many runs are to be done or found done.
    pub fn runs(&self) -> usize {
        self.unsettled().count()
    }

    pub(crate) fn unsettled(&self) -> impl Iterator<Item = RunId> + Send {
        self.manifest.grid.runs(self.manifest.shard).filter(|run| run.replication >= self.settled)
    }

    /// Leaves the manifest for a later process.
    pub(crate) fn reserve(mut self) {
        self.is_reserved = true;
    }

    /// A new, empty folder. It has the process in its name, for file systems that cannot lock.
    pub(crate) fn scratch(&self, name: &str) -> Result<PathBuf> {
        let path = self.folder.join(SCRATCH).join(format!("{name}-{}", std::process::id()));
        remove(&path).and_then(|()| fs::create_dir_all(&path)).map_err(Error::writing(&path))?;
        Ok(path)
    }

    /// Keeps the files that `write` puts into the folder that it is given.
    pub(crate) fn keep(&self, run: RunId, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let (scratch, kept) = (self.scratch(&run_key(run))?, run_folder(&self.folder, run));
        write(&scratch)?;
        // Checksums, unlike a sync of each file, cost little and also catch a copy that was cut short.
        let seal = || {
            fs::write(scratch.join(CHECKSUMS), serde_json::to_vec(&checksums(&scratch)?)?)?;
            // These lists are long and the same in many runs. If they cannot be shared, they only take more room.
            [SKIPPED, ALTERED].iter().for_each(|list| _ = self.share(&scratch.join(list)));
            remove(&kept)?;
            fs::rename(&scratch, &kept)
        };
        seal().map_err(Error::writing(&kept))
    }

    /// Makes a file a link to the first one with the same bytes.
    fn share(&self, file: &Path) -> io::Result<()> {
        let (hash, link) = (sha256(file)?, file.with_extension("link"));
        let first = self.folder.join(SCRATCH).join(&hash);
        fs::hard_link(file, &first).or_else(|_| fs::hard_link(&first, &link).and_then(|()| fs::rename(&link, file)))
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // There is nobody to tell of a failure here. A shard that is dealt no run is finished as it is.
        let _ = remove(&self.folder.join(SCRATCH));
        if fs::remove_dir(self.folder.join(KEPT)).is_ok() && !self.is_reserved && self.runs() > 0 {
            let _ = clear(&self.folder);
        }
    }
}

pub(crate) fn refuse_change(folder: &Path, change: &str) -> Error {
    let cause = format!("cannot resume, since the experiment has changed: {change}");
    InputError::new(folder.display(), cause).with_help("undo the change, or start again with `--force`").into()
}

/// Removes only what a store writes. The manifest goes first, and without it the rest counts for nothing.
pub(crate) fn clear(folder: &Path) -> Result<()> {
    let entries = [MANIFEST, KEPT, SCRATCH, FAILED, SO_FAR];
    entries.iter().try_for_each(|entry| remove(&folder.join(entry))).map_err(Error::writing(folder))
}

fn remove(path: &Path) -> io::Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

/// Unlike the run's name, this does not depend on the number of replications.
fn run_key(run: RunId) -> String {
    format!("{}-{}", run.point, run.replication)
}

pub(crate) fn run_folder(store: &Path, run: RunId) -> PathBuf {
    store.join(KEPT).join(run_key(run))
}

/// The files that a kept run was written with.
pub(crate) fn listed(run_folder: &Path) -> io::Result<BTreeMap<String, u32>> {
    let files: BTreeMap<String, u32> = serde_json::from_slice(&fs::read(run_folder.join(CHECKSUMS))?)?;
    let is_plain = |name: &String| Path::new(name).file_name().is_some_and(|last| last == name.as_str());
    if files.keys().all(is_plain) { Ok(files) } else { Err(io::ErrorKind::InvalidData.into()) }
}

/// Whether a run is there as it was written.
pub(crate) fn is_whole(store: &Path, run: RunId) -> bool {
    let folder = run_folder(store, run);
    let is_same = |(name, sum): (&String, &u32)| checksum(&folder.join(name)).is_ok_and(|found| found == *sum);
    listed(&folder).is_ok_and(|files| files.iter().all(is_same))
}

fn checksums(folder: &Path) -> io::Result<BTreeMap<String, u32>> {
    let entry = |entry: fs::DirEntry| Ok((entry.file_name().display().to_string(), checksum(&entry.path())?));
    fs::read_dir(folder)?.map(|found| entry(found?)).collect()
}
