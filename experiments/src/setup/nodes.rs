//! The nodes of a point: its groups or its file, sampled if it asks for that.

use std::collections::HashSet;
use std::fmt::Display;
use std::path::PathBuf;

use rgpusim_files::{InputError, Node, Result};
use rgpusim_sim::{Bytes, ClusterSpec};
use rgpusim_workloads::{NodeRow, Seed, sample_nodes};

use crate::config::NodeGroup;
use crate::experiment::Point;
use crate::inputs::{Inputs, file_name};
use crate::notes::{Notes, Topic};

/// The memory of a node that states none: the most that a job can ask for, many times over.
pub(super) const UNLIMITED_MEMORY: Bytes = Bytes::new(1 << 62);

pub(super) struct Nodes<'a> {
    pub(super) rows: Vec<NodeRow>,
    document: &'a Node,
    file: Option<PathBuf>,
}

impl<'a> Nodes<'a> {
    pub(super) fn new(point: &'a Point, inputs: &Inputs, seed: Seed, notes: &mut Notes) -> Result<Self> {
        let (document, config) = (&point.document, &point.config.cluster);
        let file = document.get("cluster.nodes_file").map(|name| inputs.file(name)).transpose()?;
        let rows = match &file {
            Some(_) if !config.nodes.is_empty() => {
                return Err(
                    document.error_at("cluster.nodes_file", "give `nodes_file` or `[[cluster.nodes]]`, not both")
                );
            }
            Some(path) => {
                let list = inputs.node_list(path, config.nodes_format)?;
                notes.ignored_columns(&file_name(path), &list.ignored_columns);
                list.nodes.clone()
            }
            None => expand(&config.nodes, document)?,
        };
        let mut nodes = Self { rows, document, file };
        nodes.check_names()?;
        if let Some(count) = config.sample_nodes.map(|count| count.get() as usize) {
            let (all, all_gpus) = (nodes.rows.len(), nodes.gpus());
            if count > all {
                return Err(document.error_at("cluster.sample_nodes", format!("the cluster has only {all} nodes")));
            }
            nodes.rows = sample_nodes(&nodes.rows, count, seed);
            notes.add(
                Topic::Cluster,
                format!("the sample keeps {count} of {all} nodes and {} of {all_gpus} GPUs", nodes.gpus()),
            );
        }
        Ok(nodes)
    }

    pub(super) fn cpus(&self) -> f64 {
        self.rows.iter().map(|node| node.cpus.count()).sum()
    }

    pub(super) fn gpus(&self) -> u64 {
        self.rows.iter().map(|node| u64::from(node.gpus)).sum()
    }

    /// A fault of one node: at its line, or at `key` of its group.
    pub(super) fn error(&self, node: &NodeRow, key: &str, cause: impl Display) -> InputError {
        match &self.file {
            Some(path) => InputError::new(format!("{}:{}", path.display(), node.origin), cause),
            None => self
                .document
                .get("cluster.nodes")
                .and_then(Node::items)
                .map_or(self.document, |groups| &groups[node.origin])
                .error_at(key, cause),
        }
    }

    fn check_names(&self) -> Result<()> {
        let mut names = HashSet::with_capacity(self.rows.len());
        for node in &self.rows {
            if node.name.is_empty() || node.name.contains(char::is_whitespace) {
                return Err(self.error(
                    node,
                    "name",
                    "a node's name must be one word, since results list nodes with spaces between",
                ));
            }
            if !names.insert(&node.name) {
                return Err(self.error(node, "name", format!("two nodes are named `{}`", node.name)));
            }
        }
        Ok(())
    }
}

fn expand(groups: &[NodeGroup], document: &Node) -> Result<Vec<NodeRow>> {
    let total: u64 = groups.iter().map(|group| group.count.map_or(1, |count| count.get().into())).sum();
    if total == 0 {
        return Err(document
            .error_at("cluster.nodes", "the cluster has no nodes; give `[[cluster.nodes]]` or `cluster.nodes_file`"));
    }
    if total > ClusterSpec::MAX_SIZE.into() {
        return Err(document
            .error_at("cluster.nodes", format!("{total} nodes are over the limit of {}", ClusterSpec::MAX_SIZE)));
    }
    let mut rows = Vec::with_capacity(total as usize);
    for (origin, group) in groups.iter().enumerate() {
        let row = |name: &str| {
            let mut row = NodeRow::new(name, group.cpus, group.memory.unwrap_or(UNLIMITED_MEMORY), group.gpus.get());
            (row.gpu_memory, row.gpu_model, row.origin) = (group.gpu_memory, group.gpu_model.clone(), origin);
            row
        };
        match group.count {
            Some(count) => rows.extend((0..count.get()).map(|number| row(&format!("{}{number}", group.name)))),
            None => rows.push(row(&group.name)),
        }
    }
    Ok(rows)
}
