//! The fewest GPUs, and their places, that meet a bound under each placement.
//!
//! `reference` runs the full cluster, `layouts` says which GPUs go, `search` how many, and `bench` runs the result.

mod bench;
mod curve;

mod layouts;
mod reference;
mod search;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;

use rayon::prelude::*;
use rgpusim_files::{InputError, Positive};
use rgpusim_metrics::Metrics;
use rgpusim_sim::{Cluster, GpuAccess};

use self::curve::Planner;

use self::reference::Reference;
use crate::Experiment;
use crate::config::{Bound, Config};
use crate::error::Result;
use crate::experiment::Point;

const PLACEMENT: &str = "policy.placement";
const GRES: &str = "gres";

/// Says from each replication's metric, and the reference's beside it, whether a bound is met.
pub type Judge<'a> = &'a (dyn Fn(Bound, &[[f64; 2]]) -> bool + Sync);

/// The answer for one combination of the swept keys other than the placement.
#[derive(Debug)]
#[non_exhaustive]
pub struct Sizing {
    /// Those keys and their values.
    pub setting: Vec<(String, String)>,
    /// The column of `summary.csv` that is bounded.
    pub metric: &'static str,
    /// The most that it may be.
    pub bound: Bound,
    /// The price of a kilowatt-hour, if one is given.
    pub kwh_price: Option<f64>,
    /// The full cluster under `gres`, with the first of any swept GPU models.
    pub reference: Trial,
    /// The swept values that chose those models.
    pub reference_models: Vec<(String, String)>,
    /// The jobs that were left out, in words.
    pub warning: Option<String>,
    /// `gres` first.
    pub curves: Vec<Curve>,
}

/// All that was tried under one placement.
#[derive(Debug)]
#[non_exhaustive]
pub struct Curve {
    /// Its name.
    pub placement: String,
    /// The placement to set it against, and what it adds to that: `remoting` or `sharing`, if it says.
    pub rival: (&'static str, Option<&'static str>),
    /// From the most GPUs to the fewest.
    pub trials: Vec<Trial>,
    /// With fewer GPUs than this, every layout rejects a job.
    pub floor: u32,
    /// The place in `trials` of the fewest GPUs that meet the bound, and their layout as a node list.
    pub choice: Option<(usize, String)>,
}

/// One layout under one placement.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Trial {
    /// The rule that gave the layout.
    pub layout: &'static str,
    /// Its GPUs.
    pub gpus: u32,
    /// The nodes that have any.
    pub hosts: usize,
    /// What its GPUs cost, if each has a price.
    pub price: Option<f64>,
    /// One for each replication.
    pub samples: Vec<Sample>,
    /// Whether each kind of job meets the bound, and it rejects no job, kills no more than the reference, and is not overloaded.
    pub meets: bool,
    /// Its load and its capacity, if it misses only because the load is the greater.
    pub overload: Option<[f64; 2]>,
}

/// A bound holds for each kind, so that many jobs of one cannot hide what the other loses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JobKind {
    /// With GPUs.
    Gpu,
    /// Without.
    Cpu,
}

impl JobKind {
    /// In the order of [`Sample::by_kind`].
    pub const ALL: [Self; 2] = [Self::Gpu, Self::Cpu];
}

/// One run of a trial.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Sample {
    /// In seconds; `None` if no job completed.
    pub metric: Option<f64>,
    /// The same for each kind of job.
    pub by_kind: [Option<f64>; 2],
    /// Its row of `summary.csv`, with no capacity.
    pub metrics: Metrics,
}

impl Curve {
    /// The trial of the fewest GPUs that meet the bound.
    pub fn chosen(&self) -> Option<&Trial> {
        self.choice.as_ref().map(|&(index, _)| &self.trials[index])
    }
}

impl Trial {
    /// One that is not judged yet.
    fn new(layout: &'static str, config: &Config, cluster: &Cluster, samples: Vec<Sample>) -> Self {
        let of_model = |model| config.gpu_model(&cluster.model(model).name).and_then(|entry| entry.price);
        let prices: Vec<_> = cluster.models().map(|model| of_model(model).or(config.plan.gpu_price)).collect();
        let price = cluster.gpus().map(|gpu| prices[cluster.model_of(gpu).index()].map(Positive::get)).sum();
        let hosts = cluster.nodes().filter(|&node| cluster.gpus_in(node).len() > 0).count();
        Self { layout, gpus: cluster.gpus().len() as u32, hosts, price, samples, meets: true, overload: None }
    }

