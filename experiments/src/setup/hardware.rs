//! The cluster, network and calibration of a point.

use std::collections::{BTreeMap, BTreeSet};

use rgpusim_calibrate::{CALIBRATIONS, CalibrationFile, LINKS, LinkFile};
use rgpusim_files::{Builtins, Node, Result, unknown};
use rgpusim_sim::{Bytes, Calibration, Cluster, ClusterSpec, Network, Rate, Time, Topology};
use rgpusim_workloads::{NodeRow, Seed};

use super::gpus::{GpuModels, UNNAMED};
use super::nodes::Nodes;
use super::partitions;
use crate::config::TopologyKind;
use crate::energy::PowerModel;
use crate::experiment::Point;
use crate::inputs::Inputs;
use crate::notes::{Notes, Topic, count, duration, figure};

pub(crate) struct Hardware {
    pub(crate) cluster: Cluster,
    pub(crate) calibration: Calibration,
    /// The bytes a second between the GPUs of one node.
    pub(super) gpu_link: f64,
    pub(crate) calibration_label: String,
    pub(crate) link_label: String,
    pub(crate) power: Option<PowerModel>,
}

impl Hardware {
    pub(super) fn new(point: &Point, inputs: &Inputs, seed: Seed, notes: &mut Notes) -> Result<Self> {
        let open = |key: &str, builtins: &Builtins| {
            inputs.document(point.document.get(key).unwrap_or(&point.document), builtins)
        };
        let mut file = calibration(point, open("cluster.calibration", &CALIBRATIONS)?, notes)?;
        file.calibration.design = point.config.cluster.remoting;
        let nodes = Nodes::new(point, inputs, seed, notes)?;
        let (mut network, link_label) =
            network(point, &nodes, &LinkFile::decode(open("cluster.network.link", &LINKS)?)?, notes)?;
        let calibration_label = describe_calibration(&file, network.bandwidth, notes);
        if point.config.workload.recorded_link.is_some() {
            let link = LinkFile::decode(open("workload.recorded_link", &LINKS)?)?;
            notes.add(Topic::Assumed, format!("the run times of multi-node jobs hold on {}", link.provenance.label()));
            network.recorded = Some((link.bandwidth, link.latency));
        }
        let mut spec = cluster_spec(&nodes, &GpuModels::new(point)?, notes)?;
        if let Some(cpus) = point.config.cluster.serving_cpus.filter(|cpus| cpus.milli() > 0) {
            notes.add(Topic::Assumed, format!("serving a remote GPU holds {cpus} of its host's CPUs"));
            spec.set_serving_cpus(cpus);
        }
        let gpu_link = network.between_gpus(&file.calibration);
        let cluster = spec.connect(network);
        notes.add(Topic::Cluster, describe(&cluster));
        partitions::describe(&cluster, notes);
        let models = || cluster.models().map(|model| cluster.model(model));
        if models().any(|model| model.name != UNNAMED) && models().all(|model| model.speed == 1.0) {
            notes.add(
                Topic::Assumed,
                "kernels run equally fast on every GPU model; `gpu_models.NAME.speed` changes that",
            );
        }
        let power = PowerModel::new(point, &cluster, notes)?;
        Ok(Self { cluster, calibration: file.calibration, gpu_link, calibration_label, link_label, power })
    }
}

/// The calibration of a file, under the costs that the experiment states.
fn calibration(point: &Point, file: Node, notes: &mut Notes) -> Result<CalibrationFile> {
    let Some(mut costs) = point.document.get("cluster.costs").cloned() else { return CalibrationFile::decode(file) };
    let paths = ["local", "remote"];
    if let Some((key, value)) = costs.entries().unwrap_or_default().iter().find(|(key, _)| !paths.contains(&&**key)) {
        return Err(value.error(unknown("key", key, paths)));
    }
    notes.add(Topic::Assumed, format!("in place of the calibration's costs, {}", costs.to_value()));
    costs.fill_from(&file);
    let mut file = CalibrationFile::decode(costs)?;
    file.provenance.name += " with costs as stated";
    Ok(file)
}

/// Notes the calibration's sources and faults, and returns what the results call it.
fn describe_calibration(file: &CalibrationFile, link: Rate, notes: &mut Notes) -> String {
    let label = file.label() + if file.cap_on(link).is_some() { ", capped by a slower wire" } else { "" };
    notes.add(Topic::Calibration, &label);
    file.provenance.lines().for_each(|line| notes.add(Topic::Source, line));
    file.warnings_on(link).for_each(|warning| notes.add(Topic::Warning, warning));
    label
}

fn rate(rate: Rate) -> String {
    format!("{} GB/s", figure(rate.bytes_per_second() / 1e9))
}

