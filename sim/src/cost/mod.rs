//! The cost model: what a cycle takes on an allocation and, at mean rates, what jobs take from each other.

mod contention;
mod footprint;
mod model;
mod profile;
mod profiling;
mod tenants;

pub(crate) use contention::Contention;
pub(crate) use footprint::{Footprint, Resource};
pub(crate) use model::CostModel;
pub(crate) use profile::{Profile, Profiles};
pub(crate) use profiling::Profiler;

/// The links that a transfer crosses.
pub(crate) type Path = arrayvec::ArrayVec<Resource, LONGEST_PATH>;

/// Two PCIe links, two ports and two uplinks.
pub(crate) const LONGEST_PATH: usize = 6;
