//! What a setup has to say: what was read, cut and assumed.

use rgpusim_sim::Time;
use rgpusim_units::words;
pub(crate) use rgpusim_units::words::{count, figure};

pub(crate) const HEADING_WIDTH: usize = 13;

/// In the order of printing. The name of each, in lower case, is its heading.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Topic {
    Cluster,
    Network,
    Calibration,
    Policy,
    Jobs,
    Apps,
    Load,
    /// What differs between replications.
    Varied,
    Assumed,
    /// The full origins of the constants. These are too long for every run's terminal.
    Source,
    Warning,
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
