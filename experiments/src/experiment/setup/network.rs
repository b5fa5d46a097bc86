//! The network of a point.

use std::collections::BTreeSet;

use rgpusim_calibrate::{LINKS, LinkFile};
use rgpusim_files::Result;
use rgpusim_sim::{Network, Rate, Time, Topology};
use rgpusim_workloads::KnownGpu;

use super::gpus::Gpu;
use super::nodes::Nodes;

use crate::config::TopologyKind;
use crate::experiment::Point;
use crate::inputs::Inputs;
use crate::notes::{Notes, Topic, duration, figure};

/// Of a network: its bandwidth and latency.
pub(super) type Speed = (Rate, Time);

/// The link that a point names, or else that of the time of its newest GPUs.
pub(super) fn link(point: &Point, inputs: &Inputs, gpus: &[Gpu<'_>]) -> Result<LinkFile> {
    if let Some(reference) = point.config.cluster.network.link.as_deref() {
        return LinkFile::decode(inputs.document(reference, &LINKS)?);
    }
    let newest = LINKS.names().filter(|&link| gpus.iter().any(|gpu| gpu.like.network == link)).last();
    LinkFile::decode(LINKS.document(newest.unwrap_or(&KnownGpu::stand_in().network)).expect("it is built in"))
}

/// That of the link, under what the point states.
pub(super) fn speed(point: &Point, link: &LinkFile) -> Speed {
    let config = &point.config.cluster.network;
    (config.bandwidth.unwrap_or(link.bandwidth), config.latency.unwrap_or(link.latency))
}

pub(super) fn rate(rate: Rate) -> String {
    format!("{} GB/s", figure(rate.bytes_per_second() / 1e9))
}

/// The network, and what the results call its link.
pub(super) fn network(
    point: &Point,
    nodes: &Nodes<'_>,
    link: &LinkFile,
    notes: &mut Notes,
) -> Result<(Network, String)> {
    let config = &point.config.cluster.network;
    let leaves: BTreeSet<u32> = nodes.rows.iter().filter_map(|node| node.switch).collect();
    let oversubscription = config.oversubscription.unwrap_or_default().get();
    let (topology, wiring) = match (config.topology, config.nodes_per_switch) {
        (TopologyKind::Switch, _) => (Topology::Switch, "one switch".to_owned()),
        (TopologyKind::FatTree, None) if !leaves.is_empty() => {
            let wiring = format!(
                "the {} leaf switches of the site's topology, oversubscribed {oversubscription}:1",
                leaves.len()
            );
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
    let (bandwidth, latency) = speed(point, link);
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
    let most = nodes.rows.iter().filter_map(|node| node.ports).max().unwrap_or(1);
    let is_even = nodes.rows.iter().all(|node| node.ports.unwrap_or(1) == most);
    let ports = if most > 1 {
        format!(", {}{most} ports in a node", if is_even { "" } else { "up to " })
    } else {
        String::new()
    };
    let queueing = config.queueing.unwrap_or(link.queueing);
    let waits =
        if queueing > Time::ZERO { format!(", {} behind each transfer", duration(queueing)) } else { String::new() };
    let (shown_rate, shown_latency) = (rate(bandwidth), duration(latency));
    notes.add(Topic::Network, format!("{label}: {shown_rate} and {shown_latency} on {wiring}{ports}{waits}"));
    Ok((Network { bandwidth, latency, queueing, topology }, label))
}
