//! `resolved.toml`: the experiment with its defaults and overrides, which runs again from where it is stored.

use std::fs;
use std::path::Path;

use rgpusim_files::{InputError, Node};
use sha2::{Digest, Sha256};
use toml::{Table, Value};

use crate::Experiment;
use crate::error::{Error, Result};
use crate::inputs::file_name;
use crate::sweep::{Choice, VARIANT};

impl Experiment {
    /// The file's text, with the paths of its inputs made relative to `folder`.
    pub(crate) fn resolved(&self, folder: &Path) -> Result<String> {
        let (paths, folder) = (self.inputs.paths(), fs::canonicalize(folder).map_err(Error::writing(folder))?);
        let relocate = |node: &Node| {
            // A link stays one, since a slurm.conf is read with the files beside it.
            let path = std::path::absolute(node.as_path().filter(|path| paths.contains(path))?).ok()?;
            let path = fs::canonicalize(path.parent()?).ok()?.join(path.file_name()?);
            Some(pathdiff::diff_paths(&path, &folder).unwrap_or(path).display().to_string())
        };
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

        let mut inputs = Vec::new();
        for path in &paths {
            let bytes = fs::read(path).map_err(|cause| InputError::new(path.display(), cause))?;
            let hash: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
            inputs.push(Value::Table(Table::from_iter([
                ("file".into(), file_name(path).into()),
                ("sha256".into(), hash.into()),
            ])));
        }
        let provenance =
            [("version".into(), env!("CARGO_PKG_VERSION").into()), ("inputs".into(), Value::Array(inputs))];
        document.insert("provenance".into(), Value::Table(Table::from_iter(provenance)));
        Ok(format!("{document}{variants}{}{swept}", if swept.is_empty() { "" } else { "\n[sweep]\n" }))
    }
}
