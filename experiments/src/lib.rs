//! From an experiment file to result tables.
//!
//! An [`Experiment`] is a file, its overrides and its sweep. Each *point* of the sweep is one configuration, and each
//! replication of a point is one *run*. A run's *setup* (hardware and jobs) never depends on its policy, so policies
//! are compared on the same work. The same file gives the same bytes on any number of threads.
//!
//! Each finished run goes into a [`Store`], whose [`Manifest`] says what it belongs to. A [`ResultFolder`] is gathered
//! from one store, or from those of all [`Shards`].
//!
//! A [`Validation`] sets the simulator beside applications that really ran, and a [`Prediction`] is of one app alone.
//!
//! This crate writes tables and draws nothing.

mod app_cautions;
mod baseline;
mod briefing;
mod capacity;
mod config;
mod digest;
mod energy;
mod error;
mod experiment;
mod inputs;
mod lock;
mod manifest;
mod memo;
mod merge;
mod metrics;
mod notes;
mod outcome;
mod output;
mod perfetto;
mod plan;
mod precision;
mod predict;
mod resolved;
mod run;
mod schema;
mod setup;
mod shard;
mod store;
mod submission;
mod sweep;
mod tables;
mod validate;

pub use app_cautions::slower_pcie;
pub use briefing::Briefing;
pub use error::Error;
pub use experiment::{Experiment, STUDIES};
pub use manifest::Manifest;
pub use merge::Shards;
pub use output::ResultFolder;
pub use plan::{Bound, Curve, JobKind, Judge, Plan, Sample, Trial};
pub use precision::Precision;
pub use predict::{Need, Prediction, calibration_of};
pub use schema::schema;
pub use shard::Shard;
pub use store::{Earlier, Store};
pub use submission::Submission;
pub use validate::{Comparison, Validation};
