//! Links and calibrations from the logs of other people's benchmarks.
//!
//! A reader for each format says what a log measured, and `link` and `gpu` make a file of that. Whatever no log shows
//! is marked as assumed.

mod bandwidth_test;
mod copies;
mod gpu;
mod link;
mod log;
mod nvbandwidth;
mod osu;
mod perftest;
mod remoting;
mod series;

use rgpusim_sim::{Source, SourceKind};

pub use gpu::gpu;
pub use link::link;
pub use log::Log;

use crate::Provenance;

/// Two measurements of one thing differ by less than this factor.
const AGREEMENT: f64 = 1.2;

/// A file made from logs, and what its user should know.
#[derive(Debug)]
#[non_exhaustive]
pub struct Imported<File> {
    /// The link or calibration.
    pub file: File,
    /// What each log held, a line each.
    pub read: Vec<String>,
    /// Why a figure may not be the one that the user wants. The file keeps them.
    pub warnings: Vec<String>,
}

/// The larger over the smaller.
fn spread(a: f64, b: f64) -> f64 {
    (a / b).max(b / a)
}

fn imported(note: String) -> Source {
    Source::new(SourceKind::Imported, note)
}

fn assumed(note: String) -> Source {
    Source::new(SourceKind::Assumed, note)
}

/// However well the base knows a value, it is an assumption for other hardware.
fn borrowed(base: &Provenance, key: &str) -> Source {
    assumed(format!("not in the logs; taken from {}, where it is {}", base.name, base.source_of(key).kind))
}

fn provenance(name: &str, read: &[String], warnings: &[String], sources: Vec<(String, Source)>) -> Provenance {
    Provenance {
        name: name.to_owned(),
        source: imported(read.join(". ")),
        sources: sources.into_iter().collect(),
        warnings: warnings.to_vec(),
    }
}
