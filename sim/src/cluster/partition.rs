//! Partitions: the parts of a cluster to which jobs are submitted.

use crate::{NodeId, Time};

/// A named set of nodes, with its limits. Partitions may overlap.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Partition {
    /// The name by which jobs ask for it.
    pub name: String,
    /// Its nodes.
    pub nodes: Vec<NodeId>,
    /// Whether it takes the jobs that name none.
    pub is_default: bool,
    /// The longest walltime that it admits.
    pub max_time: Option<Time>,
    /// Jobs of a higher tier go first, whatever their priority.
    pub tier: u16,
    /// Its part of a job's priority, against the greatest of the cluster's.
    pub job_factor: u16,
}

impl Partition {
    /// A partition with no limit, and Slurm's default tier and factor.
    pub fn new(name: &str, nodes: Vec<NodeId>) -> Self {
        Self { name: name.to_owned(), nodes, is_default: false, max_time: None, tier: 1, job_factor: 1 }
    }
}
