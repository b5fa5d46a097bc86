//! The time that idle nodes and GPUs spend powered down. Waking takes no time, so this never changes a schedule.

use std::ops::Range;
use std::sync::Arc;

use crate::{Cluster, Consumption, GpuId, NodeId, Scenario, Settings, Time};

#[derive(Debug, Clone, Copy)]
struct Device {
    holders: u32,
    held_since: Time,
    /// While it has no holder, it is off from this time on. Earlier time off has been booked.
    off_from: Time,
}

impl Device {
    fn add_holders(&mut self, change: i32, now: Time, off_after: Option<Time>) {
        if self.holders == 0 {
            (self.held_since, self.off_from) = (now, self.off_from.max(now));
        }
        self.holders = self.holders.saturating_add_signed(change);
        // A hold of no length, such as a pooled job's of the GPU that it has long left, wakes nothing.
        if self.holders == 0 && now > self.held_since {
            self.off_from = off_after.map_or(Time::MAX, |after| now + after);
        }
    }
}

pub(super) struct PowerDown {
    cluster: Arc<Cluster>,
    node_off_after: Option<Time>,
    gpu_off_after: Option<Time>,
    nodes: Vec<Device>,
    gpus: Vec<Device>,
    /// The whole run and the measuring window, each with what has been booked in it.
    accounts: [(Range<Time>, Consumption); 2],
}

impl PowerDown {
    /// `None` if nothing is ever powered down. Everything is on, and idle, at `start`.
    pub(super) fn new(scenario: &Scenario, start: Time) -> Option<Self> {
        let Scenario { cluster, settings, .. } = scenario;
        let Settings { node_off_after, gpu_off_after, .. } = *settings;
        let idle = |after: Option<Time>| Device {
            holders: 0,
            held_since: start,
            off_from: after.map_or(Time::MAX, |after| start + after),
        };
        node_off_after.or(gpu_off_after).map(|_| Self {
            cluster: Arc::clone(cluster),
            node_off_after,
            gpu_off_after,
            nodes: vec![idle(node_off_after); cluster.nodes().len()],
            gpus: vec![idle(gpu_off_after); cluster.gpus().len()],
            accounts: [start..Time::MAX, scenario.window()].map(|span| (span, Consumption::new(cluster))),
        })
    }

    pub(super) fn hold_node(&mut self, node: NodeId, change: i32, now: Time) {
        self.book_node(node, now);
        self.nodes[node.index()].add_holders(change, now, self.node_off_after);
    }

    /// A GPU in use keeps its host on, whoever drives it.
    pub(super) fn hold_gpu(&mut self, gpu: GpuId, change: i32, now: Time) {
        self.hold_node(self.cluster.host(gpu), change, now);
        self.book_gpu(gpu, now);
        self.gpus[gpu.index()].add_holders(change, now, self.gpu_off_after);
    }

    /// The time off in a run and in its window, which end at these times. Nothing is held any more.
    pub(super) fn finish(mut self, ends: [Time; 2]) -> [Consumption; 2] {
        [self.accounts[0].0.end, self.accounts[1].0.end] = ends;
        let last = ends[0].max(ends[1]);
        self.cluster.nodes().for_each(|node| self.book_node(node, last));
        self.cluster.gpus().for_each(|gpu| self.book_gpu(gpu, last));
        self.accounts.map(|(_, account)| account)
    }

    fn book_node(&mut self, node: NodeId, now: Time) {
        let Device { holders, off_from, .. } = self.nodes[node.index()];
        if holders > 0 || off_from >= now {
            return;
        }
        self.book(off_from..now, |account| &mut account.nodes_off);
        for gpu in self.cluster.gpus_in(node) {
            self.book_gpu(gpu, off_from);
            let (model, device) = (self.cluster.model_of(gpu).index(), &mut self.gpus[gpu.index()]);
            device.off_from = device.off_from.max(now);
            self.book(off_from..now, |account| &mut account.gpus[model].in_off_nodes);
        }
    }

    fn book_gpu(&mut self, gpu: GpuId, until: Time) {
        let (Device { holders, off_from, .. }, model) = (self.gpus[gpu.index()], self.cluster.model_of(gpu).index());
        if holders == 0 {
            self.book(off_from..until, |account| &mut account.gpus[model].off);
        }
    }

    fn book(&mut self, off: Range<Time>, entry: impl Fn(&mut Consumption) -> &mut f64) {
        for (span, account) in &mut self.accounts {
            *entry(account) += (off.end.min(span.end) - off.start.max(span.start)).seconds();
        }
    }
}
