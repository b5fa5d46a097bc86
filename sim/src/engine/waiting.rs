//! The jobs that have arrived and not started.

use crate::JobId;

/// Jobs join in the order of their ids, so the first one only moves forward.
#[derive(Default)]
pub(super) struct Waiting {
    is_waiting: Vec<bool>,
    first: usize,
    len: usize,
}

impl Waiting {
    pub(super) fn push(&mut self, job: JobId) {
        if self.len == 0 {
            self.first = job.index();
        }
        self.is_waiting.resize(job.index(), false);
        self.is_waiting.push(true);
        self.len += 1;
    }

    pub(super) fn contains(&self, job: JobId) -> bool {
        self.is_waiting.get(job.index()) == Some(&true)
    }

    /// The job must be waiting.
    pub(super) fn remove(&mut self, job: JobId) {
        self.is_waiting[job.index()] = false;
        self.len -= 1;
        while self.len > 0 && !self.is_waiting[self.first] {
            self.first += 1;
        }
    }

    pub(super) fn first(&self) -> Option<JobId> {
        (self.len > 0).then_some(JobId(self.first as u32))
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }
}
