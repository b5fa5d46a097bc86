//! A discrete-event simulator of GPU clusters, in which jobs use the GPUs of their own nodes or remote ones.
//!
//! This library is for adding policies. Implement a trait of [`policy`], give it a name in a [`Registry`], and hand
//! that to [`command_line`]: the result is the whole `rgpusim` command, in whose experiments the name now works.
//!
//! What this crate exports is the stable interface. The workspace's other crates are internal.

mod commands;

pub use commands::command_line;
pub use rgpusim_policies::Registry;

/// The traits that policies implement, and what they can see.
pub mod policy {
    pub use rgpusim_policies::{Options, Sharing};
    pub use rgpusim_sim::{
        Allocation, Bytes, Claim, Cluster, Cpus, Decision, Fault, Free, GpuId, GpuModel, GpuStatus, Grant, Job, JobId,
        Kernel, Mapping, ModelId, ModelSet, NodeId, NodeSelection, NodeSet, NodeStatus, Owner, Partition, Placement,
        Pool, Queue, Random, Rate, Request, RequestId, Round, Running, Scoring, Time, View,
    };
}

#[cfg(doctest)]
#[doc = include_str!("../docs/policies.md")]
struct PolicyManual;
