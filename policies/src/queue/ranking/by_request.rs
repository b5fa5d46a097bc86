//! A walk along the queue that leaves out the jobs whose fate an earlier one with the same request has shown.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rgpusim_sim::{Fault, Job, JobId, RequestId, Round, Running, Time, View};
use rustc_hash::FxHashMap;

use super::walltime_tree::WalltimeTree;
use super::{Rank, Ranking};

/// What became of a job that was tried.
pub(in crate::queue) enum Verdict {
    Started,
    /// Its request fits nowhere, and cannot until something comes free.
    Misfit,
    /// It waits, and until another job starts, so would any with its request and no less walltime.
    TooLong,
    /// It waits, which says nothing of others.
    Waits,
}

/// A [`Ranking`], used in the same way, with a line for each request beside it.
pub(in crate::queue) struct ByRequest {
    ranking: Ranking,
    arrivals: Vec<JobId>,
    lines: Vec<Line>,
    line_of: FxHashMap<RequestId, usize>,
    /// The time that the ranks in the lines hold for.
    reckoned: Time,
    /// Each line with a job is in one of these, by whether it is known to be a misfit.
    hopeful: Vec<usize>,
    misfits: Vec<usize>,
    /// The walk's next job in each line, and some that are out of date. It is kept for its memory.
    ahead: BinaryHeap<Reverse<(Rank, usize)>>,
}

struct Line {
    /// Any job that has had the line's request.
    sample: JobId,
    jobs: WalltimeTree,
    is_listed: bool,
    is_misfit: bool,
    /// In a walk, the next job to try, and the walltime from which jobs are left out.
    next: Option<Rank>,
    too_long: Option<Time>,
}

impl Line {
    fn new(sample: JobId) -> Self {
        Self { sample, jobs: WalltimeTree::default(), is_listed: false, is_misfit: false, next: None, too_long: None }
    }
}

impl ByRequest {
    pub(in crate::queue) fn new(ranking: Ranking) -> Self {
        let (arrivals, lines, line_of, reckoned, hopeful, misfits, ahead) = Default::default();
        Self { ranking, arrivals, lines, line_of, reckoned, hopeful, misfits, ahead }
    }

    pub(in crate::queue) fn ranking(&self) -> &Ranking {
        &self.ranking
    }

    pub(in crate::queue) fn arrived(&mut self, job: Job<'_>) {
        self.ranking.arrived(job);
        self.arrivals.push(job.id());
    }

    pub(in crate::queue) fn started(&mut self, rank: Rank, view: &View<'_>) {
        self.ranking.started(rank, view);
        self.lines[self.line_of[&view.job(rank.job).request().id()]].jobs.remove(rank);
    }

    pub(in crate::queue) fn ended(&mut self, job: Running<'_>, view: &View<'_>) {
        self.ranking.ended(job, view);
        self.freed();
    }

    /// Something has come free.
    pub(in crate::queue) fn freed(&mut self) {
        self.misfits.iter().for_each(|&line| self.lines[line].is_misfit = false);
        self.hopeful.append(&mut self.misfits);
    }

    pub(in crate::queue) fn refresh(&mut self, view: &View<'_>) {
        self.ranking.refresh(view);
        if std::mem::replace(&mut self.reckoned, self.ranking.reckoned) != self.reckoned {
            self.hopeful.iter().chain(&self.misfits).for_each(|&line| self.lines[line].jobs = WalltimeTree::default());
            self.arrivals = self.ranking.iter().map(|rank| rank.job).collect();
        }
        for job in self.arrivals.drain(..).map(|id| view.job(id)) {
            let index = *self.line_of.entry(job.request().id()).or_insert(self.lines.len());
            self.lines.resize_with(self.lines.len().max(index + 1), || Line::new(job.id()));
            let line = &mut self.lines[index];
            line.jobs.insert(self.ranking.rank(job, view.cluster()), job.walltime());
            if !std::mem::replace(&mut line.is_listed, true) {
                self.hopeful.push(index);
            }
        }
    }

    /// Tries the jobs after `passed` in order, but for those that an earlier verdict covers.
    pub(in crate::queue) fn walk(
        &mut self,
        passed: Option<Rank>,
        round: &mut Round<'_>,
        mut try_job: impl FnMut(JobId, &mut Round<'_>) -> Result<Verdict, Fault>,
    ) -> Result<(), Fault> {
        for place in 0..self.hopeful.len() {
            // Most lines of a long queue do not fit, and asking is quicker than finding their first jobs.
            let (index, view) = (self.hopeful[place], round.view());
            if round.placement().fits(view.job(self.lines[index].sample).request(), &view) {
                self.advance(index, passed, None);
            } else {
                self.lines[index].is_misfit = true;
            }
        }
        let mut shortened = Vec::new();
        while let Some(Reverse((rank, line))) = self.ahead.pop() {
            if self.lines[line].next.take_if(|next| *next == rank).is_none() {
                continue;
            }
            match try_job(rank.job, round)? {
                Verdict::Started => {
                    self.started(rank, &round.view());
                    shortened.drain(..).chain([line]).for_each(|line| self.advance(line, Some(rank), None));
                }
                Verdict::Misfit => self.lines[line].is_misfit = true,
                Verdict::TooLong => {
                    shortened.extend(self.lines[line].too_long.is_none().then_some(line));
                    self.advance(line, Some(rank), Some(round.view().job(rank.job).walltime()));
                }
                Verdict::Waits => self.advance(line, Some(rank), self.lines[line].too_long),
            }
        }
        self.hopeful.retain(|&index| {
            let line = &mut self.lines[index];
            line.is_listed = !line.jobs.is_empty();
            line.is_misfit &= line.is_listed;
            self.misfits.extend(line.is_misfit.then_some(index));
            line.is_listed && !line.is_misfit
        });
        Ok(())
    }

    fn advance(&mut self, index: usize, passed: Option<Rank>, too_long: Option<Time>) {
        let line = &mut self.lines[index];
        (line.next, line.too_long) = (line.jobs.first_after(passed, too_long.unwrap_or(Time::MAX)), too_long);
        self.ahead.extend(line.next.map(|next| Reverse((next, index))));
    }
}
