//! Calibrations and links: how they are measured, their file formats, the built-in ones, and where each value came from.
//!
//! A calibration holds what a GPU and a remoting layer cost, and a link holds the wire, so that one measurement of a
//! GPU combines with any network. A [`Validation`] sets the simulator beside applications that really ran.

mod calibration;
pub mod import;
mod link;
pub mod measure;
mod measurement;
mod of_model;
mod provenance;
pub mod spelling;
mod validate;

pub use calibration::{CALIBRATIONS, CalibrationFile};
pub use link::{LINKS, LinkFile, Wire};
pub use measurement::Measurement;
pub use provenance::Provenance;
pub use validate::{Comparison, Validation, ValidationError};
