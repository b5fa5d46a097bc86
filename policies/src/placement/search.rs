//! The choice of a job's nodes, which all placements have in common.

use rgpusim_sim::{Allocation, GpuId, NodeId, NodeSet, Request, View};

use crate::Options;

/// Whether each node must hold all the GPUs that it drives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Locality {
    All,
    Most,
}

/// One attempt to place one request.
pub(super) struct Search<'a> {
    pub(super) request: &'a Request,
    pub(super) view: &'a View<'a>,
    pub(super) options: &'a Options,
    /// The nodes with the CPUs and memory. There are enough of them.
    pub(super) clients: NodeSet,
    /// The empty allocation that results grow from, exclusive or shared.
    pub(super) blank: fn() -> Allocation,
}

impl<'a> Search<'a> {
    /// `None` if too few nodes have the CPUs and memory.
    pub(super) fn new(
        request: &'a Request,
        view: &'a View<'a>,
        options: &'a Options,
        blank: fn() -> Allocation,
    ) -> Option<Self> {
        let clients = view.clients(request);
        (clients.len() >= request.nodes() as usize).then_some(Self { request, view, options, clients, blank })
    }

    /// The job's nodes, chosen so that as many of its GPUs as possible are local. `with_gpus(k)` gives the nodes that
    /// have `k` usable GPUs, and `choose(candidates, count, k, chosen)` picks among those.
    ///
    /// The sets are nested, so taking the best-stocked nodes first is optimal.
    pub(super) fn nodes(
        &self,
        locality: Locality,
        with_gpus: impl Fn(u32) -> NodeSet,
        mut choose: impl FnMut(&NodeSet, usize, u32, &mut Vec<NodeId>),
    ) -> Option<Vec<NodeId>> {
        let (nodes, most) = (self.request.nodes() as usize, self.request.gpus_at(0));
        let with_one_more = self.request.gpus() as usize % nodes;
        let mut chosen = Vec::new();
        for gpus in (0..=most).rev() {
            let wanted = if gpus == most && with_one_more > 0 { with_one_more } else { nodes } - chosen.len();
            let mut candidates = if gpus == 0 { self.clients.clone() } else { with_gpus(gpus) };
            candidates.intersect(&self.clients);
            chosen.iter().for_each(|&node| candidates.remove(node));
            let count = wanted.min(candidates.len());
            if count < wanted && locality == Locality::All {
                return None;
            }
            if count > 0 {
                choose(&candidates, count, gpus, &mut chosen);
            }
            if chosen.len() >= nodes {
                break;
            }
        }
        Some(chosen)
    }

    /// Leaves the choice to `policy.select`.
    pub(super) fn select(&self, candidates: &NodeSet, count: usize, chosen: &mut Vec<NodeId>) {
        self.options.selection.select(self.request, self.view, candidates, count, chosen);
    }

    /// Picks the nodes of least cost, and leaves ties to `policy.select`.
    pub(super) fn select_cheapest(
        &self,
        candidates: &NodeSet,
        count: usize,
        chosen: &mut Vec<NodeId>,
        cost: impl Fn(NodeId) -> u64,
    ) {
        let mut costs: Vec<(u64, NodeId)> = candidates.iter().map(|node| (cost(node), node)).collect();
        let (cheaper, &mut (limit, _), _) = costs.select_nth_unstable(count - 1);
        cheaper.sort_unstable();
        let sure = cheaper.partition_point(|&(cost, _)| cost < limit);
        chosen.extend(cheaper[..sure].iter().map(|&(_, node)| node));
        let ties = costs.iter().filter(|&&(cost, _)| cost == limit).map(|&(_, node)| node);
        self.select(&NodeSet::of(self.view.cluster(), ties), count - sure, chosen);
    }

    /// The allocation in which each node drives `gpus(position, node, count)`.
    pub(super) fn allocate<I: IntoIterator<Item = GpuId>>(
        &self,
        nodes: &[NodeId],
        mut gpus: impl FnMut(usize, NodeId, usize) -> I,
    ) -> Allocation {
        let mut allocation = (self.blank)();
        for (position, &node) in nodes.iter().enumerate() {
            let count = self.request.gpus_at(position as u32) as usize;
            allocation.add_node(self.view.cluster(), node, gpus(position, node, count));
        }
        allocation
    }

    pub(super) fn idle_gpus(&self, node: NodeId) -> impl Iterator<Item = GpuId> {
        self.view.cluster().gpus_in(node).filter(|&gpu| self.view.jobs_on(gpu) == 0)
    }
}
