//! What `plan`, `predict`, `calibrate` and `validate` find, as words, tables and figures. This crate writes no file.

pub mod calibration;
pub mod plan;
pub mod predict;
pub mod recording;
pub mod validation;

/// The name and the content of each file of a folder.
pub type Files = Vec<(String, Vec<u8>)>;
