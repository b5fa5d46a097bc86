//! The dynamic mappings against their rules as the manual gives them, worked out for every GPU and each kernel.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rgpusim_policies::Registry;
use rgpusim_sim::*;

use crate::world::{World, runs, seconds};

type Rule = fn(&Kernel<'_>, &Pool<'_>, &mut Random) -> Option<GpuId>;

struct Slow(Rule);

impl Mapping for Slow {
    fn map(&mut self, kernel: &Kernel<'_>, pool: &Pool<'_>, random: &mut Random) -> Option<GpuId> {
        self.0(kernel, pool, random)
    }
}

fn recent(kernel: &Kernel<'_>, pool: &Pool<'_>, gpu: GpuId) -> f64 {
    pool.gpu(gpu).recent_kernel.unwrap_or(kernel.mean_time.seconds())
}

/// Of those that fit.
fn cheapest(kernel: &Kernel<'_>, pool: &Pool<'_>, cost: impl Fn(GpuId) -> f64) -> Vec<GpuId> {
    let fitting = || pool.cluster().gpus().filter(|&gpu| pool.fits(kernel, gpu));
    let least = fitting().map(&cost).fold(f64::INFINITY, f64::min);
    fitting().filter(|&gpu| cost(gpu) == least).collect()
}

fn greedy(kernel: &Kernel<'_>, pool: &Pool<'_>, random: &mut Random) -> Option<GpuId> {
    let (cluster, own, port) = (pool.cluster(), pool.node(kernel.client), pool.port_rate().bytes_per_second());
    let remote_hosts = cluster.gpus().map(|gpu| cluster.host(gpu)).filter(|&host| host != kernel.client);
    let returning: u32 = remote_hosts.map(|host| pool.node(host).calls_out.max(own.calls_in)).sum();
    let back = kernel.download.get() as f64 / port * (f64::from(returning) / cluster.gpus().len() as f64).max(1.0);
    let wait = |gpu| {
        let host = cluster.host(gpu);
        let there = kernel.upload.get() as f64 / port * f64::from(own.calls_out.max(pool.node(host).calls_in) + 1);
        let network = if host == kernel.client { 0.0 } else { there + back };
        f64::from(pool.gpu(gpu).queued) * recent(kernel, pool, gpu) + network
    };
    random.choose(&cheapest(kernel, pool, wait))
}

fn weighted(kernel: &Kernel<'_>, pool: &Pool<'_>, random: &mut Random) -> Option<GpuId> {
    let cluster = pool.cluster();
    let cpus_per_gpu =
        cluster.nodes().map(|node| cluster.cpus(node).count()).sum::<f64>() / cluster.gpus().len() as f64;
    let weight = |gpu| {
        let (data, time) =
            ((kernel.upload.get() + kernel.download.get()) as f64 / 1e3, recent(kernel, pool, gpu) * 1e3);
        let beta = (data / time).powi(2) * cluster.nodes().len() as f64 / (pool.port_rate().bytes_per_second() / 1e6);
        let alpha = if pool.gpu(gpu).queued > 0 { cpus_per_gpu / time } else { 1.0 };
        alpha * if cluster.host(gpu) == kernel.client { beta } else { 1.0 }
    };
    let mut draw = |among: Vec<GpuId>| {
        let mut rest = random.uniform() * among.iter().map(|&gpu| weight(gpu)).sum::<f64>();
        among.into_iter().find(|&gpu| {
            rest -= weight(gpu);
            rest < 0.0
        })
    };
    let fits = |&gpu: &GpuId| pool.fits(kernel, gpu);
    draw(cluster.gpus().collect()).filter(fits).or_else(|| draw(cluster.gpus().filter(fits).collect()))
}

