//! The random lengths of a job's cycles.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, Gamma};

use crate::app::Variation;

/// Each job has its own stream, so its cycles are the same under every policy, and for each of its processes.
#[derive(Debug, Clone)]
pub(super) struct Draws {
    rng: ChaCha8Rng,
    host: Option<Gamma<f64>>,
    kernel: Option<Gamma<f64>>,
}

impl Draws {
    /// `None` if the app's cycles are constant.
    pub(super) fn new(variation: &Variation, seed: u64, job: usize) -> Option<Box<Self>> {
        // Mean 1. A spread too small for the shape to be finite is none.
        let gamma = |cv: f64| (cv > 1e-9).then(|| Gamma::new((cv * cv).recip(), cv * cv).ok()).flatten();
        let (host, kernel) = (gamma(variation.host_cv), gamma(variation.kernel_cv));
        host.or(kernel).map(|_| Box::new(Self { rng: stream(seed, FIRST_JOB_STREAM + job as u64), host, kernel }))
    }

    /// The next cycle's host time and kernel time, against their means.
    pub(super) fn next(&mut self) -> (f64, f64) {
        [self.host, self.kernel].map(|gamma| gamma.map_or(1.0, |gamma| gamma.sample(&mut self.rng))).into()
    }
}

/// The numbers are part of what a seed means, so they never change.
pub(super) const MAPPING_STREAM: u64 = 0;
pub(super) const STATUS_STREAM: u64 = 1;
const FIRST_JOB_STREAM: u64 = 1 << 32;

pub(super) fn stream(seed: u64, number: u64) -> ChaCha8Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(number);
    rng
}
