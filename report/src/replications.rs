//! Says what the replications are: how many, what they redrew, and whether that gave intervals.

use crate::grouping::Study;
use crate::words::{distinct, printable};

/// Drawing these anew leaves the jobs those of one trace or list.
const OF_TRACES: [&str; 4] = ["window", "node sample", "apps", "filled requests"];

impl Study {
    /// Such as `3` or `2 to 3`; `None` if nothing was averaged.
    fn replications(&self) -> Option<String> {
        let counts = || self.groups().map(|group| group.runs.len());
        let (fewest, most) = (counts().min()?, counts().max()?);
        (most > 1).then(|| if fewest == most { most.to_string() } else { format!("{fewest} to {most}") })
    }

    /// What the runs say that they drew from the seed. Earlier releases do not say.
    fn varied(&self) -> Vec<&str> {
        distinct(self.runs().flat_map(|run| run.varied.split(';')).map(str::trim).filter(|what| !what.is_empty()))
    }

    /// Whether some replications differ in any result.
    pub(crate) fn has_intervals(&self) -> bool {
        self.groups().any(|group| group.runs.iter().any(|run| !run.has_results_of(&group.runs[0])))
    }

    /// A sentence or two for a table or a figure. `intervals` says how these are shown there.
    pub(crate) fn replications_in_words(&self, intervals: &str) -> String {
        let Some(count) = self.replications() else { return "One replication, so there are no intervals.".into() };
        let varied = self.varied();
        let redrawn =
            if varied.is_empty() { String::new() } else { printable(&format!(" (redrawn: {})", varied.join(", "))) };
        if !self.has_intervals() {
            return format!("No result varied between the {count} replications{redrawn}, so there are no intervals.");
        }
        let is_trace = !varied.contains(&"generated jobs") && varied.iter().any(|what| OF_TRACES.contains(what));
        let scope = if is_trace { " They hold for these jobs, not for future work." } else { "" };
        format!("Numbers are means of {count} replications{redrawn}. {intervals}{scope}")
    }
}
