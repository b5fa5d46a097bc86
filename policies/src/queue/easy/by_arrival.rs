//! EASY in the order of arrival, which needs no walk along the whole queue.

use std::collections::VecDeque;

use rgpusim_sim::{Allocation, Decision, Fault, Job, JobId, Placement, Queue, Round, Running, View};

use super::backlog::Backlog;
use super::reservation::Reservation;

/// Asking whether a whole family fits costs about as much as this many of its lines that do not.
const MISFITS_BEFORE_FAMILY: u32 = 3;

/// A reservation that nobody has needed is dropped after so many ends, and one more for every four nodes. Keeping it
/// up to date would then have cost more than copying the cluster anew.
const IDLE_ENDS: usize = 64;

pub(super) struct ByArrival {
    /// Most of these start at once, and never join the backlog.
    arrivals: VecDeque<JobId>,
    backlog: Backlog,
    /// Made when a job first could overtake another.
    reservation: Option<Reservation>,
    idle_ends: usize,
    /// The jobs up to this one were turned down by a pass that started none, and nothing has ended since.
    turned_down: Option<JobId>,
    /// Whether an arrival leaves the offers to other jobs as they were.
    has_steady_offers: bool,
}

impl Queue for ByArrival {
    fn arrived(&mut self, job: Job<'_>) {
        self.arrivals.push_back(job.id());
    }

    fn ended(&mut self, job: Running<'_>, view: &View<'_>) {
        self.count_end();
        self.idle_ends = if self.backlog.first().is_some() { 0 } else { self.idle_ends + 1 };
        if self.idle_ends > IDLE_ENDS + view.cluster().nodes().len() / 4 {
            self.reservation = None;
        }
        if let Some(reservation) = &mut self.reservation {
            reservation.future.ended(job, view.cluster());
        }
    }

    fn migrated(&mut self, before: Running<'_>, after: Running<'_>, view: &View<'_>) {
        self.count_end();
        self.reservation.iter_mut().for_each(|reservation| reservation.future.migrated(before, after, view.cluster()));
    }

    fn schedule(&mut self, round: &mut Round<'_>) -> Result<(), Fault> {
        while let Some(first) = self.backlog.first().or(self.arrivals.front().copied()) {
            let is_stuck = self.turned_down.is_some() && !round.placement().may_decline();
            let Some(offer) = (!is_stuck).then(|| round.offer(first)).flatten() else {
                self.arrivals.drain(..).for_each(|id| self.backlog.push(round.view().job(id)));
                return self.backfill(round, first);
            };
            self.start(round, first, offer)?;
        }
        Ok(())
    }
}

impl ByArrival {
    pub(super) fn new(has_steady_offers: bool) -> Self {
        let (arrivals, backlog) = Default::default();
        Self { arrivals, backlog, reservation: None, idle_ends: 0, turned_down: None, has_steady_offers }
    }

    fn count_end(&mut self) {
        self.backlog.count_end();
        self.turned_down = None;
    }

    fn start(&mut self, round: &mut Round<'_>, id: JobId, allocation: Allocation) -> Result<(), Fault> {
        round.decide(Decision::Start(id, allocation))?;
        self.turned_down = None;
        let view = round.view();
        if self.arrivals.pop_front_if(|first| *first == id).is_none() {
            self.backlog.remove(view.job(id));
        }
        match (&mut self.reservation, round.running(id)) {
            (Some(reservation), Some(job)) => reservation.future.started(job, view.cluster()),
            _ => Ok(()),
        }
    }

    /// Starts, in the order of arrival, every job behind `first` that does not delay it.
    fn backfill(&mut self, round: &mut Round<'_>, first: JobId) -> Result<(), Fault> {
        let placement = round.placement();
        // Gaps only shrink while the reservation holds.
        let holds = |reservation: &Reservation| reservation.holds_for(first, placement, &round.view());
        let passed =
            self.turned_down.filter(|_| self.has_steady_offers && self.reservation.as_ref().is_some_and(holds));
        let mut pass = Pass { first, passed: passed.unwrap_or(first), is_reserved: false };
        self.turned_down = self.backlog.last();
        while let Some((id, allocation)) = self.next_backfill(&mut pass, placement, round.view())? {
            self.start(round, id, allocation)?;
            self.reservation.iter_mut().for_each(Reservation::backfilled);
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
        let Self { backlog, reservation, .. } = self;
        let mut best: Option<(JobId, Allocation)> = None;
        for family in backlog.families() {
            let (mut longest, mut misfits) = (None, 0);
            for (soonest, line, misfit) in backlog.lines(family) {
                if longest.is_some_and(|longest| soonest > longest) {
                    break;
                }
                if line.last() <= pass.passed {
                    continue;
                }
                let request = view.job(line.last()).request();
                if !placement.fits(request, &view) {
                    backlog.mark(misfit);
                    misfits += 1;
                    if misfits == MISFITS_BEFORE_FAMILY
                        && longest.is_none()
                        && !placement.fits(&request.relaxed(), &view)
                    {
                        backlog.mark(&family.misfit);
                        break;
                    }
                    continue;
                }
                let is_earlier = |id: JobId| best.as_ref().is_none_or(|&(best, _)| id < best);
                let has_chance = best.is_none() || line.any_after(pass.passed).is_some_and(is_earlier);
                let Some(offer) = has_chance.then(|| placement.place(request, &view)).flatten() else { continue };
                let reservation = pass.reserved(reservation, placement, &view)?;
                if soonest > *longest.get_or_insert_with(|| reservation.longest_stay(request, &offer, placement, &view))
                {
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
