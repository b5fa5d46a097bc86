//! The cost model at job fidelity: what a cycle takes on an allocation, and what jobs take from each other.

mod contention;
mod footprint;
mod model;

pub(crate) use contention::Contention;
pub(crate) use model::{CostModel, Profile};
