//! The built-in queues, placements, node selections and kernel mappings, and the registry that names them.
//!
//! A policy here uses only what a user's crate can use: the traits and the view of `rgpusim-sim`. It never learns a
//! job's run time, and knows nothing of files. A new policy is one file and one line in [`Registry::builtin`].

mod mapping;
mod placement;
mod queue;
mod registry;
mod selection;

pub use queue::{Backfill, Priority};
pub use registry::{Options, PolicyChoice, Registry, Sharing, UnknownPolicy, policy_names};
