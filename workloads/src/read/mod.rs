//! Readers of job traces and node lists: one file for each format.

mod alibaba_2023;
mod alibaba_2025;
mod batsim;
#[cfg(test)]
mod checks;
pub(crate) mod format;
mod helios;
mod mapped;
mod native;
mod not_jobs;
mod philly;
mod sacct;
mod swf;
#[cfg(test)]
mod tests;
mod thetagpu;
pub(crate) mod trace;

use rgpusim_files::{Count, InputError, Layout, Result, Row, Table, Text};
use rgpusim_sim::{Bytes, ClusterSpec, Cpus};
use serde::Deserialize;

const MAX_TOTAL_GPUS: u32 = 10_000_000;

type TotalGpus = Count<0, MAX_TOTAL_GPUS>;
pub(crate) type NodeCount = Count<1, { ClusterSpec::MAX_SIZE }>;
/// A job may drive more GPUs from one node than any node holds.
pub(crate) type GpusPerNode = Count<0, 4096>;
type GpusInNode = Count<0, { ClusterSpec::MAX_GPUS_PER_NODE }>;

/// The formats of traces and node lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[non_exhaustive]
pub enum FileFormat {
    /// Our own CSV.
    #[serde(rename = "csv")]
    Native,
    /// Alibaba's GPU trace of 2023.
    #[serde(rename = "alibaba-2023")]
    Alibaba2023,
}

impl FileFormat {
    const ALL: [Self; 2] = [Self::Native, Self::Alibaba2023];

    /// Opens `text` in the given format, or else in the one that its header shows.
    fn open<'a>(text: &'a Text, given: Option<Self>, layout: fn(Self) -> &'static Layout) -> Result<(Self, Table<'a>)> {
        let formats = given.as_ref().map_or(&Self::ALL[..], std::slice::from_ref);
        let table = Table::open(text, &formats.iter().copied().map(layout).collect::<Vec<_>>())?;
        Ok((formats[table.layout_index()], table))
    }
}

/// One node of a list.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct NodeRow {
    /// Its name.
    pub name: String,
    /// Its CPUs.
    pub cpus: Cpus,
    /// Its memory.
    pub memory: Bytes,
    /// Its GPUs.
    pub gpus: u32,
    /// The memory of each; overrides the model's.
    pub gpu_memory: Option<Bytes>,
    /// Their model.
    pub gpu_model: Option<String>,
    /// Its line in a file, or the index of its group in an experiment.
    pub origin: usize,
    /// Slurm's `Weight`.
    pub weight: u32,
    /// The indices of the partitions that it is in.
    pub partitions: Vec<usize>,
    /// The number of its leaf switch, if the list says.
    pub switch: Option<u32>,
}

impl NodeRow {
    /// The memory of a node that states none: the most that a job can ask for, many times over.
    pub const UNLIMITED_MEMORY: Bytes = Bytes::new(1 << 62);

    /// A node whose GPUs are of no stated kind.
    pub fn new(name: &str, cpus: Cpus, memory: Bytes, gpus: u32) -> Self {
        Self {
            name: name.to_owned(),
            cpus,
            memory,
            gpus,
            gpu_memory: None,
            gpu_model: None,
            origin: 0,
            weight: 1,
            partitions: Vec::new(),
            switch: None,
        }
    }
}

/// The nodes of a file, in its order.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct NodeList {
    /// The nodes.
    pub nodes: Vec<NodeRow>,
    /// Columns that the format does not have.
    pub ignored_columns: Vec<String>,
}

/// Reads a node list in the given format, or else in the one that its header shows.
pub fn read_nodes(text: &Text, format: Option<FileFormat>) -> Result<NodeList> {
    let (format, table) = FileFormat::open(text, format, |format| match format {
        FileFormat::Native => &native::NODES,
        FileFormat::Alibaba2023 => &alibaba_2023::NODES,
    })?;
    let read_node = match format {
        FileFormat::Native => native::node_reader(&table),
        FileFormat::Alibaba2023 => alibaba_2023::node_reader(&table),
    };
    let mut nodes = Vec::new();
    table.for_each_row(|row| {
        if nodes.len() == ClusterSpec::MAX_SIZE as usize {
            return Err(row.error(format!("more nodes than the limit of {}", ClusterSpec::MAX_SIZE)));
        }
        nodes.push(NodeRow { origin: row.line(), ..read_node(row)? });
        Ok(())
    })?;
    if nodes.is_empty() {
        return Err(InputError::new(text.name(), "the file has a header and no nodes"));
    }
    Ok(NodeList { nodes, ignored_columns: table.ignored_columns().map(str::to_owned).collect() })
}

type NodeReader = Box<dyn Fn(&Row<'_>) -> Result<NodeRow>>;