/// The network, and what the results call its link.
fn network(point: &Point, nodes: &Nodes<'_>, link: &LinkFile, notes: &mut Notes) -> Result<(Network, String)> {
    let config = &point.config.cluster.network;
    let leaves: BTreeSet<u32> = nodes.rows.iter().filter_map(|node| node.switch).collect();
    let oversubscription = config.oversubscription.unwrap_or_default().get();
    let (topology, wiring) = match (config.topology, config.nodes_per_switch) {
        (TopologyKind::Switch, _) => (Topology::Switch, "one switch".to_owned()),
        (TopologyKind::FatTree, None) if !leaves.is_empty() => {
            let wiring =
                format!("the {} leaf switches of topology.conf, oversubscribed {oversubscription}:1", leaves.len());
            if config.oversubscription.is_none() {
                notes.add(
                    Topic::Assumed,
                    "a leaf's uplink is as fast as all its nodes; see `cluster.network.oversubscription`",
                );
            }
            (Topology::Leaves { oversubscription }, wiring)
        }
        (TopologyKind::FatTree, None) => {
            return Err(point.document.error_at("cluster.network.topology", "a fat-tree needs `nodes_per_switch`"));
        }
        (TopologyKind::FatTree, Some(nodes)) => {
            let nodes_per_switch = nodes.get();
            let wiring =
                format!("a fat-tree of {nodes_per_switch} nodes a switch, oversubscribed {oversubscription}:1");
            (Topology::FatTree { nodes_per_switch, oversubscription }, wiring)
        }
    };
    if config.topology == TopologyKind::Switch
        && (config.nodes_per_switch.is_some() || config.oversubscription.is_some())
    {
        notes.add(
            Topic::Warning,
            "`nodes_per_switch` and `oversubscription` have no effect without `topology = \"fat-tree\"`",
        );
    }
    let (bandwidth, latency) = (config.bandwidth.unwrap_or(link.bandwidth), config.latency.unwrap_or(link.latency));
    let label = match (config.bandwidth, config.latency) {
        (None, None) => link.provenance.label(),
        (Some(_), None) => format!("bandwidth as stated (assumed), latency of {}", link.provenance.label()),
        (None, Some(_)) => format!("latency as stated (assumed), bandwidth of {}", link.provenance.label()),
        (Some(_), Some(_)) => "as stated (assumed)".to_owned(),
    };
    if config.bandwidth.is_none() || config.latency.is_none() {
        link.provenance.lines().for_each(|line| notes.add(Topic::Source, line));
        for fault in &link.provenance.warnings {
            notes.add(Topic::Warning, format!("the link `{}`: {fault}", link.provenance.name));
        }
    }
    let gpu_link = config.gpu_link.map_or_else(String::new, |link| format!(", {} between a node's GPUs", rate(link)));
    let queueing = config.queueing.unwrap_or(link.queueing);
    let waits =
        if queueing > Time::ZERO { format!(", {} behind each transfer", duration(queueing)) } else { String::new() };
    let (shown_rate, shown_latency) = (rate(bandwidth), duration(latency));
    notes.add(Topic::Network, format!("{label}: {shown_rate} and {shown_latency} on {wiring}{gpu_link}{waits}"));
    Ok((Network { bandwidth, latency, queueing, recorded: None, gpu_link: config.gpu_link, topology }, label))
}

fn cluster_spec(nodes: &Nodes<'_>, models: &GpuModels, notes: &mut Notes) -> Result<ClusterSpec> {
    let mut spec = ClusterSpec::default();
    let (mut known, mut partitions) = (BTreeMap::new(), nodes.partitions.clone());
    for node in &nodes.rows {
        let kind = (node.gpu_model.as_deref(), node.gpu_memory);
        if node.gpus > 0 && !known.contains_key(&kind) {
            known.insert(kind, models.add(node, nodes, &mut spec, notes)?);
        }
        let gpus = known.get(&kind).filter(|_| node.gpus > 0).map(|&model| (node.gpus, model));
        let id = spec
            .add_node(&node.name, node.cpus, node.memory, gpus)
            .map_err(|cause| nodes.error(node, "count", cause))?;
        spec.set_weight(id, node.weight);
        spec.set_switch(id, node.switch.unwrap_or(0));
        node.partitions.iter().for_each(|&index| partitions[index].nodes.push(id));
    }
    partitions.into_iter().for_each(|partition| spec.add_partition(partition));
    Ok(spec)
}

fn describe(cluster: &Cluster) -> String {
    let cpus: f64 = cluster.nodes().map(|node| cluster.cpus(node).count()).sum();
    let memory = if cluster.nodes().any(|node| cluster.memory(node) == NodeRow::UNLIMITED_MEMORY) {
        "unlimited memory".to_owned()
    } else {
        format!(
            "{} GiB",
            figure(
                cluster.nodes().map(|node| cluster.memory(node).get() as f64).sum::<f64>() / Bytes::GIB.get() as f64
            )
        )
    };
    let models = cluster.models().map(|id| {
        let (model, gpus) = (cluster.model(id), cluster.gpus().filter(|&gpu| cluster.model_of(gpu) == id).count());
        let speed = if model.speed == 1.0 { String::new() } else { format!(" at speed {}", model.speed) };
        format!("{gpus} {} of {}{speed}", model.name, model.memory)
    });
    let models = models.collect::<Vec<_>>().join(", ");
    let (nodes, gpus) = (count(cluster.nodes().len(), "node"), count(cluster.gpus().len(), "GPU"));
    format!("{nodes}, {} CPUs, {memory}, {gpus}{}{models}", figure(cpus), if models.is_empty() { "" } else { ": " })
}
