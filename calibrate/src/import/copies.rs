//! What a benchmark of a GPU's copies measured, whichever one it was.

use rgpusim_sim::Bytes;

use super::log::Line;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Direction {
    ToDevice,
    ToHost,
}

/// The rate of copies of one size.
#[derive(Clone, Copy)]
pub(super) struct Transfer<'a> {
    pub(super) direction: Direction,
    pub(super) pinned: bool,
    pub(super) size: Bytes,
    pub(super) bytes_per_second: f64,
    pub(super) line: Line<'a>,
}

#[derive(Default)]
pub(super) struct Reading<'a> {
    pub(super) benchmark: &'static str,
    pub(super) transfers: Vec<Transfer<'a>>,
    /// Each GPU's name, and the line that gives it.
    pub(super) devices: Vec<(String, Line<'a>)>,
    pub(super) rows_within_device: usize,
    pub(super) coarse_rows: usize,
    pub(super) warnings: Vec<String>,
}
