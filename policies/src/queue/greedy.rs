//! `greedy`: in order, every job that fits starts. Nothing is reserved, so a large job may starve.

use rgpusim_sim::{Decision, Fault, Job, Queue, Round, Running, View};

use super::misfits::Misfits;
use super::ranking::Ranking;
use crate::Options;

pub(crate) struct Greedy(Ranking);

impl Greedy {
    pub(crate) fn new(options: &Options) -> Self {
        Self(Ranking::by_priority(options.priority))
    }
}

impl Queue for Greedy {
    fn arrived(&mut self, job: Job<'_>) {
        self.0.arrived(job);
    }

    fn ended(&mut self, job: Running<'_>, view: &View<'_>) {
        self.0.ended(job, view);
    }

    fn schedule(&mut self, round: &mut Round<'_>) -> Result<(), Fault> {
        self.0.refresh(&round.view());
        let (placement, mut misfits) = (round.placement(), Misfits::default());
        for rank in self.0.iter().collect::<Vec<_>>() {
            let view = round.view();
            let (request, walltime) = (view.job(rank.job).request(), view.job(rank.job).walltime());
            let Some(offer) = misfits.place(placement, request, &view) else {
                continue;
            };
            if !placement.declines(request, walltime, &offer, &view) {
                round.decide(Decision::Start(rank.job, offer))?;
                self.0.started(rank, &round.view());
            }
        }
        self.0.wake_to_reorder(round)
    }
}
