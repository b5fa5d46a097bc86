//! The score of a node selection that also chooses the GPUs.

use crate::{GpuId, NodeId, Request, View};

/// What a job would take of one node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Claim {
    /// Whether it takes its CPUs and memory there, and does not only borrow GPUs.
    pub is_client: bool,
    /// So many GPUs, or all that are open to it if those are fewer.
    pub gpus: u32,
    /// Whether the placement shares GPUs. Those that [have room](View::has_room) are then open, and else the idle ones.
    pub is_shared: bool,
}

impl Claim {
    /// A claim with these fields.
    pub fn new(is_client: bool, gpus: u32, is_shared: bool) -> Self {
        Self { is_client, gpus, is_shared }
    }
}

/// Ranks nodes, and the GPUs in them.
pub trait Scoring {
    /// The cost of the claim on each of `nodes`. The least wins, and of equals the first.
    fn costs(&self, request: &Request, view: &View<'_>, claim: Claim, nodes: &[NodeId]) -> Vec<i64>;

    /// The open GPUs that the claim takes on a node.
    fn gpus(&self, request: &Request, view: &View<'_>, claim: Claim, node: NodeId) -> Vec<GpuId>;
}
