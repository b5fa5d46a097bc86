//! EASY in the order of arrival, which needs no walk along the whole queue.

use rgpusim_sim::{Allocation, Decision, Fault, Job, JobId, Placement, Queue, Round, Running, View};

use super::backlog::Backlog;
use super::reservation::Reservation;

/// Asking whether a whole family fits costs about as much as this many of its lines that do not.
const MISFITS_BEFORE_FAMILY: u32 = 3;

#[derive(Default)]
pub(super) struct ByArrival {
    backlog: Backlog,
    /// Made when a job first could overtake another.
    reservation: Option<Reservation>,
}

impl Queue for ByArrival {
    fn arrived(&mut self, job: Job<'_>) {
        self.backlog.push(job);
    }

    fn ended(&mut self, job: Running<'_>, view: &View<'_>) {
        self.backlog.count_end();
        if let Some(reservation) = &mut self.reservation {
            reservation.future.ended(job, view.cluster());
        }
    }

    fn migrated(&mut self, before: Running<'_>, after: Running<'_>, view: &View<'_>) {
        self.backlog.count_end();
        self.reservation.iter_mut().for_each(|reservation| reservation.future.migrated(before, after, view.cluster()));
    }

    fn schedule(&mut self, round: &mut Round<'_>) -> Result<(), Fault> {
        while let Some(first) = self.backlog.first() {
            match round.offer(first) {
                Some(offer) => self.start(round, first, offer)?,
                None => return self.backfill(round, first),
            }
        }
        Ok(())
    }
}

impl ByArrival {
    fn start(&mut self, round: &mut Round<'_>, id: JobId, allocation: Allocation) -> Result<(), Fault> {
        round.decide(Decision::Start(id, allocation))?;
        let view = round.view();
        self.backlog.remove(view.job(id));
        match (&mut self.reservation, round.running(id)) {
            (Some(reservation), Some(job)) => reservation.future.started(job, view.cluster()),
            _ => Ok(()),
        }
    }

    /// Starts, in the order of arrival, every job behind `first` that does not delay it.
    fn backfill(&mut self, round: &mut Round<'_>, first: JobId) -> Result<(), Fault> {
        let placement = round.placement();
        let mut pass = Pass { first, passed: first, is_reserved: false };
        while let Some((id, allocation)) = self.next_backfill(&mut pass, placement, round.view())? {
            self.start(round, id, allocation)?;
            if let Some(reservation) = &mut self.reservation {
                reservation.choose_nodes(placement, &round.view());
            }
            pass.passed = id;
        }
        Ok(())
    }

    /// Jobs with equal requests get equal offers, so each request is placed once, however many jobs wait with it.
    /// A family is passed over whole where its GPUs alone rule it out.
    fn next_backfill(
        &mut self,
        pass: &mut Pass,
        placement: &dyn Placement,
        view: View<'_>,
    ) -> Result<Option<(JobId, Allocation)>, Fault> {
        let Self { backlog, reservation } = self;
        let mut best: Option<(JobId, Allocation)> = None;
        for family in backlog.families() {
            let (mut longest, mut misfits) = (None, 0);
            for (soonest, line, misfit) in backlog.lines(family) {
                if longest.is_some_and(|longest| soonest > longest) {
                    break;
                }
                let is_earlier = |id: JobId| best.as_ref().is_none_or(|&(best, _)| id < best);
                let Some((next, _)) = line.first_after(pass.passed, |_| true).filter(|&(next, _)| is_earlier(next))
                else {
                    continue;
                };
                let request = view.job(next).request();
                let Some(offer) = placement.place(request, &view) else {
                    backlog.mark(misfit);
                    misfits += 1;
                    if misfits == MISFITS_BEFORE_FAMILY
                        && longest.is_none()
                        && placement.place(&request.relaxed(), &view).is_none()
                    {
                        backlog.mark(&family.misfit);
                        break;
                    }
                    continue;
                };
                let reservation = pass.reserved(reservation, placement, &view)?;
                if soonest > *longest.get_or_insert_with(|| reservation.longest_stay(request, &offer, &view)) {
                    break;
                }
                let mut gap = reservation.gap(request, offer, placement, view);
                if let Some((id, walltime)) =
                    line.first_after(pass.passed, |walltime| gap.allocation(walltime).is_some())
                    && is_earlier(id)
                {
                    best = gap.allocation(walltime).map(|allocation| (id, allocation.clone()));
                }
            }
        }
        Ok(best)
    }
}

/// One walk along the queue behind its first job.
struct Pass {
    first: JobId,
    passed: JobId,
    is_reserved: bool,
}

impl Pass {
    /// The first job's reservation, which is made only once some job could overtake it.
    fn reserved<'a>(
        &mut self,
        reservation: &'a mut Option<Reservation>,
        placement: &dyn Placement,
        view: &View<'_>,
    ) -> Result<&'a mut Reservation, Fault> {
        let reservation = reservation.get_or_insert_with(|| Reservation::new(view));
        if !std::mem::replace(&mut self.is_reserved, true) {
            reservation.reserve(view.job(self.first), placement, view)?;
        }
        Ok(reservation)
    }
}
