//! The waiting jobs, in a line for each request and a family of lines for each need of nodes and GPUs.

use std::cell::Cell;

use rgpusim_sim::{Job, Request, RequestId, Time};
use rustc_hash::FxHashMap;

use super::line::Line;
use crate::queue::ranking::Rank;

/// Lines and families are kept when they run empty, and go by their places in these lists.
#[derive(Default)]
pub(super) struct Backlog {
    lines: Vec<Entry>,
    line_of: FxHashMap<RequestId, usize>,
    families: Vec<Family>,
    family_of: FxHashMap<RequestId, usize>,
    /// The families in which a job waits.
    active: Vec<usize>,
    /// How often something has come free.
    ends: u64,
}

struct Entry {
    line: Line,
    misfit: Misfit,
    family: usize,
    /// Where it stands in its family, unless it is empty.
    soonest: Option<Time>,
}

#[derive(Default)]
pub(super) struct Family {
    /// In order.
    lines: Vec<(Time, usize)>,
    pub(super) misfit: Misfit,
}

/// The backlog's `ends` when a request was found not to fit. It cannot fit until something comes free.
#[derive(Default)]
pub(super) struct Misfit(Cell<Option<u64>>);

impl Backlog {
    pub(super) fn extend<'a>(&mut self, jobs: impl Iterator<Item = (Rank, Job<'a>)>) {
        let mut shuffled = Vec::new();
        for (rank, job) in jobs {
            let place = self.change(job.request(), |line| line.push(rank, job.walltime()));
            shuffled.extend(self.lines[place].line.is_shuffled().then_some(place));
        }
        shuffled.into_iter().for_each(|place| self.lines[place].line.sort());
    }

    /// The job need not be there.
    pub(super) fn remove(&mut self, rank: Rank, request: &Request) {
        if !self.active.is_empty() {
            self.change(request, |line| line.remove(rank));
        }
    }

    pub(super) fn clear(&mut self) {
        for (_, place) in self.active.drain(..).flat_map(|family| std::mem::take(&mut self.families[family].lines)) {
            (self.lines[place].line, self.lines[place].soonest) = Default::default();
        }
    }

    /// Gives the place of the request's line.
    fn change(&mut self, request: &Request, change: impl FnOnce(&mut Line)) -> usize {
        let place = *self.line_of.entry(request.id()).or_insert_with(|| {
            let family = *self.family_of.entry(request.family()).or_insert(self.families.len());
            self.families.resize_with(self.family_of.len(), Family::default);
            self.lines.push(Entry { line: Line::default(), misfit: Misfit::default(), family, soonest: None });
            self.lines.len() - 1
        });
        let Entry { line, family, soonest, .. } = &mut self.lines[place];
        change(line);
        let new = line.shortest().map(|walltime| walltime.scaled(request.least_stretch()));
        let old = std::mem::replace(soonest, new);
        if old == new {
            return place;
        }
        let lines = &mut self.families[*family].lines;
        let rank = |lines: &[(Time, usize)], soonest| lines.partition_point(|&other| other < (soonest, place));
        match old {
            Some(old) => drop(lines.remove(rank(lines, old))),
            None if lines.is_empty() => self.active.push(*family),
            None => {}
        }
        match new {
            Some(new) => lines.insert(rank(lines, new), (new, place)),
            None if lines.is_empty() => self.active.retain(|active| active != family),
            None => {}
        }
        place
    }

    pub(super) fn forget_misfits(&mut self) {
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
        self.active.iter().map(|&family| &self.families[family]).filter(|family| self.may_fit(&family.misfit))
    }

    /// The lines that may fit, each with the least time that one of its jobs can be expected to take, in that order.
    pub(super) fn lines<'a>(&'a self, family: &'a Family) -> impl Iterator<Item = (Time, &'a Line, &'a Misfit)> {
        let lines = family.lines.iter().map(|&(soonest, line)| (soonest, &self.lines[line]));
        lines
            .filter(|(_, entry)| self.may_fit(&entry.misfit))
            .map(|(soonest, entry)| (soonest, &entry.line, &entry.misfit))
    }
}
