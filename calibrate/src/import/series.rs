//! What a network benchmark measured, whichever one it was.

use rgpusim_files::Result;
use rgpusim_sim::Bytes;

use super::log::Line;

/// What the figures of a test are.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Quantity {
    /// Bytes a second, in one direction.
    Rate,
    /// Seconds for a message to arrive: half a ping-pong.
    OneWay,
    /// Seconds for a small request to go out and the message to come back.
    RoundTrip,
}

/// A benchmark program.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Test {
    pub(super) name: &'static str,
    pub(super) quantity: Quantity,
}

/// The test that a title names, or why that test is of no use.
pub(super) type Title = std::result::Result<Test, &'static str>;

#[derive(Clone, Copy)]
pub(super) struct Sample<'a> {
    pub(super) size: Bytes,
    pub(super) figure: f64,
    pub(super) line: Line<'a>,
}

/// All that one log says of a network.
#[derive(Default)]
pub(super) struct Reading<'a> {
    /// The rows of each test. A size repeats if the test did, or if both ends printed it.
    pub(super) series: Vec<(Test, Vec<Sample<'a>>)>,
    /// The title of each test that says nothing of one direction of a link, and why.
    pub(super) unusable: Vec<(Line<'a>, &'static str)>,
    pub(super) warnings: Vec<&'static str>,
}

pub(super) const BIDIRECTIONAL: &str =
    "a bidirectional test adds up both directions, and a link's bandwidth is that of one; run the one-way test";
pub(super) const GPU_MEMORY: &str =
    "the buffers were in GPU memory, so the figures include the way to the GPU; the bare network may be faster";

impl<'a> Reading<'a> {
    pub(super) fn add(&mut self, test: Test, sample: Sample<'a>) {
        match self.series.iter_mut().find(|(own, _)| *own == test) {
            Some((_, samples)) => samples.push(sample),
            None => self.series.push((test, vec![sample])),
        }
    }

    pub(super) fn warn(&mut self, warning: &'static str) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.series.is_empty() && self.unusable.is_empty()
    }
}

/// Refuses a test whose title has no row after it.
pub(super) fn require_rows(title_without_rows: Option<Line<'_>>) -> Result<()> {
    title_without_rows
        .map_or(Ok(()), |title| Err(title.error("this test has no results; it failed, or the log is cut short")))
}
