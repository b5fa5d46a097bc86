//! The keys of an experiment file, once `defaults.toml` has filled the gaps.

use std::collections::BTreeMap;

use rgpusim_files::{Count, Fraction, Positive};
use rgpusim_policies::{Backfill, PolicyChoice, Priority, Sharing};
use rgpusim_sim::{Bytes, ClusterSpec, Confinement, Cpus, Design, Fidelity, GpuQueue, Power, Rate, Time};
use rgpusim_workloads::{GpuFraction, GpuModelEntry, NodeFormat, TraceFormat, Window, schema};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::plan::PlanConfig;

pub(crate) type Replications = Count<1, 10_000>;
type Ports = Count<1, { ClusterSpec::MAX_GPUS_PER_NODE }>;
type Nodes = Count<1, { ClusterSpec::MAX_SIZE }>;

/// Fields with a leading underscore are read from the document, where their places are.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Config {
    #[serde(rename = "format")]
    #[schemars(with = "Count<1, 1>")]
    _format: IgnoredAny,
    pub(crate) seed: u64,
    #[serde(rename = "replications")]
    #[schemars(with = "Replications")]
    _replications: IgnoredAny,
    /// Adds replications until the intervals are narrow enough.
    #[serde(rename = "precision")]
    _precision: Option<crate::Precision>,
    /// The series that the others are compared with: a value of a swept `policy` key, several with ` / ` between, or a
    /// variant's name. By default it is the first series under `gres`, or else the first.
    pub(crate) baseline: Option<String>,
    pub(crate) cluster: ClusterConfig,
    #[serde(default)]
    pub(crate) gpu_models: BTreeMap<String, GpuModelEntry>,
    pub(crate) workload: WorkloadConfig,
    #[serde(rename = "apps")]
    #[schemars(schema_with = "crate::schema::apps")]
    _apps: Option<BTreeMap<String, IgnoredAny>>,
    pub(crate) policy: PolicyConfig,
    pub(crate) model: ModelConfig,
    pub(crate) timeline: Option<TimelineConfig>,
    /// What `rgpusim plan` looks for.
    #[serde(default)]
    pub(crate) plan: PlanConfig,
    #[serde(rename = "sweep")]
    #[schemars(with = "BTreeMap<String, Value>")]
    _sweep: Option<IgnoredAny>,
    #[serde(rename = "variants")]
    #[schemars(with = "Vec<BTreeMap<String, Value>>")]
    _variants: Option<IgnoredAny>,
    #[serde(rename = "provenance")]
    #[schemars(with = "Value")]
    _provenance: Option<IgnoredAny>,
}

