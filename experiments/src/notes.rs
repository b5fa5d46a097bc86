//! What a setup has to say: what was read, cut and assumed.

use rgpusim_sim::Time;
use rgpusim_units::words;
pub(crate) use rgpusim_units::words::{count, figure};

pub(crate) const HEADING_WIDTH: usize = 13;

/// In the order of printing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Topic {
    Cluster,
    Network,
    Calibration,
    Policy,
    Jobs,
    Apps,
    Load,
    Replications,
    Assumed,
    /// The full origins of the constants. These are too long for every run's terminal.
    Source,
    Warning,
}

impl Topic {
    pub(crate) fn heading(self) -> &'static str {
        match self {
            Self::Cluster => "cluster",
            Self::Network => "network",
            Self::Calibration => "calibration",
            Self::Policy => "policy",
            Self::Jobs => "jobs",
            Self::Apps => "apps",
            Self::Load => "load",
            Self::Replications => "varied",
            Self::Assumed => "assumed",
            Self::Source => "source",
            Self::Warning => "warning",
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Notes(pub(crate) Vec<(Topic, String)>);

impl Notes {
    pub(crate) fn add(&mut self, topic: Topic, text: impl Into<String>) {
        self.0.push((topic, text.into()));
    }

    pub(crate) fn ignored_columns(&mut self, file: &str, columns: &[String]) {
        if !columns.is_empty() {
            self.add(Topic::Warning, format!("{file}: these columns are not used: {}", columns.join(", ")));
        }
    }
}

pub(crate) fn percent(part: f64, whole: f64) -> String {
    words::percent(if whole > 0.0 { part / whole } else { 1.0 })
}

pub(crate) fn duration(time: Time) -> String {
    words::duration(time.seconds())
}

/// The first few items, and how many more there are.
pub(crate) fn some_of(items: Vec<String>, separator: &str) -> String {
    words::some_of(items, 10, separator)
}
