//! Policies by name.

use std::rc::Rc;

use rgpusim_sim::{Mapping, NodeSelection, Placement, Policy, Queue};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::mapping::{AdaptiveGreedy, AdaptiveRandom, GlobalReservation, Pinned, StateAware, StaticOffload};
use crate::placement::{Gres, GresShared, Pool, RgpuAdaptive, RgpuExclusive, RgpuShared};
use crate::queue::{Backfill, Conservative, Easy, Greedy, InOrder, Migrating, Priority, SlurmBackfill};
use crate::selection::{BestFit, FirstFit, FragmentationAware, LeastSlack, Slurm};

/// Which of the GPUs with room a sharing placement takes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Sharing {
    /// The least loaded.
    #[default]
    Spread,
    /// The fullest.
    Pack,
}

/// What an experiment's `[policy]` tells a queue, a placement or a mapping.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// `policy.select`.
    pub selection: Rc<dyn NodeSelection>,
    /// `policy.sharing`.
    pub sharing: Sharing,
    /// `policy.offload`.
    pub offload: f64,
    pub(crate) backfill: Backfill,
    pub(crate) priority: Priority,
}

/// The names and settings that make one policy.
#[derive(Debug, Clone, Copy)]
pub struct PolicyChoice<'a> {
    /// `policy.queue`.
    pub queue: &'a str,
    /// `policy.placement`.
    pub placement: &'a str,
    /// `policy.select`.
    pub select: &'a str,
    /// `policy.sharing`.
    pub sharing: Sharing,
    /// `policy.mapping`.
    pub mapping: &'a str,
    /// `policy.offload`.
    pub offload: f64,
    /// `policy.migrate`.
    pub migrate: bool,
    /// `[policy.backfill]`.
    pub backfill: Backfill,
    /// `[policy.priority]`.
    pub priority: Priority,
}

/// A name that the registry lacks.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct UnknownPolicy {
    /// `queue`, `placement`, `select` or `mapping`.
    pub key: &'static str,
    /// The name asked for.
    pub name: String,
    /// The names that it has.
    pub known: Vec<String>,
}

type Maker<T> = Box<dyn Fn(&Options) -> Box<T> + Send + Sync>;
type SelectionMaker = Box<dyn Fn() -> Rc<dyn NodeSelection> + Send + Sync>;

/// The policies that experiments can name. Each run makes its own instances. Of two with one name, the later counts.
pub struct Registry {
    queues: Vec<(String, Maker<dyn Queue>)>,
    placements: Vec<(String, Maker<dyn Placement>)>,
    selections: Vec<(String, SelectionMaker)>,
    mappings: Vec<(String, Maker<dyn Mapping>)>,
}

impl Registry {
    /// The policies that come with rgpusim.
    pub fn builtin() -> Self {
        Self { queues: Vec::new(), placements: Vec::new(), selections: Vec::new(), mappings: Vec::new() }
            .with_queue("fifo", InOrder::by_priority)
            .with_queue("easy", Easy::new)
            .with_queue("sjf", InOrder::by_walltime)
            .with_queue("slurm-backfill", SlurmBackfill::new)
            .with_queue("conservative", Conservative::new)
            .with_queue("greedy", Greedy::new)
            .with_placement("gres", Gres::new)
            .with_placement("gres-shared", GresShared::new)
            .with_placement("rgpu-exclusive", RgpuExclusive::new)
            .with_placement("rgpu-shared", RgpuShared::new)
            .with_placement("rgpu-adaptive", RgpuAdaptive::new)
            .with_placement("pool", Pool::new)
            .with_selection("first-fit", || FirstFit)
            .with_selection("best-fit", || BestFit)
            .with_selection("least-slack", LeastSlack::default)
            .with_selection("fragmentation-aware", FragmentationAware::default)
            .with_selection("slurm", || Slurm)
            .with_mapping("static", |_| Pinned)
            .with_mapping("static-offload", StaticOffload::new)
            .with_mapping("global-reservation", |_| GlobalReservation::default())
            .with_mapping("adaptive-greedy", |_| AdaptiveGreedy::default())
            .with_mapping("adaptive-random", |_| AdaptiveRandom::default())
            .with_mapping("state-aware", |_| StateAware::default())
    }