    /// A count of each replication, summed.
    pub fn total(&self, count: fn(&Metrics) -> u64) -> u64 {
        self.samples.iter().map(|sample| count(&sample.metrics)).sum()
    }

    /// The metric of one kind of job and the reference's, in the replications that have such jobs.
    pub fn kind_beside(&self, kind: JobKind, reference: &Self) -> Vec<[f64; 2]> {
        let both =
            |(ours, theirs): (&Sample, &Sample)| Some([ours.by_kind[kind as usize]?, theirs.by_kind[kind as usize]?]);
        self.samples.iter().zip(&reference.samples).filter_map(both).collect()
    }

    /// Each replication's metric and the reference's; `None` if any has none.
    pub fn beside(&self, reference: &Self) -> Option<Vec<[f64; 2]>> {
        self.samples.iter().zip(&reference.samples).map(|(ours, theirs)| Some([ours.metric?, theirs.metric?])).collect()
    }
}

fn rival(access: Option<GpuAccess>) -> (&'static str, Option<&'static str>) {
    match access {
        Some(GpuAccess::RemoteShared) => ("gres-shared", Some("remoting")),
        Some(GpuAccess::Remote) => (GRES, Some("remoting")),
        Some(GpuAccess::LocalShared) => (GRES, Some("sharing")),
        _ => (GRES, None),
    }
}

impl Experiment {
    /// Plans each setting on rayon's threads. `vet` may refuse a reference, and `tried` is called after each layout.
    pub fn plan(
        &self,
        judge: Judge<'_>,
        vet: &dyn Fn(&Trial) -> std::result::Result<(), String>,
        tried: &(dyn Fn() + Sync),
    ) -> Result<Vec<Sizing>> {
        // By each setting's first point, its swept values and its placements.
        let mut settings = BTreeMap::new();
        for index in 0..self.sweep.len() {
            let mut point = self.point(index)?;
            self.check_plannable(&point)?;
            point.labels.retain(|(axis, _)| axis != PLACEMENT);
            let placements = [rival(point.declared.access).0.to_owned(), point.config.policy.placement.clone()];
            let first = self.sweep.first_neighbour(index, |axis| axis.name == PLACEMENT);
            let (_, known) = settings.entry(first).or_insert((point, vec![GRES.to_owned()]));
            for placement in placements {
                if !known.contains(&placement) {
                    known.push(placement);
                }
            }
        }
        let (mut references, mut plans) = (BTreeMap::new(), Vec::new());
        for (index, (Point { config, labels, .. }, placements)) in settings {
            let reference = match references.entry(Reference::index(self, index)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let reference = Reference::new(self, *new.key())?;
                    vet(&reference.trial).map_err(|cause| InputError::new(&self.name, cause))?;
                    new.insert(reference)
                }
            };
            let planner = Planner::new(self, index, reference, judge, tried)?;
            let curves: Vec<_> = placements.par_iter().map(|placement| planner.curve(placement)).collect();
            plans.push(Sizing {
                setting: labels,
                metric: config.plan.metric.column(),
                bound: config.plan.bound,
                kwh_price: config.plan.kwh_price.map(Positive::get),
                reference: reference.trial.clone(),
                reference_models: reference.models.clone(),
                warning: reference.warning.clone(),
                curves: curves.into_iter().collect::<Result<_>>()?,
            });
        }
        Ok(plans)
    }

    /// The text of `resolved.toml`, to be kept in `folder`, which must exist.
    pub fn resolved_in(&self, folder: &Path) -> Result<String> {
        self.resolved(&self.inputs.hashes()?).text(folder)
    }

    fn check_plannable(&self, point: &Point) -> rgpusim_files::Result<()> {
        let refusals = [
            ("model.horizon", true, "a plan runs every job to its end, or those left waiting would not count"),
            ("precision.within", true, "a plan does not add replications; set `replications`"),
            ("cluster.layout", true, "a plan starts from the full cluster; give this list as `cluster.nodes_file`"),
            (
                "cluster.sample_nodes",
                self.replications > 1,
                "a plan is for one cluster, and each replication samples other nodes; list the nodes, or replicate once",
            ),
        ];
        match refusals.into_iter().find(|&(key, applies, _)| applies && point.document.get(key).is_some()) {
            Some((key, _, cause)) => Err(point.document.error_at(key, cause)),
            None => Ok(()),
        }
    }
}
