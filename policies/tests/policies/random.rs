//! Seeded random clusters and jobs, as uneven as the model allows.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rgpusim_policies::Sharing;
use rgpusim_sim::*;

use crate::world::{World, app, gib, seconds};

pub(crate) fn cases(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

pub(crate) fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

pub(crate) fn uneven_world(seed: u64) -> World {
    let mut rng = rng(seed);
    let mut world = World::of(&[]);
    let models = [world.spec.model("small", gib(8), 1.0).unwrap(), world.spec.model("large", gib(16), 1.5).unwrap()];
    for _ in 0..rng.random_range(1..9) {
        let gpus = [0, 0, 1, 2, 3, 4, 8][rng.random_range(0..7)];
        let cpus = Cpus::from_milli([0, 2000, 4000, 8000, 12_500][rng.random_range(0..5)]);
        let model = models[usize::from(rng.random_bool(0.7))];
        world.spec.add_node("n", cpus, gib(rng.random_range(8..40)), (gpus > 0).then_some((gpus, model))).unwrap();
    }
    if rng.random() {
        world.network.topology = Topology::FatTree { nodes_per_switch: rng.random_range(1..4), oversubscription: 2.0 };
    }
    world.network.latency = Time::from_nanos(2000);
    world.select = ["first-fit", "best-fit"][rng.random_range(0..2)];
    world.sharing = [Sharing::Spread, Sharing::Pack][rng.random_range(0..2)];
    world.settings.max_jobs_per_gpu = [2, 3, u32::MAX][rng.random_range(0..3)];
    world.apps = vec![
        app("host = '10 ms'; kernel = '90 ms'; gpu_memory = '3 GiB'"),
        app("host = '5 ms'; h2d = '200 MB'; kernel = '10 ms'; d2h = '50 MB'; sync_calls = 500; gpu_memory = '5 GiB'"),
        app("kernel = '50 ms'; exchange = '200 MB'; gpu_memory = '10 GiB'"),
        app("kernel = '50 ms'; h2d = '20 MB'"),
    ];
    for id in 0..rng.random_range(1..60) {
        let shape = Shape {
            nodes: [1, 1, 1, 2, 3][rng.random_range(0..5)],
            cpus: Cpus::from_milli(rng.random_range(0..9) * 500),
            memory: gib(rng.random_range(0..12)),
            gpus: [0, 1, 1, 1, 2, 3, 4, 7][rng.random_range(0..8)],
        };
        let (submit, runtime) = (f64::from(rng.random_range(0..30) * 10), f64::from(rng.random_range(0..20) * 10));
        let mut job = JobSpec::new(&id.to_string(), seconds(submit), seconds(runtime), shape);
        job.walltime = job.runtime.scaled([0.5, 1.0, 1.0, 3.0][rng.random_range(0..4)]);
        job.app = Some(rng.random_range(0..world.apps.len()));
        if rng.random_bool(0.2) {
            let part = rng.random_range(1..10) * 100;
            (job.gpu_memory, job.gpu_time_limit) = (Some(GpuMemory::Thousandths(part)), Some(part));
        }
        job.gpu_models = rng.random_bool(0.15).then(|| ["SMALL".to_owned()].into());
        world.jobs.push(job);
    }
    if rng.random() {
        world.select = ["fragmentation-aware", "least-slack"][rng.random_range(0..2)];
    }
    world
}