    /// Adds a value of `policy.queue`.
    #[must_use]
    pub fn with_queue<Q: Queue + 'static>(
        mut self,
        name: &str,
        make: impl Fn(&Options) -> Q + Send + Sync + 'static,
    ) -> Self {
        self.queues.push((name.to_owned(), Box::new(move |options| Box::new(make(options)))));
        self
    }

    /// Adds a value of `policy.placement`.
    #[must_use]
    pub fn with_placement<P: Placement + 'static>(
        mut self,
        name: &str,
        make: impl Fn(&Options) -> P + Send + Sync + 'static,
    ) -> Self {
        self.placements.push((name.to_owned(), Box::new(move |options| Box::new(make(options)))));
        self
    }

    /// Adds a value of `policy.mapping`.
    #[must_use]
    pub fn with_mapping<M: Mapping + 'static>(
        mut self,
        name: &str,
        make: impl Fn(&Options) -> M + Send + Sync + 'static,
    ) -> Self {
        self.mappings.push((name.to_owned(), Box::new(move |options| Box::new(make(options)))));
        self
    }

    /// Adds a value of `policy.select`.
    #[must_use]
    pub fn with_selection<S: NodeSelection + 'static>(
        mut self,
        name: &str,
        make: impl Fn() -> S + Send + Sync + 'static,
    ) -> Self {
        self.selections.push((name.to_owned(), Box::new(move || Rc::new(make()))));
        self
    }
}

impl<'a> PolicyChoice<'a> {
    /// A queue and a placement, with first fit and nothing else of note.
    pub fn plain(queue: &'a str, placement: &'a str) -> Self {
        let (select, sharing) = ("first-fit", Sharing::default());
        let (backfill, priority) = Default::default();
        Self { queue, placement, select, sharing, mapping: "static", offload: 0.0, migrate: false, backfill, priority }
    }

    /// A fresh policy for one run.
    pub fn build(&self, registry: &Registry) -> Result<Policy, UnknownPolicy> {
        let Self { sharing, offload, backfill, priority, .. } = *self;
        let selection = find("select", self.select, &registry.selections)?();
        let options = Options { selection, sharing, offload, backfill, priority };
        let queue = find("queue", self.queue, &registry.queues)?(&options);
        let placement = find("placement", self.placement, &registry.placements)?(&options);
        let mapping = find("mapping", self.mapping, &registry.mappings)?;
        let name = format!("`{}` with `{}` and `{}`", self.queue, self.placement, self.select);
        Ok(if placement.is_pool() {
            Policy::new(format!("{name}, mapped by `{}`,", self.mapping), queue, placement)
                .with_mapping(mapping(&options))
        } else {
            Policy::new(name, if self.migrate { Box::new(Migrating::new(queue)) } else { queue }, placement)
        })
    }
}

/// The keys of `[policy]` that name policies, each with its values.
pub fn policy_names(registry: &Registry) -> [(&'static str, Vec<&str>); 4] {
    fn names<T>(makers: &[(String, T)]) -> Vec<&str> {
        makers.iter().map(|(name, _)| name.as_str()).collect()
    }
    let Registry { queues, placements, selections, mappings } = registry;
    [
        ("queue", names(queues)),
        ("placement", names(placements)),
        ("select", names(selections)),
        ("mapping", names(mappings)),
    ]
}

fn find<'a, T>(key: &'static str, name: &str, makers: &'a [(String, T)]) -> Result<&'a T, UnknownPolicy> {
    makers.iter().rfind(|(known, _)| known == name).map(|(_, maker)| maker).ok_or_else(|| UnknownPolicy {
        key,
        name: name.to_owned(),
        known: makers.iter().map(|(known, _)| known.clone()).collect(),
    })
}
