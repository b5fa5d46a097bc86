//! `easy`: jobs start in the order of arrival, and a later job starts early only if the first could still start at
//! the time reserved for it.

mod backlog;
mod future;
mod reservation;

use rgpusim_sim::{Allocation, Decision, Fault, Job, JobId, Queue, Round, Running, View};

use backlog::Backlog;
use reservation::Reservation;

#[derive(Default)]
pub(crate) struct Easy {
    backlog: Backlog,
    /// Made when a job first could overtake another.
    reservation: Option<Reservation>,
}

impl Queue for Easy {
    fn arrived(&mut self, job: Job<'_>) {
        self.backlog.push(job);
    }

    fn ended(&mut self, job: Running<'_>, view: &View<'_>) {
        self.backlog.reopen();
        if let Some(reservation) = &mut self.reservation {
            reservation.future.ended(job, view.cluster());
        }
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

impl Easy {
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
    /// Jobs with equal requests get equal offers, so each request is placed once, however many jobs wait with it.
    fn backfill(&mut self, round: &mut Round<'_>, first: JobId) -> Result<(), Fault> {
        let placement = round.placement();
        let (mut passed, mut is_reserved) = (first, false);
        loop {
            let view = round.view();
            let mut best: Option<(JobId, Allocation)> = None;
            for (line, next) in self.backlog.open_behind(passed) {
                if best.as_ref().is_some_and(|&(best, _)| best < next) {
                    continue;
                }
                let request = view.job(next).request();
                let Some(offer) = placement.place(request, &view) else {
                    self.backlog.close(line);
                    continue;
                };
                let reservation = self.reservation.get_or_insert_with(|| Reservation::new(&view));
                if !std::mem::replace(&mut is_reserved, true) {
                    reservation.reserve(view.job(first), placement, &view)?;
                }
                let mut gap = reservation.gap(request, offer, placement, view);
                if let Some((id, walltime)) = line.first_after(passed, |walltime| gap.allocation(walltime).is_some())
                    && best.as_ref().is_none_or(|&(best, _)| id < best)
                {
                    best = gap.allocation(walltime).map(|allocation| (id, allocation.clone()));
                }
            }
            let Some((id, allocation)) = best else { return Ok(()) };
            self.start(round, id, allocation)?;
            if let Some(reservation) = &mut self.reservation {
                reservation.choose_nodes(placement, &round.view());
            }
            passed = id;
        }
    }
}
