//! What a job asks of its nodes' features, as Slurm's `--constraint` does.

use std::fmt::{self, Display};

/// A condition on the features of one node.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Constraint {
    /// It has this feature.
    Feature(String),
    /// It meets all of these.
    All(Vec<Constraint>),
    /// It meets one of these.
    Any(Vec<Constraint>),
}

impl Constraint {
    /// Whether a node with these features meets it.
    pub fn is_met_by(&self, features: &[String]) -> bool {
        match self {
            Self::Feature(name) => features.contains(name),
            Self::All(parts) => parts.iter().all(|part| part.is_met_by(features)),
            Self::Any(parts) => parts.iter().any(|part| part.is_met_by(features)),
        }
    }
}

impl Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (parts, operator) = match self {
            Self::Feature(name) => return f.write_str(name),
            Self::All(parts) => (parts, "&"),
            Self::Any(parts) => (parts, "|"),
        };
        let spell = |part: &Self| if let Self::Feature(name) = part { name.clone() } else { format!("({part})") };
        f.write_str(&parts.iter().map(spell).collect::<Vec<_>>().join(operator))
    }
}
