//! Application profiles, and giving one to each GPU job that names none.

use rand::RngExt;
use rgpusim_files::{Builtins, Node, Result, builtins};
use rgpusim_sim::{App, Cycle, JobSpec, Source, SourceKind};

use crate::random::{Purpose, Seed};

const FORMAT: i64 = 1;
const MAX_CV: f64 = 10.0;

/// The apps that come with rgpusim.
pub const APPS: Builtins = builtins!("app", "apps", ["compute-bound", "copy-bound", "call-bound", "training"]);

/// The assumed weights for jobs with one GPU.
pub const DEFAULT_MIX: &[(&str, f64)] =
    &[("training", 4.0), ("compute-bound", 3.0), ("copy-bound", 2.0), ("call-bound", 1.0)];

/// The assumed weights for jobs with several GPUs, which must pay for being scattered.
pub const DEFAULT_MULTI_GPU_MIX: &[(&str, f64)] = &[("training", 1.0)];

/// An app and its source.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct AppFile {
    /// The program.
    pub app: App,
    /// Where its figures came from.
    pub source: Source,
}

impl AppFile {
    /// Decodes an app file, or an experiment's `[apps.NAME]` table, under the name that jobs use.
    pub fn decode(name: &str, mut table: Node) -> Result<Self> {
        table.check_format(FORMAT)?;
        table.remove("format");
        table.remove("name");
        let source = table.remove("source").map(|source| source.decode()).transpose()?;
        let cycle: Cycle = table.decode()?;
        for (key, cv) in [("host_cv", cycle.host_cv), ("kernel_cv", cycle.kernel_cv)] {
            if !(0.0..=MAX_CV).contains(&cv) {
                return Err(table.error_at(key, format!("must be a number from 0 to {MAX_CV}")));
            }
        }
        let source = source.unwrap_or_else(|| Source::new(SourceKind::Assumed, "as the experiment states it"));
        Ok(Self { app: App::repeating(name, cycle), source })
    }
}

/// Apps by index, each with a weight. At least one weight is positive.
#[derive(Debug, Clone)]
pub struct AppMix(Vec<(usize, f64)>);

impl AppMix {
    /// `None` if no weight is positive.
    pub fn new(weights: impl IntoIterator<Item = (usize, f64)>) -> Option<Self> {
        let weights: Vec<_> = weights.into_iter().filter(|&(_, weight)| weight > 0.0).collect();
        (!weights.is_empty()).then_some(Self(weights))
    }

    fn at(&self, quantile: f64) -> Option<usize> {
        let mut rest = quantile * self.0.iter().map(|(_, weight)| weight).sum::<f64>();
        let passed = self.0.iter().find(|(_, weight)| {
            rest -= weight;
            rest < 0.0
        });
        passed.or(self.0.last()).map(|&(app, _)| app)
    }
}

/// Draws an app for each GPU job that has none, and returns how many those were.
pub fn assign_apps(jobs: &mut [JobSpec], one_gpu: &AppMix, several_gpus: &AppMix, seed: Seed) -> usize {
    let mut rng = seed.stream(Purpose::Apps);
    let mut assigned = 0;
    for job in jobs {
        // One draw for every job, so that a change of weights moves as few jobs as it can.
        let quantile = rng.random();
        if job.shape.gpus > 0 && job.app.is_none() {
            job.app = if job.shape.gpus == 1 { one_gpu } else { several_gpus }.at(quantile);
            assigned += 1;
        }
    }
    assigned
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mix_divides_the_quantiles_by_weight() {
        let mix = AppMix::new([(7, 3.0), (8, 0.0), (9, 1.0)]).unwrap();
        assert_eq!([0.0, 0.74, 0.75, 0.99].map(|quantile| mix.at(quantile).unwrap()), [7, 7, 9, 9]);
    }

    #[test]
    fn every_built_in_app_has_a_source_and_only_training_exchanges() {
        for name in APPS.names() {
            let file = AppFile::decode(name, Node::parse(APPS.text(name).unwrap()).unwrap()).unwrap();
            assert!(file.source.note.contains(" in "), "{name} names where its figures are");
            assert_eq!(file.app.exchanges(), name == "training");
        }
    }
}
