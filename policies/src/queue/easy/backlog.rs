//! The waiting jobs, in a line for each request and a family of lines for each need of nodes and GPUs.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use rgpusim_sim::{Job, JobId, Request, RequestId, Time};
use rustc_hash::FxHashMap;

use super::line::Line;

#[derive(Default)]
pub(super) struct Backlog {
    order: BTreeSet<JobId>,
    families: BTreeMap<RequestId, Family>,
    /// Where each line stands in its family.
    soonest: FxHashMap<RequestId, Time>,
    /// How many jobs have ended.
    ends: u64,
}

#[derive(Default)]
pub(super) struct Family {
    lines: BTreeMap<(Time, RequestId), (Line, Misfit)>,
    pub(super) misfit: Misfit,
}

/// The number of ends at which a request was found not to fit. It cannot fit before the next.
#[derive(Default)]
pub(super) struct Misfit(Cell<Option<u64>>);

impl Backlog {
    pub(super) fn push(&mut self, job: Job<'_>) {
        self.order.insert(job.id());
        self.change(job.request(), |line| line.push(job.id(), job.walltime()));
    }

    pub(super) fn remove(&mut self, job: Job<'_>) {
        self.order.remove(&job.id());
        self.change(job.request(), |line| line.remove(job.id()));
    }

    fn change(&mut self, request: &Request, change: impl FnOnce(&mut Line)) {
        let lines = &mut self.families.entry(request.family()).or_default().lines;
        let old = self.soonest.remove(&request.id()).and_then(|soonest| lines.remove(&(soonest, request.id())));
        let (mut line, misfit) = old.unwrap_or_default();
        change(&mut line);
        if let Some(soonest) = line.shortest().map(|walltime| walltime.scaled(request.least_stretch())) {
            self.soonest.insert(request.id(), soonest);
            lines.insert((soonest, request.id()), (line, misfit));
        } else if lines.is_empty() {
            self.families.remove(&request.family());
        }
    }

    pub(super) fn first(&self) -> Option<JobId> {
        self.order.first().copied()
    }

    pub(super) fn count_end(&mut self) {
        self.ends += 1;
    }

    pub(super) fn mark(&self, misfit: &Misfit) {
        misfit.0.set(Some(self.ends));
    }

    fn may_fit(&self, misfit: &Misfit) -> bool {
        misfit.0.get() != Some(self.ends)
    }

    /// The families that may fit.
    pub(super) fn families(&self) -> impl Iterator<Item = &Family> {
        self.families.values().filter(|family| self.may_fit(&family.misfit))
    }

    /// The lines that may fit, each with the least time that one of its jobs can be expected to take, in that order.
    pub(super) fn lines<'a>(&'a self, family: &'a Family) -> impl Iterator<Item = (Time, &'a Line, &'a Misfit)> {
        let lines = family.lines.iter().map(|(&(soonest, _), (line, misfit))| (soonest, line, misfit));
        lines.filter(|(.., misfit)| self.may_fit(misfit))
    }
}
