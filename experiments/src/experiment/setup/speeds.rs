//! How fast kernels run on each GPU model, against the model on which the run times hold.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use rgpusim_files::Result;

use super::UNNAMED;
use super::gpus::Gpu;
use super::overview::{Inventory, Stock, Survey};
use crate::Experiment;
use crate::config::Config;
use crate::experiment::Point;

/// An app's own speeds: each model that it lists, with the app's speed there.
pub(super) type AppSpeeds<'a> = [(Gpu<'a>, f64)];

pub(super) struct Speeds<'a> {
    config: &'a Config,
    pub(super) survey: Arc<Survey>,
    /// The model of speed 1.
    pub(super) reference: Gpu<'a>,
}

impl<'a> Speeds<'a> {
    pub(super) fn new(experiment: &Experiment, point: &'a Point) -> Result<Self> {
        super::gpus::check(point)?;
        Ok(Self::of_survey(&point.config, experiment.survey()?))
    }

    pub(super) fn of_survey(config: &'a Config, survey: Arc<Survey>) -> Self {
        let speeds = Self { config, survey, reference: Gpu::named(config, UNNAMED) };
        Self { reference: speeds.recorded(|_, _| true).unwrap_or(speeds.reference.clone()), ..speeds }
    }

    /// The model on which a job's run time holds, if it can use only some GPUs: the stated one, or else the commonest
    /// of those, and the slowest where the sweep's clusters differ in that. A stated speed is against some other GPU,
    /// so a model that has one comes last.
    pub(super) fn recorded(&self, is_usable: impl Fn(&Inventory, &Stock) -> bool) -> Option<Gpu<'a>> {
        let slowness = |gpu: &Gpu<'_>| Reverse((gpu.speed().to_bits(), gpu.name.clone()));
        let commonest = |inventory: &Inventory| {
            let mut counts = BTreeMap::<&str, u64>::new();
            for (stock, count) in inventory.gpus.iter().filter(|(stock, _)| is_usable(inventory, stock)) {
                *counts.entry(&stock.model).or_default() += count;
            }
            let counts = counts.into_iter().map(|(name, count)| (Gpu::named(self.config, name), count));
            counts.max_by_key(|(gpu, count)| (gpu.stated_speed().is_none(), *count, slowness(gpu))).map(|(gpu, _)| gpu)
        };
        let stated = self.config.workload.recorded_gpu.as_ref().map(|name| Gpu::named(self.config, name));
        let each = self.survey.inventories.iter().filter_map(commonest);
        stated.or_else(|| each.max_by_key(|gpu| (gpu.stated_speed().is_none(), slowness(gpu))))
    }

    pub(super) fn of(&self, gpu: &Gpu<'_>) -> f64 {
        self.of_app(gpu, &[])
    }

    /// On a model that the app does not list, it gains or loses as much against other apps as on the nearest in speed.
    pub(super) fn of_app(&self, gpu: &Gpu<'_>, own: &AppSpeeds<'_>) -> f64 {
        let built_in = |gpu: &Gpu<'_>| {
            let distance = |(listed, _): &&(Gpu<'_>, f64)| {
                let apart = (listed.like.speed.value / gpu.like.speed.value).ln().abs().to_bits();
                (listed.name != gpu.name, listed.like.name != gpu.like.name, apart)
            };
            own.iter().min_by_key(distance).map_or(gpu.speed(), |(listed, own)| gpu.speed() * own / listed.speed())
        };
        let unit = self.config.workload.recorded_gpu.as_ref().and(self.reference.stated_speed()).unwrap_or(1.0);
        gpu.stated_speed().map_or_else(|| built_in(gpu) / built_in(&self.reference), |stated| stated / unit)
    }
}
