//! What a setup has to say: what was read, cut and assumed.

use rgpusim_sim::Time;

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

/// A number to three significant digits, with all those before the point.
pub(crate) fn figure(number: f64) -> String {
    let decimals = if number == 0.0 { 0.0 } else { 2.0 - number.abs().log10().floor() };
    let text = format!("{number:.*}", decimals.clamp(0.0, 12.0) as usize);
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').to_owned() } else { text }
}

pub(crate) fn percent(part: f64, whole: f64) -> String {
    format!("{} %", figure(if whole > 0.0 { 100.0 * part / whole } else { 100.0 }))
}

pub(crate) fn duration(time: Time) -> String {
    const UNITS: [(f64, &str, f64); 5] =
        [(172_800.0, "d", 86_400.0), (3600.0, "h", 3600.0), (120.0, "min", 60.0), (1.0, "s", 1.0), (1e-3, "ms", 1e-3)];
    let seconds = time.seconds();
    let (_, unit, size) = UNITS.into_iter().find(|&(from, ..)| seconds >= from).unwrap_or((0.0, "us", 1e-6));
    format!("{} {unit}", figure(seconds / size))
}

/// `1 job`, `2 jobs`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few items, and how many more there are.
pub(crate) fn some_of(mut items: Vec<String>, separator: &str) -> String {
    const MOST: usize = 10;
    if items.len() > MOST {
        let rest = format!("and {} more", items.len() - MOST);
        items.splice(MOST.., [rest]);
    }
    items.join(separator)
}
