//! `resolved.toml`: the experiment with its defaults and overrides, which runs again from where it is stored.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use rgpusim_files::Node;
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use crate::Experiment;
use crate::error::{Error, Result};
use crate::inputs::file_name;

use crate::sweep::{Choice, VARIANT};

pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The file's text before its folder is known.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Resolved {
    template: String,
    /// What stands for each input in the template, and its absolute path.
    pub(crate) paths: BTreeMap<String, String>,
}

impl Resolved {
    /// The text, with the paths of the inputs relative to `folder`.
    pub(crate) fn text(&self, folder: &Path) -> Result<String> {
        let folder = fs::canonicalize(folder).map_err(Error::writing(folder))?;
        Ok(self.paths.iter().fold(self.template.clone(), |text, (mark, path)| {
            let path = pathdiff::diff_paths(path, &folder).map_or(path.clone(), |path| path.display().to_string());
            text.replace(&Value::from(mark.as_str()).to_string(), &Value::from(path).to_string())
        }))
    }
}

/// A link stays one, since a slurm.conf is read with the files beside it.
fn absolute(path: &Path) -> Option<String> {
    let path = std::path::absolute(path).ok()?;
    Some(fs::canonicalize(path.parent()?).ok()?.join(path.file_name()?).display().to_string())
}

impl Experiment {
    /// `hashes` has every input file.
    pub(crate) fn resolved(&self, hashes: &BTreeMap<PathBuf, String>) -> Resolved {
        let marks: BTreeMap<_, _> = (hashes.iter().enumerate())
            .filter_map(|(number, (path, hash))| Some((path, (format!("input {number} {hash}"), absolute(path)?))))
            .collect();
        let relocate = |node: &Node| Some(marks.get(&node.as_path()?)?.0.clone());
        let overrides = |choice: &Choice| {
            choice
                .overrides
                .iter()
                .map(|(key, value)| (key.clone(), value.to_value_with(&relocate)))
                .collect::<Vec<_>>()
        };
        let entries = self.base.entries().unwrap_or_default().iter();
        let mut document: Table = entries.map(|(key, node)| (key.clone(), node.to_value_with(&relocate))).collect();

        // Written inline, where a table is one value that replaces the file's.
        let inline = |(key, value): (String, Value)| format!("{} = {value}\n", Value::from(key));
        let (mut variants, mut swept) = (String::new(), String::new());
        for axis in &self.sweep.axes {
            if axis.name == VARIANT {
                for choice in &axis.choices {
                    variants += &format!("\n[[variants]]\nname = {}\n", Value::from(choice.label.as_str()));
                    variants.extend(overrides(choice).into_iter().map(inline));
                }
            } else {
                swept += &inline((
                    axis.name.clone(),
                    Value::Array(axis.choices.iter().flat_map(overrides).map(|(_, value)| value).collect()),
                ));
            }
        }

        // By name, since the paths depend on the folder that the command was given in.
        let inputs: BTreeSet<_> = hashes.iter().map(|(path, hash)| (file_name(path), hash.clone())).collect();
        let input = |(file, hash): (String, String)| {
            Value::Table(Table::from_iter([("file".into(), file.into()), ("sha256".into(), hash.into())]))
        };
        let inputs = inputs.into_iter().map(input).collect();
        let provenance = [("version".into(), VERSION.into()), ("inputs".into(), Value::Array(inputs))];
        document.insert("provenance".into(), Value::Table(Table::from_iter(provenance)));
        let template = format!("{document}{variants}{}{swept}", if swept.is_empty() { "" } else { "\n[sweep]\n" });
        Resolved { template, paths: marks.into_values().collect() }
    }
}
