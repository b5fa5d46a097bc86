//! For jobs that share GPUs: each node's roomiest and best ones. A node is looked at again only when someone asks.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use smallvec::SmallVec;

use super::Free;
use super::level_index::LevelIndex;
use crate::{Cluster, NodeId, NodeSet, Request};

/// Which of the GPUs with room a job would rather have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GpuOrder {
    /// By the load, and then the fewest jobs.
    LeastLoaded,
    /// By the free part of the memory, and then the most jobs.
    Fullest,
}

/// The lock lets a search update the index behind a shared reference, and leaves [`Free`] `Sync`.
#[derive(Debug)]
pub(super) struct GpuIndex(Mutex<Tables>);

/// Entry `i` of either list is about a node's first `2^i` GPUs. Both are empty if no job can share.
#[derive(Debug, Clone)]
struct Tables {
    /// The least [`Free::room`] of the roomiest.
    rooms: Vec<LevelIndex>,
    stale_rooms: NodeSet,
    /// The sum of the ranks of the best that a job may join.
    ranks: Vec<Arc<Vec<u64>>>,
    stale_ranks: NodeSet,
    order: GpuOrder,
}

impl Clone for GpuIndex {
    fn clone(&self) -> Self {
        Self(Mutex::new(self.tables().clone()))
    }
}

impl GpuIndex {
    pub(super) fn new(cluster: &Cluster, requests: &[Request], most_gpus: u32) -> Self {
        let sharers = || requests.iter().filter(|request| request.gpus() > 0 && request.can_share());
        let widest = sharers().map(|request| request.gpus_at(0).min(most_gpus)).max().unwrap_or(0);
        let entries = widest.checked_ilog2().map_or(0, |log| log as usize + 1);
        let rooms =
            sharers().flat_map(|request| request.models().iter().map(|model| request.memory_on(cluster, model) + 1));
        Self(Mutex::new(Tables {
            rooms: vec![LevelIndex::new(cluster.nodes().len(), rooms); entries],
            stale_rooms: cluster.all_nodes().clone(),
            ranks: vec![Arc::default(); entries.max(1)],
            stale_ranks: cluster.all_nodes().clone(),
            order: GpuOrder::LeastLoaded,
        }))
    }

    fn tables(&self) -> MutexGuard<'_, Tables> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn mark_changed(&mut self, node: NodeId) {
        let tables = self.0.get_mut().unwrap_or_else(PoisonError::into_inner);
        tables.stale_rooms.insert(node);
        tables.stale_ranks.insert(node);
    }

    /// Takes out nodes that lack `count` GPUs with so much room, and says whether that was all of them.
    pub(super) fn keep_roomy(
        &self,
        free: &Free,
        cluster: &Cluster,
        nodes: &mut NodeSet,
        count: u32,
        room: u64,
    ) -> bool {
        let Tables { rooms, stale_rooms, .. } = &mut *self.tables();
        let Some(last) = rooms.len().checked_sub(1) else { return false };
        stale_rooms.drain(|node| {
            let mut sorted: SmallVec<[u64; 16]> = cluster.gpus_in(node).map(|gpu| free.room(gpu)).collect();
            sorted.sort_unstable_by(|a, b| b.cmp(a));
            for (log, index) in rooms.iter_mut().enumerate() {
                index.set(node, sorted.get((1 << log) - 1).copied().unwrap_or(0));
            }
        });
        let log = last.min(count.ilog2() as usize);
        rooms[log].keep_at_least(nodes, room);
        count == 1 << log
    }

    /// For each node, a sum of ranks that no `count` of its GPUs with room undercut. `count` is at least 1.
    pub(super) fn rank_floors(&self, free: &Free, cluster: &Cluster, asked: GpuOrder, count: u32) -> Arc<Vec<u64>> {
        let Tables { ranks, stale_ranks, order, .. } = &mut *self.tables();
        if std::mem::replace(order, asked) != asked {
            stale_ranks.unite(cluster.all_nodes());
        }
        let mut sums: SmallVec<[&mut Vec<u64>; 4]> = ranks.iter_mut().map(Arc::make_mut).collect();
        sums.iter_mut().for_each(|sums| sums.resize(cluster.nodes().len(), 0));
        stale_ranks.drain(|node| {
            let open = cluster.gpus_in(node).filter(|&gpu| free.room(gpu) > 0);
            let mut sorted: SmallVec<[u64; 16]> = open.map(|gpu| free.rank(cluster, asked, gpu)).collect();
            sorted.sort_unstable();
            for (log, sums) in sums.iter_mut().enumerate() {
                sums[node.index()] = sorted.iter().take(1 << log).sum();
            }
        });
        drop(sums);
        Arc::clone(&ranks[(ranks.len() - 1).min(count.ilog2() as usize)])
    }
}
