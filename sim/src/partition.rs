//! Partitions: the parts of a cluster to which jobs are submitted.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Allocation, Cluster, Constraint, JobSpec, NodeId, NodeSet, Placement, Request, Time, View};

/// A named set of nodes, with its limits. Partitions may overlap.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Partition {
    /// The name by which jobs ask for it.
    pub name: String,
    /// Its nodes.
    pub nodes: Vec<NodeId>,
    /// Whether it takes the jobs that name none.
    pub is_default: bool,
    /// The longest walltime that it admits.
    pub max_time: Option<Time>,
    /// Jobs of a higher tier go first, whatever their priority.
    pub tier: u16,
    /// Its part of a job's priority, against the greatest of the cluster's.
    pub job_factor: u16,
}

impl Partition {
    /// A partition with no limit, and Slurm's default tier and factor.
    pub fn new(name: &str, nodes: Vec<NodeId>) -> Self {
        Self { name: name.to_owned(), nodes, is_default: false, max_time: None, tier: 1, job_factor: 1 }
    }

    /// Whether a job names it, or names none and this is the default.
    pub fn takes(&self, job: &JobSpec) -> bool {
        job.partition.as_deref().map_or(self.is_default, |name| name == self.name)
    }
}

/// What a partition keeps its GPU jobs to. A job without GPUs always stays on its partition's nodes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Confinement {
    /// Its nodes and its GPUs.
    Strict,
    /// Its GPUs, driven from any node.
    AnyNode,
    /// Its nodes, which may drive any GPU.
    AnyGpu,
    /// Neither.
    Open,
}

/// Where one request may run. `None` is anywhere.
#[derive(Debug, Clone, Default)]
pub(crate) struct Bounds {
    pub(crate) partition: Option<usize>,
    /// Equal for equal partitions and constraints.
    pub(crate) id: usize,
    pub(crate) clients: Option<Arc<NodeSet>>,
    pub(crate) hosts: Option<Arc<NodeSet>>,
}

/// The bounds of each pair of a partition and a constraint that jobs have.
pub(crate) struct Partitions<'a> {
    cluster: &'a Cluster,
    by_name: FxHashMap<Option<&'a str>, usize>,
    ids: FxHashMap<(Option<usize>, Option<&'a Constraint>), usize>,
    /// By id, the nodes that meet the constraint, and those of them in the partition. `None` is every node.
    nodes: Vec<[Option<Arc<NodeSet>>; 2]>,
    confinement: Confinement,
}

impl<'a> Partitions<'a> {
    pub(crate) fn new(cluster: &'a Cluster, confinement: Confinement) -> Self {
        let numbered = || cluster.partitions().iter().enumerate();
        let named = numbered().map(|(index, partition)| (Some(partition.name.as_str()), index));
        let default = numbered().filter(|(_, partition)| partition.is_default).map(|(index, _)| (None, index));
        Self {
            cluster,
            by_name: named.chain(default).collect(),
            ids: FxHashMap::default(),
            nodes: Vec::new(),
            confinement,
        }
    }

    /// The partition that a job names, or else the default one.
    pub(crate) fn of(&self, job: &JobSpec) -> Option<usize> {
        self.by_name.get(&job.partition.as_deref()).copied()
    }

    pub(crate) fn bounds(&mut self, job: &'a JobSpec) -> Bounds {
        use Confinement::{AnyGpu, AnyNode, Strict};
        let (cluster, partition, constraint) = (self.cluster, self.of(job), job.constraint.as_deref());
        let id = *self.ids.entry((partition, constraint)).or_insert_with(|| {
            let mut meeting = cluster.all_nodes().clone();
            constraint.inspect(|constraint| meeting.retain(|node| constraint.is_met_by(cluster.features(node))));
            let members = |index: usize| NodeSet::of(cluster, cluster.partitions()[index].nodes.iter().copied());
            let mut members = partition.map_or_else(|| meeting.clone(), members);
            members.intersect(&meeting);
            self.nodes
                .push([meeting, members].map(|nodes| (nodes.len() < cluster.nodes().len()).then(|| Arc::new(nodes))));
            self.nodes.len() - 1
        });
        let nodes = |is_confined: bool| self.nodes[id][usize::from(is_confined)].clone();
        Bounds {
            partition,
            id,
            clients: nodes(job.shape.gpus == 0 || matches!(self.confinement, Strict | AnyGpu)),
            hosts: nodes(job.shape.gpus == 0 || matches!(self.confinement, Strict | AnyNode)),
        }
    }
}

/// A placement that sees only the GPUs that a job's partition allows.
pub(crate) struct Confined(pub(crate) Box<dyn Placement>);

impl Placement for Confined {
    fn place(&self, request: &Request, view: &View<'_>) -> Option<Allocation> {
        self.0.place(request, &view.confined(request))
    }

    fn fits(&self, request: &Request, view: &View<'_>) -> bool {
        self.0.fits(request, &view.confined(request))
    }

    fn may_decline(&self) -> bool {
        self.0.may_decline()
    }

    fn declines(&self, request: &Request, walltime: Time, offer: &Allocation, view: &View<'_>) -> bool {
        self.0.declines(request, walltime, offer, &view.confined(request))
    }

    fn is_pool(&self) -> bool {
        self.0.is_pool()
    }
}
