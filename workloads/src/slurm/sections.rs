//! The lines of a slurm.conf, sorted by what they describe, with the `DEFAULT` lines filled in.

use std::collections::BTreeMap;

use rgpusim_files::Result;

use super::syntax::{Record, Setting};
use super::version;

const HEADS: [&str; 6] = ["NodeName", "PartitionName", "NodeSet", "DownNodes", "FrontendName", "PowerAction"];

/// Above the number of keys that Slurm knows, and few enough to copy into every line.
const MAX_DEFAULTS: usize = 100;

#[derive(Default)]
pub(super) struct Sections {
    /// The settings of the whole cluster, each key once.
    pub(super) cluster: Record,
    pub(super) nodes: Vec<Record>,
    pub(super) partitions: Vec<Record>,
    pub(super) node_sets: Vec<Record>,
    pub(super) down_nodes: Vec<Record>,
}

impl Sections {
    pub(super) fn new(records: Vec<Record>) -> Result<Self> {
        let mut sections = Self::default();
        for record in records {
            match HEADS.into_iter().find(|head| record.head().has_key(head)) {
                Some("NodeName") => sections.nodes.push(record),
                Some("PartitionName") => sections.partitions.push(record),
                Some("NodeSet") => sections.node_sets.push(record),
                Some("DownNodes") => sections.down_nodes.push(record),
                Some(_) => {}
                None => match record.0.iter().find(|setting| HEADS.iter().any(|head| setting.has_key(head))) {
                    Some(head) => return Err(head.error("this must begin its line")),
                    None => sections.cluster.0.extend(record.0),
                },
            }
        }
        Ok(Self {
            cluster: Record(last_of_each(sections.cluster.0)),
            nodes: with_defaults(sections.nodes)?,
            partitions: with_defaults(sections.partitions)?,
            ..sections
        })
    }

    /// Without `SelectTypeParameters`, every plugin but `select/linear` counts memory.
    pub(super) fn counts_memory(&self) -> bool {
        match self.cluster.get("SelectTypeParameters") {
            Some(parameters) => parameters.value.to_lowercase().contains("memory"),
            None => self
                .cluster
                .get("SelectType")
                .map_or(version::old_setting(&self.cluster).is_none(), |plugin| !plugin.is("select/linear")),
        }
    }
}

/// A `DEFAULT` line changes the defaults that it names, for the lines below it.
fn with_defaults(records: Vec<Record>) -> Result<Vec<Record>> {
    let (mut defaults, mut filled) = (Vec::new(), Vec::new());
    for record in records {
        let (head, own) = (record.head(), &record.0[1..]);
        if let Some(second) = own.iter().find(|setting| HEADS.iter().any(|head| setting.has_key(head))) {
            return Err(second.error("this must begin its line"));
        }
        let settings = last_of_each([&defaults, own].concat());
        if !head.is("DEFAULT") {
            filled.push(Record([head.clone()].into_iter().chain(settings).collect()));
        } else if settings.len() > MAX_DEFAULTS {
            return Err(head.error(format!("more defaults than the limit of {MAX_DEFAULTS}")));
        } else {
            defaults = settings;
        }
    }
    Ok(filled)
}

fn last_of_each(settings: Vec<Setting>) -> Vec<Setting> {
    let last: BTreeMap<_, _> =
        settings.iter().enumerate().map(|(at, setting)| (setting.key.to_lowercase(), at)).collect();
    let kept = settings.into_iter().enumerate().filter(|(at, setting)| last[&setting.key.to_lowercase()] == *at);
    kept.map(|(_, setting)| setting).collect()
}
