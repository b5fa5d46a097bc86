//! The time reserved for the first waiting job, and the gaps that it leaves to the others.

use rgpusim_sim::{Allocation, Fault, Job, JobId, NodeSet, Placement, Request, Time, View};

use crate::queue::future::Future;

pub(super) struct Reservation {
    /// The cluster at `time`.
    pub(super) future: Future,
    job: Option<JobId>,
    time: Time,
    /// Whether the job has turned down an earlier offer to wait for this one.
    has_declined: bool,
    /// The nodes and hosts that the job would get at `time`, and how many of its GPUs would be remote.
    nodes: NodeSet,
    remote_gpus: usize,
    needs_idle_gpus: bool,
}

impl Reservation {
    pub(super) fn new(view: &View<'_>) -> Self {
        let (future, nodes) = (Future::new(view), NodeSet::of(view.cluster(), []));
        Self { future, job: None, time: view.now(), has_declined: false, nodes, remote_gpus: 0, needs_idle_gpus: false }
    }

    /// Finds the first expected end after which `job` would start, searching from the last reservation.
    pub(super) fn reserve(&mut self, job: Job<'_>, placement: &dyn Placement, view: &View<'_>) -> Result<(), Fault> {
        if self.job.replace(job.id()) != Some(job.id()) {
            self.has_declined = false;
        }
        // Overdue jobs are expected to end in a second, and nothing is reserved before they do.
        let earliest = view
            .running(..=view.now())
            .map(|job| job.expected_end())
            .find(|&end| end > view.now())
            .unwrap_or(view.now());
        // A job may accept an offer and decline a later one, so the search goes back to the first that fits.
        while let Some(time) = self.future.last_end(view).filter(|&time| time > earliest) {
            self.time = time;
            let has_offer =
                if self.has_declined { self.accepted_offer(placement, view) } else { self.offer(placement, view) };
            if has_offer.is_none() {
                break;
            }
            self.future.hold_from(time, view)?;
        }
        self.time = self.future.last_end(view).map_or(earliest, |time| time.max(earliest));
        self.future.hold_from(self.time + Time::from_nanos(1), view)?;
        loop {
            self.future.release_through(self.time, view);
            if let Some(offer) = self.offer(placement, view) {
                if !self.declines(&offer, placement, view) {
                    self.remember(&offer, view);
                    return Ok(());
                }
                self.has_declined = true;
            }
            let never = || Fault::new("the placement turns down the first job on the empty cluster");
            self.time = self.future.next_end(view).ok_or_else(never)?;
        }
    }

    /// Places the job again at the reserved time, after another has started.
    pub(super) fn choose_nodes(&mut self, placement: &dyn Placement, view: &View<'_>) {
        if let Some(offer) = self.offer(placement, view) {
            self.remember(&offer, view);
        }
    }

    /// How long a job of a family, which has this offer, may stay. If too few GPUs would be left for the reserved job
    /// wherever it went, only until the reserved time.
    pub(super) fn longest_stay(&self, request: &Request, offer: &Allocation, view: &View<'_>) -> Time {
        let counts_decide = self.needs_idle_gpus && request.gpus() > 0 && !offer.is_shared_by(request);
        let Some(reserved) = self.job.filter(|_| counts_decide).map(|id| view.job(id).request()) else {
            return Time::MAX;
        };
        let then = view.at(self.time, &self.future.free);
        let leaves_enough = |taken| {
            reserved.models().iter().any(|model| {
                then.idle_gpus_of(model) >= reserved.gpus() + if model == taken { request.gpus() } else { 0 }
            })
        };
        let mut available = request.models().iter().filter(|&model| view.idle_gpus_of(model) >= request.gpus());
        if available.any(leaves_enough) { Time::MAX } else { self.time - view.now() }
    }

    /// Where jobs with this request, which has this offer now, may start without delaying the reserved one.
    pub(super) fn gap<'a>(
        &'a mut self,
        request: &'a Request,
        offer: Allocation,
        placement: &'a dyn Placement,
        view: View<'a>,
    ) -> Gap<'a> {
        Gap { reservation: self, request, offer, placement, view, stretch: None, is_harmless: None, detour: None }
    }

    fn remember(&mut self, offer: &Allocation, view: &View<'_>) {
        self.nodes = NodeSet::of(view.cluster(), touched_nodes(offer));
        self.remote_gpus = offer.remote_gpus();
        self.needs_idle_gpus = self
            .job
            .map(|id| view.job(id).request())
            .is_some_and(|request| request.gpus() > 0 && !offer.is_shared_by(request));
    }

    fn offer(&self, placement: &dyn Placement, view: &View<'_>) -> Option<Allocation> {
        placement.place(view.job(self.job?).request(), &view.at(self.time, &self.future.free))
    }

    fn declines(&self, offer: &Allocation, placement: &dyn Placement, view: &View<'_>) -> bool {
        let then = view.at(self.time, &self.future.free);
        self.job
            .map(|id| view.job(id))
            .is_some_and(|job| placement.declines(job.request(), job.walltime(), offer, &then))
    }

    fn accepted_offer(&self, placement: &dyn Placement, view: &View<'_>) -> Option<Allocation> {
        self.offer(placement, view).filter(|offer| !self.declines(offer, placement, view))
    }

    /// Whether the job could still start at its time beside one that outlasts it.
    fn survives(
        &mut self,
        request: &Request,
        allocation: &Allocation,
        placement: &dyn Placement,
        view: &View<'_>,
    ) -> bool {
        // An impossible allocation goes on to the engine, which says what is wrong with it.
        if self.future.free.hold(view.cluster(), request, allocation).is_err() {
            return true;
        }
        // A job that waits for better GPUs must not end up with what it turned down.
        let survives = self
            .accepted_offer(placement, view)
            .is_some_and(|offer| !self.has_declined || offer.remote_gpus() <= self.remote_gpus);
        self.future.free.release(view.cluster(), request, allocation);
        survives
    }
}

fn touched_nodes(allocation: &Allocation) -> impl Iterator<Item = rgpusim_sim::NodeId> {
    allocation.nodes().iter().copied().chain(allocation.grants().iter().map(|grant| grant.host))
}

/// What one request may do beside a reservation. Each answer is worked out when it is first needed.
pub(super) struct Gap<'a> {
    reservation: &'a mut Reservation,
    request: &'a Request,
    offer: Allocation,
    placement: &'a dyn Placement,
    view: View<'a>,
    stretch: Option<f64>,
    is_harmless: Option<bool>,
    detour: Option<Option<Allocation>>,
}

impl Gap<'_> {
    /// Where a job of this walltime may start now.
    pub(super) fn allocation(&mut self, walltime: Time) -> Option<&Allocation> {
        let Self { reservation, request, offer, placement, view, .. } = self;
        let slack = reservation.time - view.now();
        let is_allowed = !touched_nodes(offer).any(|node| reservation.nodes.contains(node))
            || view.expected_time(walltime, *self.stretch.get_or_insert_with(|| view.stretch(request, offer))) <= slack
            || *self.is_harmless.get_or_insert_with(|| reservation.survives(request, offer, *placement, view));
        // The placement may have picked a reserved node where another would do as well.
        let detour = || {
            let detour = placement.place(request, &view.avoiding(&reservation.nodes));
            detour.filter(|detour| detour.remote_gpus() <= offer.remote_gpus())
        };
        let allocation = if is_allowed { &*offer } else { self.detour.get_or_insert_with(detour).as_ref()? };
        (!placement.declines(request, walltime, allocation, view)).then_some(allocation)
    }
}
