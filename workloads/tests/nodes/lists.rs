//! Tables of nodes, and the names of their GPUs.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rgpusim_files::{Node, Result, Text};
use rgpusim_workloads::{NodeList, NodeRow, read_nodes};

use crate::{assert_says, mangled};

const MAPPING: &str = r#"name = "host"
cpus = { column = "cores", unit = "milli" }
memory = { column = "ram", unit = "MiB" }
gpus = "cards""#;

/// A node's CPUs, GiB and GPUs.
type Size = [u64; 3];

/// A header, the text of a row, and the mapping that they need.
type Format = (&'static str, fn(&str, Size) -> String, Option<&'static str>);

const FORMATS: [Format; 6] = [
    ("name,cpus,memory_gib,gpus\n", |name, [c, m, g]| format!("{name},{c},{m},{g}\n"), None),
    ("sn,cpu_milli,memory_mib,gpu,model\n", |name, [c, m, g]| format!("{name},{c}000,{},{g},T4\n", m * 1024), None),
    ("", |name, [c, m, g]| format!("{name},MISC,{c},{m},{g}\n"), None),
    ("cards;host;ram;cores\n", |name, [c, m, g]| format!("{g};{name};{};{c}000\n", m * 1024), Some(MAPPING)),
    ("gpu_model,gpu_capacity_num,cpu_num,node_name\n", |name, [c, _, g]| format!("A10,{g},{c},{name}\n"), None),
    ("machineId, number of GPUs, single GPU mem\n", |name, [.., g]| format!("{name},{g}, 12GB\n"), None),
];

fn read(text: &str, mapping: Option<&str>) -> Result<NodeList> {
    let mapping = mapping.map(|mapping| Node::parse(Text::new("mapping", mapping)).unwrap());
    read_nodes(&Text::new("nodes.csv", text), None, mapping.as_ref())
}

#[test]
fn random_nodes_come_back_from_every_format_and_mangled_ones_cause_no_panic() {
    let (mut rng, unlimited) = (ChaCha8Rng::seed_from_u64(4), NodeRow::UNLIMITED_MEMORY.get() >> 30);
    for round in 0..1200 {
        let (format, (header, row, mapping)) = (round % 6, FORMATS[round % 6]);
        let sizes: Vec<Size> = (0..rng.random_range(1..6)).map(|_| [0; 3].map(|_| rng.random_range(0..300))).collect();
        let rows = sizes.iter().enumerate().map(|(index, &size)| row(&format!("abc{index:021x}"), size));
        let text = header.to_owned() + &rows.collect::<String>();
        let list = read(&text, mapping).unwrap();
        // The last two formats state no memory, and the last no CPUs.
        let stated = |[c, m, g]: Size| [if format < 5 { c } else { 0 }, if format < 4 { m } else { unlimited }, g];
        let size = |node: &NodeRow| [node.cpus.milli() / 1000, node.memory.get() >> 30, node.gpus.into()];
        assert!(list.nodes.iter().map(size).eq(sizes.into_iter().map(stated)), "{text}");
        assert_eq!(list.lacks_cpus, format == 5);
        assert_eq!(list.nodes[0].gpu_memory.map(|memory| memory.get()), (format == 5).then_some(12 << 30));
        if let Err(error) = read(&mangled(&text, &mut rng), mapping) {
            assert_says(&error.to_string(), &["nodes.csv"]);
        }
    }
}

#[test]
fn a_row_may_stand_for_several_nodes_sized_by_their_gpus() {
    let mapping = "name = 'rack'\ncount = 'size'\ngpus = { value = 4 }\ncpus = { value = 6, per = 'gpu' }";
    let nodes = read("rack,size\na,2\nb,1\n", Some(mapping)).unwrap().nodes;
    let nodes: Vec<_> = nodes.iter().map(|node| (node.name.as_str(), node.cpus.count())).collect();
    assert_eq!(nodes, [("a-0", 24.0), ("a-1", 24.0), ("b-0", 24.0)]);
}
