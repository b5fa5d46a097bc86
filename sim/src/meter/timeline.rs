//! Levels over time in bounded memory: when the bins run out, neighbours merge.

use crate::{Bin, Time};

const MAX_BINS: usize = 400;
/// 2^-9 s, so that the doubled widths come to whole seconds.
const FIRST_WIDTH: Time = Time::from_nanos(1_953_125);

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Levels {
    pub(super) waiting: f64,
    /// Local, remote, stranded and idle.
    pub(super) gpus: [f64; 4],
}

#[derive(Debug, Clone, Copy, Default)]
struct Totals {
    /// Levels times seconds.
    integral: Levels,
    completions: u64,
}

impl Totals {
    fn add(&mut self, levels: &Levels, weight: f64) {
        self.integral.waiting += levels.waiting * weight;
        self.integral.gpus.iter_mut().zip(levels.gpus).for_each(|(total, level)| *total += level * weight);
    }
}

pub(super) struct Timeline {
    start: Time,
    now: Time,
    width: Time,
    /// Never empty. The last bin holds `now`, which may be its very end.
    bins: Vec<Totals>,
}

impl Timeline {
    pub(super) fn new(start: Time) -> Self {
        Self { start, now: start, width: FIRST_WIDTH, bins: vec![Totals::default()] }
    }

    /// Books `levels` from the last time up to `to`.
    pub(super) fn extend(&mut self, to: Time, levels: Levels) {
        while to > self.edge(MAX_BINS) {
            self.merge_neighbours();
        }
        while self.now < to {
            if self.now == self.edge(self.bins.len()) {
                self.bins.push(Totals::default());
            }
            let (until, last) = (to.min(self.edge(self.bins.len())), self.bins.len() - 1);
            self.bins[last].add(&levels, (until - self.now).seconds());
            self.now = until;
        }
    }

    pub(super) fn count_completion(&mut self) {
        let last = self.bins.len() - 1;
        self.bins[last].completions += 1;
    }

    pub(super) fn finish(self) -> Vec<Bin> {
        let mut jobs_completed = 0;
        let bins = self.bins.iter().enumerate().map(|(index, totals)| {
            jobs_completed += totals.completions;
            let span = self.edge(index)..self.edge(index + 1).min(self.now);
            let seconds = (span.end - span.start).seconds();
            let [gpus_local, gpus_remote, gpus_stranded, gpus_idle] = totals.integral.gpus.map(|total| total / seconds);
            let jobs_waiting = totals.integral.waiting / seconds;
            Bin { span, jobs_completed, jobs_waiting, gpus_local, gpus_remote, gpus_stranded, gpus_idle }
        });
        bins.filter(|bin| !bin.span.is_empty()).collect()
    }

    fn edge(&self, index: usize) -> Time {
        self.start + Time::from_nanos(self.width.nanos().saturating_mul(index as u64))
    }

    fn merge_neighbours(&mut self) {
        let merge = |pair: &[Totals]| {
            let mut merged = Totals::default();
            for totals in pair {
                merged.add(&totals.integral, 1.0);
                merged.completions += totals.completions;
            }
            merged
        };
        self.bins = self.bins.chunks(2).map(merge).collect();
        self.width = self.width + self.width;
    }
}
