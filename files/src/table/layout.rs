//! The columns that a format expects, and how a header's names are matched to them.

/// The columns of one file format.
#[derive(Debug)]
pub struct Layout {
    /// Columns without which the file is refused.
    pub required: &'static [&'static str],
    /// Columns that may be left out.
    pub optional: &'static [&'static str],
}

/// A layout whose names may be a user's.
#[derive(Clone)]
pub(super) struct Names {
    pub(super) required: Vec<String>,
    pub(super) optional: Vec<String>,
}

impl Names {
    pub(super) fn new(required: &[&str], optional: &[&str]) -> Self {
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        Self { required: owned(required), optional: owned(optional) }
    }

    pub(super) fn of(layouts: &[&Layout]) -> Vec<Self> {
        layouts.iter().map(|layout| Self::new(layout.required, layout.optional)).collect()
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.required.iter().chain(&self.optional).map(String::as_str)
    }

    pub(super) fn score(&self, header: &[String]) -> usize {
        self.names().filter(|name| position(header, name).is_some()).count()
    }
}

/// Makes `Wall Time`, `wall_time` and `walltime` one name.
pub(super) fn fold(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub(super) fn position(header: &[String], name: &str) -> Option<usize> {
    let name = fold(name);
    header.iter().position(|cell| fold(cell) == name)
}
