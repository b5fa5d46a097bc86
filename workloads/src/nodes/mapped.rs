//! Any other table of nodes, by the mapping in `[cluster.nodes_columns]`.

use rgpusim_files::{Count, Node, Result, Row, Text};
use rgpusim_sim::{Bytes, ClusterSpec, Cpus};

use super::{GpusInNode, NodeList, NodeRow};
use crate::mapping::{self, Key, Kind, Per};

const KEYS: [Key; 8] = [
    Key::optional("name", Kind::Text),
    Key::optional("count", Kind::Count),
    Key::required("cpus", Kind::Cpus).per(&[Per::Node, Per::Gpu]),
    Key::optional("memory", Kind::Memory).per(&[Per::Node, Per::Gpu]),
    Key::required("gpus", Kind::Count),
    Key::optional("gpu_model", Kind::Text),
    Key::optional("gpu_memory", Kind::Memory),
    Key::optional("weight", Kind::Count),
];

pub(super) fn read(text: &Text, mapping: &Node) -> Result<NodeList> {
    let (table, [name, count, cpus, memory, gpus, gpu_model, gpu_memory, weight]) =
        mapping::open(text, mapping, &KEYS)?;
    let node = |row: &Row<'_>| {
        let gpus = gpus.needed(row, gpus.number(row, GpusInNode::parse)?)?;
        let in_node = |amount: u64, per| amount.saturating_mul(if per == Some(Per::Gpu) { gpus.into() } else { 1 });
        let name =
            if name.is_mapped() { name.needed(row, name.text(row))?.to_owned() } else { format!("line{}", row.line()) };
        let cpus = Cpus::from_milli(in_node(cpus.needed(row, cpus.cpus(row)?)?.milli(), cpus.per));
        let mut node = NodeRow::new(&name, cpus, NodeRow::UNLIMITED_MEMORY, gpus);
        if memory.is_mapped() {
            node.memory =
                node.memory.min(Bytes::new(in_node(memory.needed(row, memory.bytes(row)?)?.get(), memory.per)));
        }
        (node.gpu_model, node.gpu_memory) = (gpu_model.text(row).map(str::to_owned), gpu_memory.bytes(row)?);
        node.weight = weight.number(row, Count::<0, { u32::MAX }>::parse)?.unwrap_or(node.weight);
        let copies = count.number(row, Count::<0, { ClusterSpec::MAX_SIZE }>::parse)?;
        Ok((node, count.is_mapped().then(|| count.needed(row, copies)).transpose()?))
    };
    // The user chose the columns, so the others are no surprise.
    Ok(NodeList { ignored_columns: Vec::new(), has_foreign_models: true, ..NodeList::collect(text, &table, node)? })
}
