//! `greedy`: in order, every job that fits starts. Nothing is reserved, so a large job may starve.

use rgpusim_sim::{Decision, Fault, Job, Queue, Round, Running, View};

use super::ranking::{ByRequest, Ranking, Verdict};
use crate::Options;

pub(crate) struct Greedy(ByRequest);

impl Greedy {
    pub(crate) fn new(options: &Options) -> Self {
        Self(ByRequest::new(Ranking::by_priority(options.priority)))
    }
}

impl Queue for Greedy {
    fn arrived(&mut self, job: Job<'_>) {
        self.0.arrived(job);
    }

    fn ended(&mut self, job: Running<'_>, view: &View<'_>) {
        self.0.ended(job, view);
    }

    fn migrated(&mut self, _: Running<'_>, _: Running<'_>, _: &View<'_>) {
        self.0.freed();
    }

    fn schedule(&mut self, round: &mut Round<'_>) -> Result<(), Fault> {
        self.0.refresh(&round.view());
        self.0.walk(None, round, |id, round| {
            let (placement, view) = (round.placement(), round.view());
            let job = view.job(id);
            match placement.place(job.request(), &view) {
                None => Ok(Verdict::Misfit),
                Some(offer) if placement.declines(job.request(), job.walltime(), &offer, &view) => Ok(Verdict::TooLong),
                Some(offer) => round.decide(Decision::Start(id, offer)).map(|()| Verdict::Started),
            }
        })?;
        self.0.ranking().wake_to_reorder(round)
    }
}
