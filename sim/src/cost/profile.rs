//! A request's app, on this cluster.

use std::sync::Arc;

use crate::Program;
use crate::app::{Conduct, Demand, Overlap, Tolls};

/// What a request's app demands of a local and of a remote GPU.
#[derive(Debug, Clone)]
pub(crate) struct Profile {
    /// Where the steps overlap, these two are steps in series that take as long alone.
    pub(super) local: Demand,
    pub(super) remote: Demand,
    /// Local and remote, if they do.
    pub(super) overlaps: Option<Arc<[Overlap; 2]>>,
    pub(crate) program: Option<Arc<Program>>,
    /// The seconds on the host that hold a job to its part of a GPU's time.
    pub(crate) padding: f64,
    /// The seconds of its exchange here.
    pub(super) exchange: f64,
    /// The cycle on local GPUs of its own, in the shape that the job asked for, in seconds.
    pub(super) local_cycle: f64,
    /// What its exchange takes longer here: on more nodes than it asked for, or on another link than was recorded.
    pub(super) extra_exchange: f64,
    /// On the fastest GPUs, all in one host, by the cheaper path.
    pub(super) least_cycle: f64,
    pub(crate) conduct: Conduct,
}

impl Profile {
    pub(crate) fn demand(&self, is_remote: bool) -> &Demand {
        if is_remote { &self.remote } else { &self.local }
    }

    pub(super) fn overlap(&self, is_remote: bool) -> Option<&Overlap> {
        self.overlaps.as_ref().map(|overlaps| &overlaps[usize::from(is_remote)])
    }

    pub(crate) fn tolls(&self, is_remote: bool) -> Tolls {
        self.overlap(is_remote).map(|overlap| overlap.tolls).unwrap_or_default()
    }

    pub(crate) fn local_cycle(&self) -> f64 {
        self.local_cycle
    }

    /// The part of the local cycle that is kernel.
    pub(crate) fn duty(&self) -> f64 {
        self.local.kernel / self.local_cycle
    }

    /// The stretch on local GPUs of its own with this speed, on an idle network.
    pub(crate) fn local_stretch(&self, speed: f64) -> f64 {
        self.stretch(match self.overlap(false) {
            Some(overlap) => self.padding + overlap.alone(self.local.kernel / speed, self.exchange),
            None => self.local_cycle + self.extra_exchange + self.local.kernel * (speed.recip() - 1.0),
        })
    }

    pub(crate) fn least_stretch(&self) -> f64 {
        self.least_cycle / self.local_cycle * (1.0 - 1e-9)
    }

    /// A cycle against the local one. Rounding must not cost a local job a nanosecond.
    pub(crate) fn stretch(&self, cycle: f64) -> f64 {
        let stretch = cycle / self.local_cycle;
        if (stretch - 1.0).abs() < 1e-12 { 1.0 } else { stretch }
    }
}
