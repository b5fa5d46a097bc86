//! Finds the shards of one sweep, and makes its result from them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rgpusim_files::InputError;

use super::kept::{is_whole, run_folder};
use super::manifest::{MANIFEST, Manifest};
use super::output::UNFINISHED;
use super::shard::Shard;
use super::submission::SUBMITTED;
use crate::error::Result;
use crate::notes::{count, some_of};
use crate::resolved::VERSION;
use crate::{Earlier, ResultFolder};

/// Every shard of one sweep, each once and finished.
#[derive(Debug)]
pub struct Shards {
    manifest: Manifest,
    /// By index.
    folders: Vec<PathBuf>,
    /// Whether several executables, of one version, made them.
    pub has_other_program: bool,
}

/// The shards that agree on the experiment and on their number.
struct Family {
    manifest: Manifest,
    count: u32,
    members: Vec<(u32, PathBuf)>,
    programs: BTreeSet<Option<u32>>,
}

impl Shards {
    /// Each of `paths` is a shard, under any name, or a folder of shards.
    pub fn find(paths: &[PathBuf]) -> Result<Self> {
        let mut families = families(paths)?;
        // The largest is taken for the one that was meant.
        families.sort_by_key(|family| std::cmp::Reverse(family.members.len()));
        let Some((family, others)) = families.split_first() else {
            return Err(InputError::new("merge", "no shard was given").into());
        };
        let faults: Vec<_> = [foreign(family, others), misnumbered(family), unfinished(family)]
            .into_iter()
            .filter(|faults| !faults.is_empty())
            .map(|faults| some_of(faults, "\n  "))
            .collect();
        if !faults.is_empty() {
            let help =
                "give each shard once; `rgpusim run --shard I/N --resume` finishes one, as does submitting again";
            let cause = format!("the shards do not make a whole sweep\n  {}", faults.join("\n  "));
            return Err(InputError::new("cannot merge", cause).with_help(help).into());
        }
        let Family { mut manifest, members, programs, .. } = families.swap_remove(0);
        if manifest.version != VERSION {
            let cause = format!("rgpusim {} made the shards, and this is {VERSION}", manifest.version);
            return Err(InputError::new("cannot merge", cause).into());
        }
        manifest.shard = None;
        let folders = BTreeMap::from_iter(members).into_values().collect();
        Ok(Self { manifest, folders, has_other_program: programs.len() > 1 })
    }

    /// Stages the result in `destination`, and leaves the shards as they are.
    pub fn merge(&self, destination: &Path, replace: bool) -> Result<ResultFolder> {
        // A merge that was killed left its own manifest, which is no reason to refuse.
        let left = Manifest::read(&destination.join(UNFINISHED)).ok().flatten();
        let earlier = match left {
            _ if replace => Earlier::Replace,
            Some(left) if self.manifest.difference(&left).is_none() => Earlier::Resume,
            _ => Earlier::Refuse,
        };
        let folder = ResultFolder::open(destination, self.manifest.clone(), earlier)?
            .ok_or_else(|| InputError::new(destination.display(), "another rgpusim has just finished here"))?;
        let count = self.folders.len() as u32;
        folder.gather_from(|run| &self.folders[self.manifest.grid.shard_of(run, count).index as usize - 1])?;
        Ok(folder)
    }
}

fn families(paths: &[PathBuf]) -> Result<Vec<Family>> {
    let mut families: Vec<Family> = Vec::new();
    for path in paths {
        for folder in shard_folders(path)? {
            let Some(manifest @ Manifest { shard: Some(Shard { index, count }), program, .. }) =
                Manifest::read(&folder)?
            else {
                let cause = "these runs were made without `--shard`; `rgpusim run --resume` finishes them";
                return Err(InputError::new(folder.display(), cause).into());
            };
            let is_kin = |family: &Family| family.count == count && family.manifest.difference(&manifest).is_none();
            let place = families.iter().position(is_kin).unwrap_or(families.len());
            if place == families.len() {
                families.push(Family { manifest, count, members: Vec::new(), programs: BTreeSet::new() });
            }
            families[place].members.push((index, folder));
            families[place].programs.insert(program);
        }
    }
    Ok(families)
}

fn shard_folders(path: &Path) -> Result<Vec<PathBuf>> {
    let is_store = |folder: &Path| folder.join(MANIFEST).exists();
    if is_store(path) {
        return Ok(vec![path.to_owned()]);
    }
    let entries = fs::read_dir(path).map_err(|cause| InputError::new(path.display(), cause))?;
    let entries = entries.chain(fs::read_dir(path.join(SUBMITTED)).into_iter().flatten()).flatten();
    let mut folders: Vec<_> =
        entries.map(|entry| entry.path()).filter(|folder| is_store(folder) && !folder.ends_with(UNFINISHED)).collect();
    if folders.is_empty() {
        return Err(InputError::new(path.display(), "there is no shard here; `run --shard I/N` makes one").into());
    }
    folders.sort();
    Ok(folders)
}

fn foreign(family: &Family, others: &[Family]) -> Vec<String> {
    let named = others.iter().flat_map(|other| {
        let why = (other.manifest.difference(&family.manifest))
            .unwrap_or_else(|| format!("it is one of {}, not of {}", other.count, family.count));
        other.members.iter().map(move |(_, folder)| format!("{} is of another sweep: {why}", folder.display()))
    });
    named.collect()
}

fn misnumbered(family: &Family) -> Vec<String> {
    let mut places = vec![Vec::new(); family.count as usize];
    family.members.iter().for_each(|(index, folder)| places[*index as usize - 1].push(folder.display().to_string()));
    let fault = |(index, places): (u32, Vec<String>)| match places.len() {
        0 => Some(format!("shard {index}/{} is missing", family.count)),
        1 => None,
        _ => Some(format!("shard {index}/{} is repeated: {}", family.count, places.join(" and "))),
    };
    (1..).zip(places).filter_map(fault).collect()
}

fn unfinished(family: &Family) -> Vec<String> {
    let (grid, shards) = (&family.manifest.grid, family.count);
    let mut dealt = vec![Vec::new(); shards as usize];
    grid.runs(None).for_each(|run| dealt[grid.shard_of(run, shards).index as usize - 1].push(run));
    let fault = |(index, folder): &(u32, PathBuf)| {
        let runs = &dealt[*index as usize - 1];
        let lacking: Vec<_> = runs.iter().copied().filter(|&run| !is_whole(folder, run)).collect();
        let damaged = lacking.iter().find(|&&run| run_folder(folder, run).exists());
        let damaged = damaged.map_or(String::new(), |&run| format!(", and {} is damaged", grid.name(run)));
        let (folder, done, runs) = (folder.display(), runs.len() - lacking.len(), count(runs.len(), "run"));
        (!lacking.is_empty())
            .then(|| format!("shard {index}/{shards} is unfinished: {folder} has {done} of {runs}{damaged}"))
    };
    family.members.par_iter().filter_map(fault).collect()
}
