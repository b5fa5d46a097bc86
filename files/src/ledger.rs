//! The list of the files that a command has written into a folder. It may replace or remove those, and no others.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use crate::InputError;
use crate::write::{staging, write_atomically};

/// One command's files in one folder.
#[derive(Debug)]
pub struct Ledger {
    folder: PathBuf,
    path: PathBuf,
    /// From the folder.
    files: BTreeSet<PathBuf>,
}

impl Ledger {
    /// It is empty if `command` has left no list there.
    pub fn read(folder: &Path, command: &str) -> Self {
        let path = folder.join(format!(".rgpusim-{command}"));
        let is_within = |file: &PathBuf| file.components().all(|part| matches!(part, Component::Normal(_)));
        let text = fs::read_to_string(&path).unwrap_or_default();
        let files = text.lines().filter(|line| !line.is_empty()).map(PathBuf::from).filter(is_within).collect();
        Self { folder: folder.to_owned(), path, files }
    }

    /// Whether the folder has a file of this name that the command did not write.
    pub fn is_foreign(&self, file: &Path) -> bool {
        !self.files.contains(file) && self.folder.join(file).symlink_metadata().is_ok()
    }

    /// Refuses to replace any of these real paths.
    pub fn check_inputs<'a>(&self, mut inputs: impl Iterator<Item = &'a Path>) -> Result<(), InputError> {
        let folder = self.folder.canonicalize().unwrap_or_default();
        let listed =
            inputs.find_map(|input| input.strip_prefix(&folder).ok().filter(|file| self.files.contains(*file)));
        let cause =
            |file: &Path| format!("its `{}` is an input of this experiment; choose another folder", file.display());
        listed.map_or(Ok(()), |file| Err(InputError::new(self.folder.display(), cause(file))))
    }

    /// Gives up the files, which stay.
    pub fn discard(self) -> io::Result<()> {
        remove_if_there(&self.path)
    }

    /// Writes these files in place of all the earlier ones. Nothing changes unless all could be written.
    pub fn write(self, files: &[(String, Vec<u8>)]) -> io::Result<()> {
        let staged = staging(&self.folder);
        fs::create_dir(&staged)?;
        let written = files.iter().map(|(name, bytes)| (staged.join(name), bytes)).try_for_each(|(path, bytes)| {
            path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, bytes))
        });
        written.and_then(|()| self.replace(&staged, None)).and(fs::remove_dir_all(&staged))
    }

    /// Moves what is below `staged` in place of all the earlier files. The `seal` says that they are whole, so it
    /// goes first and comes last.
    pub fn replace(mut self, staged: &Path, seal: Option<&str>) -> io::Result<()> {
        let (new, old) = (files_below(staged, Path::new(""))?, self.files.clone());
        self.claim(&new)?;
        let is_seal = |file: &&PathBuf| seal.is_some_and(|seal| *file == Path::new(seal));
        for file in old.iter().filter(is_seal).chain(old.difference(&new)) {
            self.remove(file)?;
        }
        self.move_in(staged, new.iter().filter(|file| !is_seal(file)).chain(new.iter().filter(is_seal)))?;
        self.files = new;
        self.save()
    }

    /// Adds the files that `write` puts into the folder that it is given, and keeps the earlier ones. Where there is no
    /// list, nothing tells a file of the same name from the command's own.
    pub fn amend<E: From<io::Error>>(mut self, write: impl FnOnce(&Path) -> Result<(), E>) -> Result<(), E> {
        let staged = staging(&self.folder);
        fs::create_dir(&staged)?;
        let added = write(&staged).and_then(|()| {
            let new = files_below(&staged, Path::new(""))?;
            if self.files.is_empty() {
                self.files.clone_from(&new);
            }
            self.claim(&new)?;
            Ok(self.move_in(&staged, new.iter())?)
        });
        added.and(fs::remove_dir_all(&staged).map_err(E::from))
    }

    /// Lists files before they are there, so that a command that is killed leaves none unlisted.
    fn claim(&mut self, new: &BTreeSet<PathBuf>) -> io::Result<()> {
        if let Some(file) = new.iter().find(|file| self.is_foreign(file) || self.folder.join(file).is_dir()) {
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, Self::refusal(file)));
        }
        new.iter()
            .filter_map(|file| file.parent())
            .try_for_each(|parent| fs::create_dir_all(self.folder.join(parent)))?;
        self.files.extend(new.iter().cloned());
        self.save()
    }

    /// Why a foreign file stops a command.
    pub fn refusal(file: &Path) -> String {
        format!(
            "it has a `{}` that is not part of a result in rgpusim's list; move that away, or choose another folder. \
             An earlier release's result, or a copy without the hidden list, must be removed whole",
            file.display()
        )
    }

    fn move_in<'a>(&self, staged: &Path, mut files: impl Iterator<Item = &'a PathBuf>) -> io::Result<()> {
        files.try_for_each(|file| {
            let place = self.folder.join(file);
            place.parent().map_or(Ok(()), fs::create_dir_all)?;
            // A folder of the result may be a link to scratch space.
            match fs::rename(staged.join(file), &place) {
                Err(cause) if cause.kind() == io::ErrorKind::CrossesDevices => {
                    fs::copy(staged.join(file), place).map(drop)
                }
                moved => moved,
            }
        })
    }

    /// With the folders that this leaves empty.
    fn remove(&self, file: &Path) -> io::Result<()> {
        remove_if_there(&self.folder.join(file))?;
        let mut parents = file.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty());
        let _ = parents.try_for_each(|parent| fs::remove_dir(self.folder.join(parent)));
        Ok(())
    }

    fn save(&self) -> io::Result<()> {
        let text: String = self.files.iter().map(|file| format!("{}\n", file.display())).collect();
        if text.is_empty() { remove_if_there(&self.path) } else { write_atomically(&self.path, text.as_bytes()) }
    }
}

fn remove_if_there(file: &Path) -> io::Result<()> {
    fs::remove_file(file).or_else(|cause| if cause.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(cause) })
}

fn files_below(root: &Path, folder: &Path) -> io::Result<BTreeSet<PathBuf>> {
    let mut files = BTreeSet::new();
    for entry in fs::read_dir(root.join(folder))? {
        let entry = entry?;
        let path = folder.join(entry.file_name());
        files.extend(if entry.file_type()?.is_dir() { files_below(root, &path)? } else { [path].into() });
    }
    Ok(files)
}
