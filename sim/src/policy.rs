//! The traits that policies implement.

use crate::partition::Confined;
use crate::{Allocation, Fault, Job, JobId, Mapping, NodeId, NodeSet, Request, Round, Running, Scoring, Time, View};

/// What a queue tells the engine to do.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Decision {
    /// Start a waiting job here.
    Start(JobId, Allocation),
    /// End a running job now.
    Kill(JobId),
    /// Examine the queue at this later time, even if nothing else happens then.
    WakeAt(Time),
    /// Move a running job to the GPUs of this allocation, which has the same nodes. It keeps the GPUs that it leaves
    /// until their memory has been copied.
    Migrate(JobId, Allocation),
}

/// Decides when jobs start. One queue serves one run.
pub trait Queue {
    /// A job has arrived that can run on the empty cluster.
    fn arrived(&mut self, job: Job<'_>);

    /// A job has ended or was killed, and its resources are free.
    fn ended(&mut self, _job: Running<'_>, _view: &View<'_>) {}

    /// A running job has begun or ended a migration, which changed what it holds and when it is planned to end.
    fn migrated(&mut self, _before: Running<'_>, _after: Running<'_>, _view: &View<'_>) {}

    /// Examines the queue, after the ends and arrivals of an instant.
    fn schedule(&mut self, round: &mut Round<'_>) -> Result<(), Fault>;
}

/// Decides where a job runs, as a function of its request and a view that may be hypothetical.
pub trait Placement {
    /// Where the job would run, if it fits. Whether it fits must depend only on what is free, and neither freeing
    /// more nor asking for fewer CPUs or less memory may turn `Some` into `None`. To wait for anything else, decline.
    fn place(&self, request: &Request, view: &View<'_>) -> Option<Allocation>;

    /// Whether [`Placement::place`] would find room. Queues ask this far more often, so it may pay to override it.
    fn fits(&self, request: &Request, view: &View<'_>) -> bool {
        self.place(request, view).is_some()
    }

    /// A placement may say no here if it never declines, and its offers do not change with the time alone. The queues
    /// then ask it less.
    fn may_decline(&self) -> bool {
        true
    }

    /// Whether a job would rather wait than take `offer`. If it declines, so must one with a longer walltime.
    fn declines(&self, _request: &Request, _walltime: Time, _offer: &Allocation, _view: &View<'_>) -> bool {
        false
    }

    /// Whether a [`Mapping`] picks the GPU of each kernel. The allocation then says where each process starts, and may
    /// give a GPU to several of one job.
    fn is_pool(&self) -> bool {
        false
    }
}

/// Chooses among nodes that a placement finds equally good.
pub trait NodeSelection {
    /// Appends `count` distinct nodes of `candidates` to `chosen`. There are at least that many.
    fn select(&self, request: &Request, view: &View<'_>, candidates: &NodeSet, count: usize, chosen: &mut Vec<NodeId>);

    /// Whether `select` always takes the first candidates, so that a placement need not find the others.
    fn takes_first(&self) -> bool {
        false
    }

    /// A score by which the built-in placements choose nodes and GPUs, in place of `select` and `policy.sharing`.
    fn scoring(&self) -> Option<&dyn Scoring> {
        None
    }
}

/// A queue and a placement, under the name that errors give them.
pub struct Policy {
    pub(crate) name: String,
    pub(crate) queue: Box<dyn Queue>,
    pub(crate) placement: Box<dyn Placement>,
    pub(crate) mapping: Option<Box<dyn Mapping>>,
}

impl Policy {
    /// Joins any queue with any placement.
    pub fn new(name: impl Into<String>, queue: Box<dyn Queue>, placement: Box<dyn Placement>) -> Self {
        Self { name: name.into(), queue, placement: Box::new(Confined(placement)), mapping: None }
    }

    /// Pools the GPUs under a mapping, which needs kernel fidelity.
    #[must_use]
    pub fn with_mapping(self, mapping: Box<dyn Mapping>) -> Self {
        Self { mapping: Some(mapping), ..self }
    }

    /// Whether it has a mapping.
    pub fn is_pooled(&self) -> bool {
        self.mapping.is_some()
    }
}
