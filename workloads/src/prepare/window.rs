//! A time window on a trace.

use std::ops::Range;

use rand::RngExt;
use rgpusim_sim::{JobSpec, Time};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::random::{Purpose, Seed};

/// `workload.window`, on the trace's own clock.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Window {
    /// Becomes time zero.
    #[serde(default)]
    pub from: Time,
    /// Jobs that arrive at or after this are left out.
    pub to: Option<Time>,
    /// With this, each replication takes a stretch of this length, at a seeded place between `from` and `to`.
    pub length: Option<Time>,
}

impl Window {
    /// The part of a trace's `arrivals` in which a stretch may lie.
    pub fn room(&self, arrivals: Range<Time>) -> Range<Time> {
        self.from.max(arrivals.start)..self.to.map_or(arrivals.end, |to| to.min(arrivals.end))
    }

    /// A stretch of `length` at a place in `room`, evenly drawn in whole seconds.
    pub fn drawn(room: Range<Time>, length: Time, seed: Seed) -> Self {
        let slack = room.end - room.start - length;
        let from = room.start + slack.scaled(seed.stream(Purpose::Window).random()).rounded_down(Time::SECOND);
        Self { from, to: Some(from + length), length: None }
    }

    /// Keeps the jobs that arrive in the window. Those running or waiting when it opens arrive then, with the run time
    /// that they have left; returns how many they are. `starts` holds each job's recorded start, or is empty if the
    /// trace has none, and then jobs are taken to have started on arrival.
    pub fn cut(&self, jobs: &mut Vec<JobSpec>, starts: &[Time]) -> usize {
        let (mut starts, mut carried) = (starts.iter(), 0);
        jobs.retain_mut(|job| {
            let start = starts.next().copied().unwrap_or(job.submit);
            if job.submit < self.from {
                if start + job.runtime <= self.from {
                    return false;
                }
                let done = self.from - start;
                (job.runtime, job.walltime) = (job.runtime - done, job.walltime - done);
                // It arrives at another time than it did.
                job.observed_wait = None;
                carried += 1;
            }
            let is_kept = self.to.is_none_or(|to| job.submit < to);
            job.submit = job.submit - self.from;
            is_kept
        });
        carried
    }
}
