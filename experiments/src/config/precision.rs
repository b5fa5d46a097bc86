//! `[precision]`: more replications, until the intervals are narrow enough.

use std::ops::ControlFlow;

use rgpusim_files::{Count, Positive};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::notes::{HEADING_WIDTH, figure};

/// Two replications agree by chance too often to stop on.
pub(crate) const LEAST: u32 = 3;

/// Adds replications, from `replications` on, until every judged 95 % interval is narrow enough.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Precision {
    /// The widest half-width to accept. 0.02 is two points either way of a ratio to the baseline.
    pub(crate) within: Positive,
    /// The most replications to run, however wide the intervals are. The default is 100.
    max_replications: Option<Count<LEAST, 10_000>>,
}

impl Precision {
    pub(crate) fn most(self) -> u32 {
        self.max_replications.map_or(100, Count::get)
    }

    /// Given the `widest` half-width after so many replications: how many to have next, or the note that ends it.
    pub fn next(self, replications: u32, widest: Option<f64>) -> ControlFlow<String, u32> {
        let (within, end) =
            (self.within.get(), |heading, text| ControlFlow::Break(format!("{heading:HEADING_WIDTH$}{text}\n")));
        let Some(widest) = widest else {
            let why = "nothing varies between them, or every ratio is missing or withheld";
            return end(
                "warning:",
                format!("stopped at {replications} replications with no interval to narrow: {why}"),
            );
        };
        let reached = if widest.is_finite() { format!("within {}", figure(widest)) } else { "unbounded".into() };
        let reached = format!("after {replications} replications the widest interval is {reached}");
        if widest <= within {
            end("precision:", format!("{reached}, which meets `precision.within` = {within}"))
        } else if replications >= self.most() {
            end("warning:", format!("`precision.max_replications` came first: {reached}, not within {within}"))
        } else {
            // A width falls as the root of the count. An early guess is rough, and each look reads every run.
            let guess = (f64::from(replications) * (widest / within).powi(2)).ceil() as u32;
            let next = guess.clamp(replications + replications.div_ceil(8), 2 * replications);
            ControlFlow::Continue(next.min(self.most()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stops_soon_after_the_count_that_the_root_law_needs() {
        let precision: Precision = toml::from_str("within = 0.02\nmax_replications = 10000").unwrap();
        for needed in [3, 4, 10, 77, 1000, 9999] {
            let widest = |count: u32| Some(0.02 * ((f64::from(needed) - 0.5) / f64::from(count)).sqrt());
            let mut count = LEAST;
            while let ControlFlow::Continue(next) = precision.next(count, widest(count)) {
                count = next;
            }
            assert!((needed..=needed + needed / 8).contains(&count), "{count} for {needed}");
        }
        assert_eq!(precision.next(6000, Some(f64::INFINITY)), ControlFlow::Continue(10_000));
    }
}