impl Config {
    /// What the experiment says of a GPU model, in any letter case.
    pub(crate) fn gpu_model(&self, name: &str) -> Option<&GpuModelEntry> {
        self.gpu_models.iter().rfind(|(stated, _)| stated.to_lowercase() == name.to_lowercase()).map(|(_, entry)| entry)
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ClusterConfig {
    /// What calls and copies cost on every GPU: a built-in name or a file. Left out, each model has its own.
    #[serde(rename = "calibration")]
    _calibration: Option<String>,
    #[serde(default)]
    pub(crate) nodes: Vec<NodeGroup>,
    #[serde(rename = "nodes_file")]
    _nodes_file: Option<String>,
    #[serde(rename = "slurm_conf")]
    _slurm_conf: Option<String>,
    pub(crate) nodes_format: Option<NodeFormat>,
    #[serde(rename = "nodes_columns")]
    #[schemars(with = "Value")]
    _nodes_columns: Option<IgnoredAny>,
    #[serde(default)]
    pub(crate) unstated: UnstatedConfig,
    #[serde(default)]
    pub(crate) partitions: Vec<PartitionConfig>,
    pub(crate) sample_nodes: Option<Nodes>,
    /// Costs that replace the calibration's, by its keys: `remote.sync_call = "12 us"`.
    #[serde(rename = "costs")]
    #[schemars(with = "BTreeMap<String, Value>")]
    _costs: Option<BTreeMap<String, IgnoredAny>>,
    /// The design of the remoting layer.
    pub(crate) remoting: Design,
    pub(crate) network: NetworkConfig,
    pub(crate) power: Option<PowerConfig>,
    /// The CPUs that a job holds on a lender for each GPU that it borrows there. Left out, none.
    pub(crate) serving_cpus: Option<Cpus>,
    /// A node list that says how many of its GPUs each node keeps, once the jobs' arrivals and shapes are fixed.
    #[serde(rename = "layout")]
    _layout: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NodeGroup {
    pub(crate) name: String,
    pub(crate) count: Option<Count<0, { ClusterSpec::MAX_SIZE }>>,
    pub(crate) cpus: Cpus,
    pub(crate) memory: Option<Bytes>,
    #[serde(default)]
    pub(crate) gpus: Count<0, { ClusterSpec::MAX_GPUS_PER_NODE }>,
    pub(crate) gpu_memory: Option<Bytes>,
    pub(crate) gpu_model: Option<String>,
    pub(crate) weight: Option<u32>,
    /// The words by which a job's constraint can ask for these nodes.
    #[serde(default)]
    pub(crate) features: Vec<String>,
    /// Ports of the link's rate. Left out, 1.
    pub(crate) ports: Option<Ports>,
}

/// What nodes have where their list does not say.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct UnstatedConfig {
    pub(crate) cpus: Option<Cpus>,
    pub(crate) cpus_per_gpu: Option<Cpus>,
    pub(crate) memory: Option<Bytes>,
    pub(crate) gpu_memory: Option<Bytes>,
    pub(crate) gpu_model: Option<String>,
    /// Of the nodes that have GPUs.
    pub(crate) ports: Option<Ports>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct PartitionConfig {
    pub(crate) name: String,
    pub(crate) nodes: String,
    #[serde(default)]
    pub(crate) default: bool,
    pub(crate) max_time: Option<Time>,
    pub(crate) tier: Option<Count<0, 65_535>>,
    pub(crate) job_factor: Option<Count<0, 65_535>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NetworkConfig {
    /// A built-in name or a file. Left out, the link of the newest GPU model's time.
    #[serde(rename = "link")]
    _link: Option<String>,
    pub(crate) bandwidth: Option<Rate>,
    pub(crate) latency: Option<Time>,
    pub(crate) queueing: Option<Time>,
    pub(crate) gpu_link: Option<Rate>,
    pub(crate) topology: TopologyKind,
    pub(crate) nodes_per_switch: Option<Nodes>,
    pub(crate) oversubscription: Option<Positive>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum TopologyKind {
    Switch,
    FatTree,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct PowerConfig {
    pub(crate) node_idle: Power,
    pub(crate) cpu_busy: Power,
    /// Left out, each model's own.
    pub(crate) gpu_idle: Option<Power>,
    /// Left out, each model's limit.
    pub(crate) gpu_busy: Option<Power>,
    /// A node is powered down once no job has used it or its GPUs for this long. Left out, never.
    pub(crate) node_off_after: Option<Time>,
    /// The whole draw of a node that is off, its GPUs included.
    pub(crate) node_off: Option<Power>,
    /// A GPU is powered down once no job has held it for this long. Left out, never.
    pub(crate) gpu_off_after: Option<Time>,
    /// The draw of a GPU that is off, in a node that is on.
    pub(crate) gpu_off: Option<Power>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct WorkloadConfig {
    #[serde(rename = "trace")]
    _trace: Option<String>,
    pub(crate) format: Option<TraceFormat>,
    #[serde(rename = "columns")]
    #[schemars(with = "Value")]
    _columns: Option<IgnoredAny>,
    #[serde(rename = "generate")]
    #[schemars(schema_with = "schema::generator")]
    _generate: Option<IgnoredAny>,
    #[serde(rename = "jobs")]
    #[schemars(schema_with = "schema::groups")]
    _jobs: Option<IgnoredAny>,
    #[serde(rename = "apps")]
    _apps: Option<BTreeMap<String, f64>>,
    #[serde(rename = "multi_gpu_apps")]
    _multi_gpu_apps: Option<BTreeMap<String, f64>>,
    #[serde(rename = "fill")]
    #[schemars(schema_with = "schema::fill")]
    _fill: Option<IgnoredAny>,
    #[serde(rename = "states")]
    #[schemars(with = "Value")]
    _states: Option<IgnoredAny>,
    pub(crate) exact_walltimes: bool,
    /// Whether a log's own waits say what the run must come near, for a comparison to hold.
    pub(crate) replay: bool,
    /// The link on which the run times hold. Left out, the experiment's, or the fastest if that is swept.
    pub(crate) recorded_link: Option<String>,
    /// The GPU model on which they hold, unless a log names one. Left out, the commonest, or the slowest if that is swept.
    pub(crate) recorded_gpu: Option<String>,
    pub(crate) gpu_fraction: GpuFraction,
    pub(crate) window: Option<Window>,
    pub(crate) max_runtime: Option<Time>,
    /// Left out, a job that one series cannot run is set aside in all. With `true` it is taken out of the whole sweep.
    pub(crate) common_jobs: Option<bool>,
    pub(crate) load: Option<Positive>,
    pub(crate) load_basis: LoadBasis,
    pub(crate) reshape: bool,
    pub(crate) pack_to: Option<Positive>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LoadBasis {
    Unswept,
    Each,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct PolicyConfig {
    pub(crate) queue: String,
    pub(crate) placement: String,
    pub(crate) select: String,
    sharing: Sharing,
    pub(crate) max_jobs_per_gpu: Option<Count<1, 1_000_000>>,
    pub(crate) mapping: String,
    offload: Fraction,
    pub(crate) migrate: bool,
    pub(crate) status: StatusConfig,
    pub(crate) partitions: Confinement,
    pub(crate) kill_at_walltime: bool,
    backfill: Backfill,
    pub(crate) priority: Priority,
}

impl PolicyConfig {
    pub(crate) fn choice(&self) -> PolicyChoice<'_> {
        let Self { queue, placement, select, mapping, .. } = self;
        let (&Self { sharing, migrate, backfill, priority, .. }, offload) = (self, self.offload.get());
        PolicyChoice { queue, placement, select, sharing, mapping, offload, migrate, backfill, priority }
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct StatusConfig {
    pub(crate) refresh: Time,
    pub(crate) busy_seen_idle: Fraction,
    pub(crate) idle_seen_busy: Fraction,
    pub(crate) round_trip: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ModelConfig {
    pub(crate) fidelity: Fidelity,
    pub(crate) gpu_queue: GpuQueue,
    pub(crate) horizon: Option<Time>,
    pub(crate) warmup: Time,
    pub(crate) tolerance: Positive,
    pub(crate) local_contention: Option<bool>,
    pub(crate) max_kernels: f64,
    /// Whether to find the highest load that each series sustains.
    pub(crate) capacity: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TimelineConfig {
    #[serde(default)]
    pub(crate) from: Time,
    pub(crate) to: Time,
}
