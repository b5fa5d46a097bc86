//! TOML files that are compiled into the program.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use crate::{InputError, Node, Result, Text, unknown};

/// The built-in files of one kind.
#[derive(Debug, Clone, Copy)]
pub struct Builtins {
    /// What one is called in messages.
    pub kind: &'static str,
    /// Each file's name and text.
    pub files: &'static [(&'static str, &'static str)],
}

/// Makes [`Builtins`] of the files `FOLDER/NAME.toml` in the calling crate.
#[macro_export]
macro_rules! builtins {
    ($kind:literal, $folder:literal, [$($name:literal),* $(,)?]) => {
        $crate::Builtins {
            kind: $kind,
            files: &[$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $folder, "/", $name, ".toml")))),*],
        }
    };
}

impl Builtins {
    /// The names.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.files.iter().map(|&(name, _)| name)
    }

    /// The file of that name, in any letter case.
    pub fn text(&self, name: &str) -> Option<Text> {
        let (name, text) = self.files.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
        Some(Text::new(format!("built-in {} {name}", self.kind), *text))
    }

    /// The same as a document. Each is parsed once.
    pub fn document(&self, name: &str) -> Option<Node> {
        static PARSED: Mutex<BTreeMap<[&str; 2], Node>> = Mutex::new(BTreeMap::new());
        let known = self.names().find(|known| known.eq_ignore_ascii_case(name))?;
        let parse = || self.text(known).and_then(|text| Node::parse(text).ok()).expect("a built-in file is TOML");
        Some(
            PARSED
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .entry([self.kind, known])
                .or_insert_with(parse)
                .clone(),
        )
    }

    /// The message for a name that is neither a built-in nor a file.
    pub fn not_found(&self, name: &str) -> String {
        if name.contains(['.', '/', '\\']) {
            format!("there is no file `{name}`")
        } else {
            format!("no such file, and {}", unknown(&format!("built-in {}", self.kind), name, self.names()))
        }
    }

    /// The built-in or the file that an argument names.
    pub fn open(&self, argument: &Path) -> Result<Node> {
        let name = argument.to_string_lossy();
        match self.document(&name) {
            Some(document) => Ok(document),
            None if argument.exists() => Node::read(argument),
            None => Err(InputError::new(&name, self.not_found(&name))),
        }
    }

    /// The built-in that a string names, if any.
    pub fn named_by(&self, reference: &Node) -> Option<Node> {
        self.document(reference.as_str()?)
    }
}
