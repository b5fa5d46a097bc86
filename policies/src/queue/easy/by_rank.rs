//! EASY under priorities or tiers, which tries the waiting jobs in their order.

use rgpusim_sim::{Allocation, Decision, Fault, Job, JobId, Queue, Round, Running, View};

use super::reservation::Reservation;
use crate::queue::ranking::{ByRequest, Rank, Ranking, Verdict};

pub(super) struct ByRank {
    waiting: ByRequest,
    /// Made when a job first could overtake another.
    reservation: Option<Reservation>,
}

impl ByRank {
    pub(super) fn new(ranking: Ranking) -> Self {
        Self { waiting: ByRequest::new(ranking), reservation: None }
    }

    fn backfill(&mut self, round: &mut Round<'_>, first: Rank) -> Result<(), Fault> {
        let (placement, mut is_reserved) = (round.placement(), false);
        self.waiting.walk(Some(first), round, |id, round| {
            let view = round.view();
            let (request, walltime) = (view.job(id).request(), view.job(id).walltime());
            let Some(offer) = placement.place(request, &view) else {
                return Ok(Verdict::Misfit);
            };
            let reservation = self.reservation.get_or_insert_with(|| Reservation::new(&view));
            if !std::mem::replace(&mut is_reserved, true) {
                reservation.reserve(view.job(first.job), placement, &view)?;
            }
            let allocation = reservation.gap(request, offer.clone(), placement, view).allocation(walltime).cloned();
            let Some(allocation) = allocation else {
                // A longer job may be sent around the reservation, and accept what it finds there.
                let is_declined = placement.declines(request, walltime, &offer, &view);
                return Ok(if is_declined { Verdict::Waits } else { Verdict::TooLong });
            };
            start(id, allocation, Some(reservation), round)?;
            reservation.backfilled();
            Ok(Verdict::Started)
        })
    }
}

fn start(
    id: JobId,
    allocation: Allocation,
    reservation: Option<&mut Reservation>,
    round: &mut Round<'_>,
) -> Result<(), Fault> {
    round.decide(Decision::Start(id, allocation))?;
    match (reservation, round.running(id)) {
        (Some(reservation), Some(job)) => reservation.future.started(job, round.view().cluster()),
        _ => Ok(()),
    }
}

impl Queue for ByRank {
    fn arrived(&mut self, job: Job<'_>) {
        self.waiting.arrived(job);
    }

    fn ended(&mut self, job: Running<'_>, view: &View<'_>) {
        self.waiting.ended(job, view);
        self.reservation.iter_mut().for_each(|reservation| reservation.future.ended(job, view.cluster()));
    }

    fn migrated(&mut self, before: Running<'_>, after: Running<'_>, view: &View<'_>) {
        self.waiting.freed();
        self.reservation.iter_mut().for_each(|reservation| reservation.future.migrated(before, after, view.cluster()));
    }

    fn schedule(&mut self, round: &mut Round<'_>) -> Result<(), Fault> {
        self.waiting.refresh(&round.view());
        while let Some(first) = self.waiting.ranking().first_outside(&[]) {
            let Some(offer) = round.offer(first.job) else {
                self.backfill(round, first)?;
                break;
            };
            start(first.job, offer, self.reservation.as_mut(), round)?;
            self.waiting.started(first, &round.view());
        }
        self.waiting.ranking().wake_to_reorder(round)
    }
}
