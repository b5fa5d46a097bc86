//! Profilers' traces of one application: a reader for each format, the choice of a GPU and a window, a census,
//! and the sequence of calls that makes it an app.

mod api;
mod app;
mod capture;
mod census;
mod choose;
mod collective;
mod fault;
mod format;
mod kineto;
mod metered;
mod nsys;
mod numbers;
mod nvprof;
mod quirk;
mod recording;
mod sequence;
mod summary;
mod sums;
mod tape;
#[cfg(test)]
mod tests;
mod window;

use std::ops::RangeInclusive;
use std::path::Path;

use rgpusim_files::Result;
use rgpusim_sim::Time;

pub use app::{ImportedApp, Treatment};
use census::Census;
use recording::Recording;
pub use sequence::Stalls;

/// What one process did with one GPU, as a profiler saw it.
#[derive(Debug)]
pub struct Timeline {
    recording: Recording,
    /// What it holds, and what the trace cannot tell.
    census: Census,
}

/// The part of a trace to read. Steps and times that are given together narrow each other.
#[derive(Debug, Clone, Default)]
pub struct Choice {
    /// By default, the lowest-numbered GPU that did any work.
    pub device: Option<u32>,
    /// By default, the process that gave that GPU the most work.
    pub process: Option<u64>,
    /// The numbers of ranges named `ProfilerStep#N`.
    pub steps: Option<RangeInclusive<u64>>,
    /// The window's start, counted from the first call or GPU activity of the chosen device.
    pub from: Option<Time>,
    /// The window's end, counted likewise.
    pub to: Option<Time>,
}

impl Timeline {
    /// Reads Kineto's JSON, an SQLite export of Nsight Systems or nvprof's CSV, gzipped or not.
    pub fn read(path: &Path, choice: &Choice) -> Result<Self> {
        let read = || {
            let (format, capture) = format::read(path)?;
            let mut chosen = choose::choose(capture, choice)?;
            let window = window::cut(&mut chosen, choice)?;
            let census = Census::take(format, &mut chosen, window)?;
            Ok(Self { recording: chosen.recording, census })
        };
        read().map_err(|fault: fault::Fault| fault.in_file(path))
    }
}
