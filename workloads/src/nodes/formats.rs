//! The node lists that need no mapping.

use rgpusim_files::{Layout, Result, Row, Table, Text};
use rgpusim_sim::{Bytes, Cpus, QuantityError};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{GpusInNode, NodeList, NodeRow};

/// The formats of node lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum NodeFormat {
    /// Our own CSV.
    #[serde(rename = "csv")]
    Native,
    /// Alibaba's GPU trace of 2023.
    #[serde(rename = "alibaba-2023")]
    Alibaba2023,
    /// The machines of Alibaba's PAI, published without a header.
    #[serde(rename = "alibaba-2020")]
    Alibaba2020,
    /// Alibaba's spot-GPU trace of 2026.
    #[serde(rename = "alibaba-2026")]
    Alibaba2026,
    /// The machines of Microsoft's Philly.
    #[serde(rename = "philly")]
    Philly,
}

const PAI_HEADER: [&str; 5] = ["machine", "gpu_type", "cap_cpu", "cap_mem", "cap_gpu"];

impl NodeFormat {
    const ALL: [Self; 5] = [Self::Native, Self::Alibaba2023, Self::Alibaba2020, Self::Alibaba2026, Self::Philly];

    fn layout(self) -> &'static Layout {
        match self {
            Self::Native => &Layout {
                required: &["name", "cpus", "memory_gib", "gpus"],
                optional: &["gpu_memory_gib", "gpu_model"],
            },
            Self::Alibaba2023 => {
                &Layout { required: &["sn", "cpu_milli", "memory_mib", "gpu", "model"], optional: &[] }
            }
            Self::Alibaba2020 => &Layout { required: &PAI_HEADER, optional: &[] },
            Self::Alibaba2026 => {
                &Layout { required: &["node_name", "gpu_model", "gpu_capacity_num", "cpu_num"], optional: &[] }
            }
            Self::Philly => &Layout { required: &["machineId", "number of GPUs"], optional: &["single GPU mem"] },
        }
    }

    /// The columns of a node's name, CPUs, memory, GPUs, their model and their memory.
    fn columns(self) -> [Option<&'static str>; 6] {
        let names = match self {
            Self::Native => ["name", "cpus", "memory_gib", "gpus", "gpu_model", "gpu_memory_gib"],
            Self::Alibaba2023 => ["sn", "cpu_milli", "memory_mib", "gpu", "model", ""],
            Self::Alibaba2020 => ["machine", "cap_cpu", "cap_mem", "cap_gpu", "gpu_type", ""],
            Self::Alibaba2026 => ["node_name", "cpu_num", "", "gpu_capacity_num", "gpu_model", ""],
            Self::Philly => ["machineId", "", "", "number of GPUs", "", "single GPU mem"],
        };
        names.map(|name| Some(name).filter(|name| !name.is_empty()))
    }

    /// Opens `text` in the given format, or else in the one that it shows.
    fn open(text: &Text, given: Option<Self>) -> Result<(Self, Table<'_>)> {
        let formats = given.as_ref().map_or(&Self::ALL[..], std::slice::from_ref);
        match Table::open(text, &formats.iter().map(|format| format.layout()).collect::<Vec<_>>()) {
            Ok(table) => Ok((formats[table.layout_index()], table)),
            Err(_) if given.map_or_else(|| has_pai_name(text), |format| format == Self::Alibaba2020) => {
                let table = Table::with_header(text, &PAI_HEADER.map(str::to_owned), &[Self::Alibaba2020.layout()])?;
                Ok((Self::Alibaba2020, table))
            }
            Err(error) => Err(error.with_help("`[cluster.nodes_columns]` reads a list with other columns")),
        }
    }
}

/// Whether the first row begins as PAI's do, with 24 hexadecimal digits.
fn has_pai_name(text: &Text) -> bool {
    let first = text.content().split(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty());
    first.is_some_and(|name| name.len() == 24 && name.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Makers and data sheets write `12GB` for 12 GiB.
fn nominal_size(text: &str) -> std::result::Result<Bytes, QuantityError> {
    let lower = text.to_lowercase();
    Bytes::parse_in(lower.strip_suffix("gb").unwrap_or(text).trim_end(), Bytes::GIB)
}

pub(super) fn read(text: &Text, format: Option<NodeFormat>) -> Result<NodeList> {
    let (format, table) = NodeFormat::open(text, format)?;
    let [name, cpus, memory, gpus, model, gpu_memory] =
        format.columns().map(|name| name.map(|name| table.column(name)));
    let (cpu_unit, memory_unit) =
        if format == NodeFormat::Alibaba2023 { (Cpus::MILLI, Bytes::MIB) } else { (Cpus::ONE, Bytes::GIB) };
    let is_native = format == NodeFormat::Native;
    let size = |text: &str| if is_native { Bytes::parse_in(text, Bytes::GIB) } else { nominal_size(text) };
    let node = |row: &Row<'_>| {
        let mut node = NodeRow::new(
            name.map_or(Ok(""), |name| row.text(name))?,
            cpus.map_or(Ok(Cpus::default()), |cpus| row.number(cpus, |text| Cpus::parse_in(text, cpu_unit)))?,
            memory.map_or(Ok(NodeRow::UNLIMITED_MEMORY), |memory| {
                row.number(memory, |text| Bytes::parse_in(text, memory_unit))
            })?,
            gpus.map_or(Ok(0), |gpus| row.number(gpus, GpusInNode::parse))?,
        );
        node.gpu_memory = gpu_memory.map_or(Ok(None), |column| row.optional_number(column, size))?;
        // Copies that went through pandas have `nan` for an empty cell.
        let model = model.and_then(|model| row.optional_text(model));
        node.gpu_model = model.filter(|model| is_native || !model.eq_ignore_ascii_case("nan")).map(str::to_owned);
        Ok((node, None))
    };
    let list = NodeList::collect(text, &table, node)?;
    Ok(NodeList { lacks_cpus: cpus.is_none(), has_foreign_models: !is_native, ..list })
}
