//! The cluster at any planned end of a running job.

use std::cell::OnceCell;
use std::rc::Rc;

use rgpusim_sim::{Fault, Free, GpuId, Running, Time, View};

use super::ends::Ends;
use super::gpu_set::GpuSet;
use crate::queue::future::Future;

/// Futures are kept about this many to the list of ends, so that the nearest has few jobs to take back or let go.
const FUTURES: usize = 32;

/// A future, with the GPUs that are not full in it. Only loans need those, so they are listed when first asked for.
#[derive(Clone)]
pub(super) struct Prospect {
    future: Future,
    roomy: OnceCell<GpuSet>,
    /// Every GPU, by its index.
    gpus: Rc<[GpuId]>,
}

impl Prospect {
    pub(super) fn free(&self) -> &Free {
        &self.future.free
    }

    /// For withholding, which leaves it as it was.
    pub(super) fn free_mut(&mut self) -> &mut Free {
        &mut self.future.free
    }

    /// The jobs planned to end before this have gone.
    pub(super) fn time(&self) -> Time {
        self.future.held_from()
    }

    pub(super) fn roomy_gpus(&self, view: &View<'_>) -> &GpuSet {
        let (cluster, then) = (view.cluster(), view.at(view.now(), self.free()));
        self.roomy.get_or_init(|| GpuSet::of(cluster, cluster.gpus().filter(|&gpu| is_roomy(gpu, &then))))
    }

    pub(super) fn gpu(&self, index: usize) -> GpuId {
        self.gpus[index]
    }

    /// Looks again at the GPUs of jobs that have come or gone.
    fn review<'a>(&mut self, jobs: impl IntoIterator<Item = Running<'a>>, view: &View<'_>) {
        let Some(roomy) = self.roomy.get_mut() else { return };
        let then = view.at(view.now(), &self.future.free);
        for allocation in jobs.into_iter().map(|job| job.allocation()) {
            let held = allocation.grants().iter().chain(allocation.vacated());
            held.for_each(|grant| roomy.set(grant.gpu, is_roomy(grant.gpu, &then)));
        }
    }

    fn move_to(&mut self, time: Time, view: &View<'_>) -> Result<(), Fault> {
        let passed = time.min(self.time())..time.max(self.time());
        self.future.move_to(time, view)?;
        if self.roomy.get().is_some() {
            self.review(view.running(passed), view);
        }
        Ok(())
    }
}

fn is_roomy(gpu: GpuId, view: &View<'_>) -> bool {
    view.jobs_on(gpu) == 0 || view.gpu_room(gpu).is_some()
}

pub(super) struct Outlook {
    ends: Ends,
    /// In the order of their times.
    prospects: Vec<Prospect>,
}

impl Outlook {
    pub(super) fn new(view: &View<'_>) -> Self {
        Self { ends: Ends::new(view), prospects: Vec::new() }
    }

    pub(super) fn started(&mut self, job: Running<'_>, view: &View<'_>) -> Result<(), Fault> {
        self.ends.started(job);
        self.holding(job).try_for_each(|prospect| {
            prospect.future.started(job, view.cluster()).map(|()| prospect.review([job], view))
        })
    }

    pub(super) fn ended(&mut self, job: Running<'_>, view: &View<'_>) {
        self.ends.ended(job);
        for prospect in self.holding(job) {
            prospect.future.ended(job, view.cluster());
            prospect.review([job], view);
        }
    }

    fn holding(&mut self, job: Running<'_>) -> impl Iterator<Item = &mut Prospect> {
        self.prospects.iter_mut().take_while(move |prospect| prospect.time() <= job.planned_end())
    }

    /// Whether keeping it up since it was last read has cost about as much as making it anew.
    pub(super) fn is_neglected(&self) -> bool {
        self.ends.lag() > FUTURES + self.ends.list().len() / 4
    }

    /// Makes it fit to be read, after starts and ends.
    pub(super) fn catch_up(&mut self) {
        self.ends.catch_up();
    }

    pub(super) fn ends(&self) -> &Ends {
        &self.ends
    }

    fn spacing(&self) -> usize {
        2 + self.ends.list().len() / FUTURES
    }

    /// Drops the futures that have come too close to the one before, as the jobs between them have ended.
    pub(super) fn thin_out(&mut self) {
        let (least_gap, mut wanted) = (self.spacing() / 2, 0);
        self.prospects.retain(|prospect| {
            let ended = self.ends.before(prospect.time());
            let is_apart = ended >= wanted;
            wanted = if is_apart { ended + least_gap } else { wanted };
            is_apart
        });
    }

    /// The first future at hand in which at least the jobs planned to end before `time` have gone.
    pub(super) fn at_or_after(&self, time: Time) -> Option<&Prospect> {
        self.prospects.get(self.prospects.partition_point(|prospect| prospect.time() < time))
    }

    /// The future in which just the jobs planned to end before `time` have gone.
    pub(super) fn at(&mut self, time: Time, view: &View<'_>) -> Result<&mut Prospect, Fault> {
        let after = self.prospects.partition_point(|prospect| prospect.time() < time);
        if self.prospects.get(after).is_some_and(|prospect| prospect.time() == time) {
            return Ok(&mut self.prospects[after]);
        }
        let ended = self.ends.before(time);
        let neighbours = after.saturating_sub(1)..self.prospects.len().min(after + 1);
        let nearest = neighbours.map(|index| (self.ends.before(self.prospects[index].time()).abs_diff(ended), index));
        let index = match nearest.min() {
            Some((distance, index)) if distance <= self.spacing() => index,
            nearest => {
                let present = || Prospect {
                    future: Future::new(view),
                    roomy: OnceCell::new(),
                    gpus: view.cluster().gpus().collect(),
                };
                let new = nearest.map_or_else(present, |(_, index)| self.prospects[index].clone());
                self.prospects.insert(after, new);
                after
            }
        };
        self.prospects[index].move_to(time, view)?;
        Ok(&mut self.prospects[index])
    }
}
