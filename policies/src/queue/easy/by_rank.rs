//! EASY under priorities or tiers, which tries the waiting jobs one by one.

use rgpusim_sim::{Allocation, Decision, Fault, Job, Queue, Round, Running, View};

use super::reservation::Reservation;
use crate::queue::misfits::Misfits;
use crate::queue::ranking::{Rank, Ranking};

pub(super) struct ByRank {
    ranking: Ranking,
    /// Made when a job first could overtake another.
    reservation: Option<Reservation>,
}

impl ByRank {
    pub(super) fn new(ranking: Ranking) -> Self {
        Self { ranking, reservation: None }
    }

    fn start(&mut self, round: &mut Round<'_>, rank: Rank, allocation: Allocation) -> Result<(), Fault> {
        round.decide(Decision::Start(rank.job, allocation))?;
        self.ranking.started(rank, &round.view());
        match (&mut self.reservation, round.running(rank.job)) {
            (Some(reservation), Some(job)) => reservation.future.started(job, round.view().cluster()),
            _ => Ok(()),
        }
    }

    fn backfill(&mut self, round: &mut Round<'_>, first: Rank) -> Result<(), Fault> {
        let (placement, mut misfits, mut is_reserved) = (round.placement(), Misfits::default(), false);
        for rank in self.ranking.iter().skip(1).collect::<Vec<_>>() {
            let view = round.view();
            let (request, walltime) = (view.job(rank.job).request(), view.job(rank.job).walltime());
            let Some(offer) = misfits.place(placement, request, &view) else {
                continue;
            };
            let reservation = self.reservation.get_or_insert_with(|| Reservation::new(&view));
            if !std::mem::replace(&mut is_reserved, true) {
                reservation.reserve(view.job(first.job), placement, &view)?;
            }
            if let Some(allocation) = reservation.gap(request, offer, placement, view).allocation(walltime).cloned() {
                self.start(round, rank, allocation)?;
                self.reservation.iter_mut().for_each(|reservation| reservation.choose_nodes(placement, &round.view()));
            }
        }
        Ok(())
    }
}

impl Queue for ByRank {
    fn arrived(&mut self, job: Job<'_>) {
        self.ranking.arrived(job);
    }

    fn ended(&mut self, job: Running<'_>, view: &View<'_>) {
        self.ranking.ended(job, view);
        self.reservation.iter_mut().for_each(|reservation| reservation.future.ended(job, view.cluster()));
    }

    fn migrated(&mut self, before: Running<'_>, after: Running<'_>, view: &View<'_>) {
        self.reservation.iter_mut().for_each(|reservation| reservation.future.migrated(before, after, view.cluster()));
    }

    fn schedule(&mut self, round: &mut Round<'_>) -> Result<(), Fault> {
        self.ranking.refresh(&round.view());
        while let Some(first) = self.ranking.first_outside(&[]) {
            let Some(offer) = round.offer(first.job) else {
                self.backfill(round, first)?;
                break;
            };
            self.start(round, first, offer)?;
        }
        self.ranking.wake_to_reorder(round)
    }
}
