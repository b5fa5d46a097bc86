//! `easy`: jobs start in order, and a later job starts early only if the first could still start at the time
//! reserved for it.

mod backlog;
mod by_arrival;
mod by_rank;
mod line;
mod reservation;

use rgpusim_sim::{Fault, Job, JobId, Queue, Round, Running, View};

use super::ranking::Ranking;
use crate::{Options, Priority};
use by_arrival::ByArrival;
use by_rank::ByRank;

pub(crate) struct Easy {
    priority: Priority,
    takes_first: bool,
    /// Chosen in the first round, when the cluster's partitions are known.
    queue: Option<Box<dyn Queue>>,
    first_arrivals: Vec<JobId>,
}

impl Easy {
    pub(crate) fn new(options: &Options) -> Self {
        Self {
            priority: options.priority,
            takes_first: options.selection.takes_first(),
            queue: None,
            first_arrivals: Vec::new(),
        }
    }
}

impl Queue for Easy {
    fn arrived(&mut self, job: Job<'_>) {
        match &mut self.queue {
            Some(queue) => queue.arrived(job),
            None => self.first_arrivals.push(job.id()),
        }
    }

    fn ended(&mut self, job: Running<'_>, view: &View<'_>) {
        self.queue.iter_mut().for_each(|queue| queue.ended(job, view));
    }

    fn migrated(&mut self, before: Running<'_>, after: Running<'_>, view: &View<'_>) {
        self.queue.iter_mut().for_each(|queue| queue.migrated(before, after, view));
    }

    fn schedule(&mut self, round: &mut Round<'_>) -> Result<(), Fault> {
        let queue = self.queue.get_or_insert_with(|| {
            let (ranking, view) = (Ranking::by_priority(self.priority), round.view());
            let mut queue: Box<dyn Queue> = if ranking.is_by_arrival(view.cluster()) {
                Box::new(ByArrival::new(self.takes_first))
            } else {
                Box::new(ByRank::new(ranking))
            };
            self.first_arrivals.drain(..).for_each(|id| queue.arrived(view.job(id)));
            queue
        });
        queue.schedule(round)
    }
}
