//! Approximate mean-value analysis of the jobs that share links and GPUs, kept up to date as jobs start and end.
//!
//! A job's presence at a resource is the part of its cycle that it spends there. Each job's cycle follows from the
//! others' presences, so jobs are solved in turn until nothing moves. A start or an end solves the job's neighbours;
//! from there a change spreads only through resources whose total has moved by more than the tolerance. Above a total
//! of 1 the tolerance is relative, as a step's time then is.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::CostModel;
use super::footprint::{Footprint, Use};

/// Solving in turn nearly always contracts. A job that comes back more often than this moves by half steps.
const UNDAMPED_VISITS: u32 = 24;
const MAX_VISITS: u32 = 1_000_000;

#[derive(Debug, Clone, Default)]
struct Crowd {
    presence: f64,
    /// The part of it that is not usual traffic.
    unusual: f64,
    /// The presence when the users were last told of a change.
    announced: f64,
    /// Each one's slot and headroom.
    users: SmallVec<[(u32, f32); 2]>,
}

impl Crowd {
    /// The presence that slows a use, apart from the job's `own`.
    fn against(&self, used: &Use, own: Option<&Use>) -> f64 {
        let own = own.filter(|own| !(used.is_usual && own.is_usual)).map_or(0.0, |own| own.presence);
        (if used.is_usual { self.unusual } else { self.presence }) - own
    }

    fn add(&mut self, used: &Use, presence: f64) {
        self.presence += presence;
        self.unusual += if used.is_usual { 0.0 } else { presence };
    }
}

#[derive(Debug, Default)]
struct Contender {
    footprint: Footprint,
    cycle: f64,
    is_queued: bool,
    visits: u32,
}

/// Jobs go by the slots that the caller gives them.
#[derive(Debug)]
pub(crate) struct Contention {
    crowds: Vec<Crowd>,
    contenders: Vec<Contender>,
    queue: VecDeque<u32>,
    /// The jobs solved since the last call of `settle`.
    visited: Vec<u32>,
    /// Working space of `solve`.
    others: Vec<f64>,
    times: Vec<f64>,
    moved: Vec<u32>,
    tolerance: f64,
}

impl Contention {
    pub(crate) fn new(costs: &CostModel<'_>, tolerance: f64) -> Self {
        let crowds = vec![Crowd::default(); costs.resource_count()];
        Self {
            crowds,
            contenders: Vec::new(),
            queue: VecDeque::new(),
            visited: Vec::new(),
            others: Vec::new(),
            times: Vec::new(),
            moved: Vec::new(),
            tolerance,
        }
    }

    /// The cycle of a further job, before the others react to it, and without the job in `slot` if one is given.
    pub(crate) fn predict(&self, footprint: &Footprint, without: Option<u32>) -> f64 {
        let own = without.map_or(&[][..], |slot| &self.contenders[slot as usize].footprint.uses);
        let others = |index: usize| {
            let used = &footprint.uses[index];
            let own = own.binary_search_by_key(&used.resource, |own| own.resource).ok().map(|at| &own[at]);
            self.crowds[used.resource as usize].against(used, own)
        };
        footprint.cycle(others, |_, _| {})
    }

    /// The cycle of a job that has been added.
    pub(crate) fn cycle(&self, slot: u32) -> f64 {
        self.contenders[slot as usize].cycle
    }

    pub(crate) fn footprint(&self, slot: u32) -> &Footprint {
        &self.contenders[slot as usize].footprint
    }

    /// Adds a job. Until [`Contention::settle`], its cycle is the predicted one.
    pub(crate) fn add(&mut self, slot: u32, footprint: Footprint) {
        if self.contenders.len() <= slot as usize {
            self.contenders.resize_with(slot as usize + 1, Contender::default);
        }
        footprint
            .uses
            .iter()
            .for_each(|used| self.crowds[used.resource as usize].users.push((slot, used.headroom as f32)));
        self.contenders[slot as usize].footprint = footprint;
        self.solve(slot, 0.0);
    }

    pub(crate) fn remove(&mut self, slot: u32) {
        for used in std::mem::take(&mut self.contenders[slot as usize].footprint.uses) {
            let crowd = &mut self.crowds[used.resource as usize];
            crowd.users.retain(|(user, _)| *user != slot);
            crowd.add(&used, -used.presence);
            if crowd.users.is_empty() {
                (crowd.presence, crowd.unusual) = (0.0, 0.0);
            }
            self.announce(used.resource, slot);
        }
        self.contenders[slot as usize].footprint = Footprint::default();
    }

    /// Solves until nothing moves, and reports each job that was solved. Returns whether it got there.
    #[must_use]
    pub(crate) fn settle(&mut self, mut solved: impl FnMut(u32)) -> bool {
        while let Some(slot) = self.queue.pop_front() {
            self.contenders[slot as usize].is_queued = false;
            if self.contenders[slot as usize].visits == MAX_VISITS {
                return false;
            }
            self.solve(slot, self.tolerance);
        }
        for slot in self.visited.drain(..) {
            self.contenders[slot as usize].visits = 0;
            solved(slot);
        }
        true
    }

    fn solve(&mut self, slot: u32, tolerance: f64) {
        let Self { crowds, contenders, others, times, moved, .. } = self;
        let job = &mut contenders[slot as usize];
        if job.visits == 0 {
            self.visited.push(slot);
        }
        job.visits += 1;
        others.clear();
        others.extend(job.footprint.uses.iter().map(|used| {
            let crowd = &crowds[used.resource as usize];
            if crowd.users.len() == 1 { 0.0 } else { crowd.against(used, Some(used)).max(0.0) }
        }));
        times.clear();
        times.resize(others.len(), 0.0);
        job.cycle = job.footprint.cycle(|index| others[index], |index, time| times[index] += time);
        let (rate, damping) = (job.cycle.recip(), if job.visits > UNDAMPED_VISITS { 0.5 } else { 1.0 });
        let mut is_halfway = false;
        for (used, time) in job.footprint.uses.iter_mut().zip(&*times) {
            let (crowd, gap) = (&mut crowds[used.resource as usize], time * rate - used.presence);
            used.presence += damping * gap;
            crowd.add(used, damping * gap);
            is_halfway |= ((1.0 - damping) * gap).abs() > tolerance;
            if (crowd.presence - crowd.announced).abs() > tolerance * crowd.presence.max(1.0) {
                moved.push(used.resource);
            }
        }
        while let Some(resource) = self.moved.pop() {
            self.announce(resource, slot);
        }
        if is_halfway {
            enqueue(&mut self.contenders, &mut self.queue, slot);
        }
    }

    fn announce(&mut self, resource: u32, by: u32) {
        let crowd = &mut self.crowds[resource as usize];
        // A wide link, such as an uplink, has many users and holds back few of them.
        let peak = std::mem::replace(&mut crowd.announced, crowd.presence).max(crowd.presence);
        let peak = peak + self.tolerance * peak.max(1.0);
        for &(user, _) in crowd.users.iter().filter(|&&(user, headroom)| user != by && peak > headroom.into()) {
            enqueue(&mut self.contenders, &mut self.queue, user);
        }
    }
}

fn enqueue(contenders: &mut [Contender], queue: &mut VecDeque<u32>, slot: u32) {
    if !std::mem::replace(&mut contenders[slot as usize].is_queued, true) {
        queue.push_back(slot);
    }
}
