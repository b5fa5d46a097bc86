//! Keeps a second process out of a folder. The system lifts the lock when its process dies.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rgpusim_files::InputError;

use crate::error::{Error, Result};

const LOCK: &str = "lock";

/// When it is dropped, the folder goes if it is empty, and so do the empty ones that were made for it.
#[derive(Debug)]
pub(crate) struct Lock {
    pub(crate) folder: PathBuf,
    /// How many folders to remove, from this one up.
    made: usize,
    file: Option<File>,
}

impl Lock {
    pub(crate) fn take(folder: &Path) -> Result<Self> {
        let parent = folder.parent().unwrap_or(folder);
        if parent.exists() && !parent.is_dir() {
            return Err(InputError::new(parent.display(), "this is a file, and `--out` needs a folder").into());
        }
        let made = 1 + parent.ancestors().take_while(|above| !above.exists()).count();
        let path = folder.join(LOCK);
        let file = fs::create_dir_all(folder).and_then(|()| File::create(&path)).map_err(Error::writing(parent))?;
        // Some cluster file systems have no locks, which must not stop a run.
        let is_held = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        // Its last holder may have removed the file since we opened it.
        let is_current = file.metadata().and_then(|ours| Ok(ours.ino() == path.metadata()?.ino())).unwrap_or(false);
        if is_held || !is_current {
            let cause = "another rgpusim is at work here; wait for it, or choose another folder";
            return Err(InputError::new(folder.display(), cause).into());
        }
        Ok(Self { folder: folder.to_owned(), made, file: Some(file) })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.folder.join(LOCK));
        // NFS keeps a removed file in its folder while it is open.
        self.file = None;
        let _ = self.folder.ancestors().take(self.made).try_for_each(fs::remove_dir);
    }
}