fn state_aware(kernel: &Kernel<'_>, pool: &Pool<'_>, random: &mut Random) -> Option<GpuId> {
    let (cluster, current, mean) = (pool.cluster(), kernel.current, kernel.mean_time.seconds());
    let speed = |gpu| cluster.model(cluster.model_of(gpu)).speed;
    let met = |from, to| if from == to { 0.0 } else { f64::from(pool.node(from).sending.max(pool.node(to).receiving)) };
    let others = |gpu| pool.gpu(gpu).load - if gpu == current { kernel.duty } else { 0.0 };
    let own = |gpu| (mean / speed(gpu) + pool.overhead(kernel, gpu)) * (kernel.duty / mean);
    let beside = |gpu| cluster.gpus_in(cluster.host(gpu));
    let on_node = |gpu| beside(gpu).map(others).sum::<f64>() / beside(gpu).len() as f64 / speed(gpu);
    let cost = |gpu| {
        let (from, to) = (cluster.host(current), cluster.host(gpu));
        if kernel.is_first {
            let demand = if to == kernel.client { 0.0 } else { pool.node(to).demand / beside(gpu).len() as f64 };
            return others(gpu).max(demand) / speed(gpu) + own(gpu);
        }
        let added = match from == to {
            true => (others(gpu) - others(current)) / speed(gpu),
            false => on_node(gpu) + own(gpu) - on_node(current) - own(current),
        };
        let service = mean / speed(gpu) + pool.overhead(kernel, gpu) * (1.0 + met(kernel.client, to));
        pool.gpu(gpu).backlog + service + pool.move_time(kernel, gpu) * (10.0 * (1.0 + met(from, to) + added)).max(1.0)
    };
    let best = cheapest(kernel, pool, cost);
    if best.contains(&current) { Some(current) } else { random.choose(&best) }
}

/// Nodes with unequal GPUs or none, and jobs that come and go. Memory, state and a poor status come by turns.
fn busy_pool(seed: u64) -> World {
    let (mut random, mut world) = (ChaCha8Rng::seed_from_u64(seed), World::of(&[(6, 2)]).played(GpuQueue::Fifo));
    let nodes = if seed == 0 { 70 } else { random.random_range(2..9) };
    for _ in 0..nodes {
        world = world.node(6, random.random_range(0..4), "plain", if random.random() { 1.0 } else { 2.0 });
    }
    world.settings.seed = seed;
    world.settings.status.refresh = seconds(if seed % 5 == 3 { 0.3 } else { 0.0 });
    world.settings.status.busy_seen_idle = if seed % 5 == 4 { 0.2 } else { 0.0 };
    let (state, memory) = (["0 MB", "5 MB", "100 MB"][seed as usize % 3], ["1 GiB", "5 GiB"][seed as usize % 2]);
    for kernel in ["30 ms", "200 ms"] {
        let copies = format!("h2d = '40 MB'; d2h = '20 MB'; state = '{state}'; gpu_memory = '{memory}'");
        world = world.app(&format!("host = '50 ms'; kernel = '{kernel}'; kernel_cv = 1; host_cv = 1; {copies}"));
        for _ in 0..2 * nodes {
            world = world.job(random.random_range(0.0..2.0), random.random_range(0.5..3.0), (1, 1, 1));
        }
    }
    world
}

fn assert_follows(mapping: &'static str, rule: Rule) {
    let registry = Registry::builtin().with_mapping("slow", move |_| Slow(rule));
    for seed in 0..30 {
        let [fast, slow] = [mapping, "slow"]
            .map(|mapping| World { mapping, ..busy_pool(seed) }.try_run(&registry, "fifo", "pool").unwrap());
        assert!(runs(&slow).iter().any(|run| run.tally.moves > 0), "nothing moves with seed {seed}");
        assert!(fast == slow, "they differ with seed {seed}");
    }
}

#[test]
fn adaptive_greedy_follows_its_rule() {
    assert_follows("adaptive-greedy", greedy);
}

#[test]
fn adaptive_random_follows_its_rule() {
    assert_follows("adaptive-random", weighted);
}

#[test]
fn state_aware_follows_its_rule() {
    assert_follows("state-aware", state_aware);
}
