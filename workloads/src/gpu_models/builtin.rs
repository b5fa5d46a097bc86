//! The table of built-in GPU models, in which every figure has a source or is assumed from another model's.

use std::collections::BTreeMap;
use std::iter::successors;
use std::sync::LazyLock;

use rgpusim_sim::{Bytes, GpuLink, Power, Rate, Source, SourceKind, Time};
use serde::Deserialize;

/// The models that come with rgpusim, by lower-case name.
pub static GPU_MODELS: LazyLock<BTreeMap<String, KnownGpu>> = LazyLock::new(|| {
    let table: Table = toml::from_str(include_str!("../../gpu_models.toml")).expect("the built-in table is valid");
    table.models.keys().map(|name| (name.clone(), table.model(name).expect("each model has every figure"))).collect()
});

/// A constant and its origin.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Figure<T> {
    /// The constant.
    pub value: T,
    /// Its origin.
    pub source: Source,
}

/// A built-in GPU model.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct KnownGpu {
    /// In lower case.
    pub name: String,
    /// Of one GPU.
    pub memory: Figure<Bytes>,
    /// To the GPU, and from it.
    pub host_link: Figure<[Rate; 2]>,
    /// Between the GPUs of one node.
    pub gpu_link: Figure<GpuLink>,
    /// What a launch costs the host.
    pub launch: Figure<Time>,
    /// With no kernel.
    pub idle_power: Figure<Power>,
    /// The board's limit.
    pub busy_power: Figure<Power>,
    /// Of kernels, against a V100.
    pub speed: Figure<f64>,
    /// The built-in link of its time.
    pub network: String,
}

impl KnownGpu {
    /// What a GPU of no known model is taken for, in all but its memory.
    pub fn stand_in() -> &'static Self {
        &GPU_MODELS["a100m80"]
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    sources: BTreeMap<String, Source>,
    models: BTreeMap<String, Row>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    like: Option<String>,
    network: Option<String>,
    memory: Option<Cell<Bytes>>,
    host_link: Option<Cell<[Rate; 2]>>,
    gpu_link: Option<Cell<Vec<(u32, Time, Rate)>>>,
    launch: Option<Cell<Time>>,
    idle_power: Option<Cell<Power>>,
    busy_power: Option<Cell<Power>>,
    speed: Option<Cell<f64>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Cell<T> {
    Sourced(T, String),
    AssumedFrom(String),
}

impl Table {
    fn model(&self, name: &str) -> Option<KnownGpu> {
        let rings = self.figure(name, |row| &row.gpu_link)?;
        let mut kin =
            successors(self.models.get(name), |row| self.models.get(row.like.as_ref()?)).take(self.models.len());
        Some(KnownGpu {
            name: name.to_owned(),
            memory: self.figure(name, |row| &row.memory)?,
            host_link: self.figure(name, |row| &row.host_link)?,
            gpu_link: Figure { value: GpuLink::by_ring(rings.value)?, source: rings.source },
            launch: self.figure(name, |row| &row.launch)?,
            idle_power: self.figure(name, |row| &row.idle_power)?,
            busy_power: self.figure(name, |row| &row.busy_power)?,
            speed: self.figure(name, |row| &row.speed)?,
            network: kin.find_map(|row| row.network.clone())?,
        })
    }

    fn figure<T: Clone>(&self, name: &str, cell: fn(&Row) -> &Option<Cell<T>>) -> Option<Figure<T>> {
        let mut owner = name;
        for _ in 0..self.models.len() {
            let row = self.models.get(owner)?;
            owner = match cell(row) {
                Some(Cell::Sourced(value, source)) => {
                    let own = self.sources.get(source)?.clone();
                    let source =
                        if owner == name { own } else { Source::new(SourceKind::Assumed, format!("from {owner}")) };
                    return Some(Figure { value: value.clone(), source });
                }
                Some(Cell::AssumedFrom(other)) => other,
                None => row.like.as_ref()?,
            };
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_that_a_model_borrows_is_assumed_from_the_model_that_has_it() {
        let a800 = &GPU_MODELS["a800"];
        assert_eq!(a800.host_link.source.to_string(), "assumed: from a100m80-pcie");
        assert_eq!(a800.memory.source.to_string(), "assumed: from a100m80");
        assert_eq!(GPU_MODELS["a100m80"].memory.source.kind, SourceKind::Imported);
    }

    #[test]
    fn every_model_draws_more_when_busy_and_its_pcie_kind_is_no_faster() {
        for (name, model) in GPU_MODELS.iter() {
            assert!(model.idle_power.value.watts() < model.busy_power.value.watts(), "{name}");
            if let Some(pcie) = GPU_MODELS.get(&format!("{name}-pcie")) {
                assert!(pcie.speed.value <= model.speed.value, "{name}");
                assert!(pcie.gpu_link.value.rate(8) < model.gpu_link.value.rate(8) / 5.0, "{name}");
            }
        }
    }
}
