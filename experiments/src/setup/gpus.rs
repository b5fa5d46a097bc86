//! The model of each node's GPUs: its memory and speed, stated or assumed.

use std::collections::BTreeMap;

use rgpusim_files::{Node, Result, unknown};
use rgpusim_sim::{Bytes, ClusterSpec, ModelId};
use rgpusim_workloads::{GpuModelEntry, NodeRow, builtin_gpu_models, memory_by_name};

use super::nodes::Nodes;
use crate::experiment::Point;
use crate::notes::{Notes, Topic};

/// For GPUs that state neither a model nor their memory.
const ASSUMED_MEMORY: Bytes = Bytes::new(16 << 30);

pub(crate) const UNNAMED: &str = "unnamed";

pub(super) struct GpuModels {
    /// The built-in models under the experiment's, by lower-case name.
    entries: BTreeMap<String, GpuModelEntry>,
    unstated_memory: Bytes,
    /// The models that come in two sizes, and whose size the experiment does not give.
    ambiguous: Vec<&'static str>,
}

impl GpuModels {
    pub(super) fn new(point: &Point) -> Result<Self> {
        let mut entries = builtin_gpu_models()?;
        for (name, entry) in &point.config.gpu_models {
            let mut entry = entry.clone();
            if entry.memory.is_none() {
                let place = point.document.get("gpu_models").and_then(|models| models.child(name));
                let missing =
                    || Node::error(place.unwrap_or(&point.document), "a model that is not built in needs its `memory`");
                let builtin = entries.get(&name.to_lowercase()).ok_or_else(missing)?;
                (entry.memory, entry.source) = (builtin.memory, entry.source.or_else(|| builtin.source.clone()));
            }
            entries.insert(name.to_lowercase(), entry);
        }
        let unstated_memory = point.config.cluster.unstated.gpu_memory.unwrap_or(ASSUMED_MEMORY);
        if unstated_memory.get() == 0 {
            return Err(point.document.error_at("cluster.unstated.gpu_memory", "a GPU's memory cannot be zero"));
        }
        let stated = || point.config.gpu_models.iter().filter(|(_, entry)| entry.memory.is_some());
        let is_open = |model: &&str| !stated().any(|(name, _)| name.eq_ignore_ascii_case(model));
        Ok(Self { entries, unstated_memory, ambiguous: ["v100", "a100"].into_iter().filter(is_open).collect() })
    }

    /// Adds the model of a node's GPUs to a cluster.
    pub(super) fn add(
        &self,
        node: &NodeRow,
        nodes: &Nodes<'_>,
        spec: &mut ClusterSpec,
        notes: &mut Notes,
    ) -> Result<ModelId> {
        let name = node.gpu_model.as_deref();
        let entry = name.and_then(|name| self.entries.get(&name.to_lowercase()));
        let memory = match (node.gpu_memory.or(entry.and_then(|entry| entry.memory)), name) {
            (Some(memory), _) => memory,
            (None, Some(name)) if nodes.has_foreign_models => self.guess(&name.to_lowercase(), notes),
            (None, Some(name)) => {
                let cause = unknown("GPU model", name, self.entries.keys());
                let cause = format!("{cause} (a new one needs `[gpu_models.NAME]` with its `memory`)");
                return Err(nodes.error(node, "gpu_model", cause));
            }
            (None, None) => {
                notes.add(Topic::Assumed, format!("GPUs with no stated model or memory have {}", self.unstated_memory));
                self.unstated_memory
            }
        };
        if memory.get() == 0 {
            return Err(nodes.error(node, "gpu_memory", "a GPU's memory cannot be zero"));
        }
        let name = name.unwrap_or(UNNAMED);
        if let Some(source) = entry.filter(|_| node.gpu_memory.is_none()).and_then(|entry| entry.source.as_ref()) {
            notes.add(Topic::Source, format!("the {memory} of {} is {source}", name.to_lowercase()));
        }
        let is_ambiguous = |known: &&str| name.eq_ignore_ascii_case(known) && node.gpu_memory.is_none();
        if let Some(name) = self.ambiguous.iter().copied().find(is_ambiguous).filter(|_| nodes.has_foreign_models) {
            notes.add(
                Topic::Assumed,
                format!("{name} GPUs are the kind with {memory}; `[gpu_models]` can say otherwise"),
            );
        }
        let model = spec.model(name, memory, entry.map_or(1.0, |entry| entry.speed.get()));
        model.map_err(|cause| nodes.error(node, "gpu_model", cause))
    }

    fn guess(&self, name: &str, notes: &mut Notes) -> Bytes {
        let Some((memory, like)) = memory_by_name(name, &self.entries) else {
            let memory = self.unstated_memory;
            notes.add(
                Topic::Assumed,
                format!("the unknown model {name} has {memory}; `[gpu_models]` can say otherwise"),
            );
            return memory;
        };
        let origin = like.map_or_else(|| "the size in its name".to_owned(), |like| format!("that of {like}"));
        notes.add(Topic::Source, format!("the {memory} of {name} is assumed: {origin}"));
        memory
    }
}
