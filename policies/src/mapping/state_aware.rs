//! `state-aware`: the GPU on which the kernel would end soonest, if moving its state is charged at [`PAYBACK`] times
//! what it takes. The charge grows with the transfers that the move would meet. A move outlasts the queue that
//! prompted it, so the charge also grows or shrinks with the load that the process would live with afterwards, but
//! never below the move's own time. The first kernel has nothing to move, and goes by that load alone.
//!
//! With no state this is a least-wait rule, and with much it is a balanced static one.

use rgpusim_sim::{GpuId, Kernel, Mapping, NodeId, Pool, PoolShortcuts, Random};

use super::by_node::ByNode;
use super::cheapest::{Cheapest, least};

/// How many times over a move must repay the seconds that it takes. Most of the wait that a kernel escapes only passes
/// to others, whereas its move is a loss to all. Chosen on Wu's W3, W4 and W8, where 6 and 20 are within about a point.
const PAYBACK: f64 = 10.0;

#[derive(Default)]
pub(crate) struct StateAware {
    /// The least of each node.
    backlogs: ByNode,
    /// Of each node's GPUs.
    speeds: Vec<f64>,
    cheapest: Cheapest,
}

impl Mapping for StateAware {
    fn map(&mut self, kernel: &Kernel<'_>, pool: &Pool<'_>, random: &mut Random) -> Option<GpuId> {
        let (cluster, current) = (pool.cluster(), kernel.current);
        if self.speeds.is_empty() {
            let speed = |gpu| cluster.model(cluster.model_of(gpu)).speed;
            self.speeds.extend(cluster.nodes().map(|node| cluster.gpus_in(node).next().map_or(1.0, speed)));
        }
        // On idle links, one remote node is as good as another.
        let (mean_time, overheads) =
            (kernel.mean_time.seconds(), [false, true].map(|is_remote| pool.overhead_if(kernel, is_remote)));
        let times =
            |node: NodeId| (mean_time / self.speeds[node.index()], overheads[usize::from(node != kernel.client)]);
        let backlogs = self.backlogs.update(pool, |node| least(cluster.gpus_in(node).map(|gpu| pool.gpu(gpu).backlog)));
        // Most nodes lose even with a free move.
        let (floors, sending) = (&mut self.cheapest.floors, pool.node(kernel.client).sending);
        floors.clear();
        floors.extend(pool.nodes().iter().zip(backlogs).zip(&self.speeds).map(move |((node, backlog), speed)| {
            backlog + (mean_time / speed + overheads[1] * (1.0 + f64::from(sending.max(node.receiving))))
        }));
        floors[kernel.client.index()] =
            backlogs[kernel.client.index()] + service(kernel, pool, kernel.client, times(kernel.client));
        // With nothing to move, the loads count for nothing.
        if !kernel.is_first && kernel.state.get() == 0 {
            let cost = |gpu, service: f64| pool.gpu(gpu).backlog + service;
            let service = |node| service(kernel, pool, node, times(node));
            let staying = cost(current, service(cluster.host(current)));
            let (least, best) = self.cheapest.search(pool, staying, |node, offers| {
                let service = service(node);
                cluster.gpus_in(node).for_each(|gpu| offers.offer(kernel, pool, gpu, cost(gpu, service)));
            });
            return if least < staying { random.choose(best) } else { Some(current) };
        }
        if kernel.is_first {
            floors.fill(f64::NEG_INFINITY);
        }
        let here = Host::of(kernel, pool, current, times(cluster.host(current)));
        let staying = here.cost(kernel, pool, current, &here);
        let (least, best) = self.cheapest.search(pool, staying, |node, offers| {
            let others = || cluster.gpus_in(node).filter(|&gpu| gpu != current);
            let Some(there) = others().next().map(|gpu| Host::of(kernel, pool, gpu, times(node))) else { return };
            others().for_each(|gpu| offers.offer(kernel, pool, gpu, there.cost(kernel, pool, gpu, &here)));
        });
        if least < staying { random.choose(best) } else { Some(current) }
    }
}

/// What the GPUs of one node have in common for a kernel.
struct Host {
    node: NodeId,
    speed: f64,
    service: f64,
    /// The seconds that the state would take to come, on idle links.
    move_time: f64,
    /// The part of its time that the process would spend on kernels and copies.
    own_load: f64,
    /// The mean load that other processes put on its GPUs.
    others_load: f64,
}

impl Host {
    fn of(kernel: &Kernel<'_>, pool: &Pool<'_>, gpu: GpuId, times @ (kernel_time, overhead): (f64, f64)) -> Self {
        let cluster = pool.cluster();
        let (node, speed) = (cluster.host(gpu), cluster.model(cluster.model_of(gpu)).speed);
        let mean_time = kernel.mean_time.seconds();
        let cycles_per_second = if mean_time > 0.0 { kernel.duty / mean_time } else { 0.0 };
        let loads = cluster.gpus_in(node).map(|gpu| others_load(kernel, pool, gpu));
        Self {
            node,
            speed,
            service: service(kernel, pool, node, times),
            move_time: pool.move_time(kernel, gpu),
            own_load: (kernel_time + overhead) * cycles_per_second,
            others_load: loads.sum::<f64>() / cluster.gpus_in(node).len() as f64 / speed,
        }
    }

    /// Of one of its GPUs, for a process that is now `here`: a load for the first kernel, and seconds after that.
    fn cost(&self, kernel: &Kernel<'_>, pool: &Pool<'_>, gpu: GpuId, here: &Self) -> f64 {
        if kernel.is_first {
            // A stale status misses the processes that have just started, but the scheduler's demand does not.
            let demand = pool.node(self.node).demand / pool.cluster().gpus_in(self.node).len() as f64;
            let at_least = if self.node == kernel.client { 0.0 } else { demand };
            return others_load(kernel, pool, gpu).max(at_least) / self.speed + self.own_load;
        }
        // Processes change GPUs within a node readily, so between nodes only the means last.
        let added_load = if self.node == here.node {
            (others_load(kernel, pool, gpu) - others_load(kernel, pool, kernel.current)) / self.speed
        } else {
            self.others_load + self.own_load - here.others_load - here.own_load
        };
        let weight = 1.0 + transfers_between(pool, here.node, self.node) + added_load;
        pool.gpu(gpu).backlog + self.service + self.move_time * (PAYBACK * weight).max(1.0)
    }
}

/// The seconds of the kernel, and of its calls and copies where they share the ports with the transfers under way.
fn service(kernel: &Kernel<'_>, pool: &Pool<'_>, node: NodeId, (kernel_time, overhead): (f64, f64)) -> f64 {
    kernel_time + overhead * (1.0 + transfers_between(pool, kernel.client, node))
}

fn others_load(kernel: &Kernel<'_>, pool: &Pool<'_>, gpu: GpuId) -> f64 {
    pool.gpu(gpu).load - if gpu == kernel.current { kernel.duty } else { 0.0 }
}

/// The transfers that a new one would meet at the busier of its two ports.
fn transfers_between(pool: &Pool<'_>, from: NodeId, to: NodeId) -> f64 {
    if from == to { 0.0 } else { f64::from(pool.node(from).sending.max(pool.node(to).receiving)) }
}
