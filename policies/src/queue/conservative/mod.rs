//! `conservative`: each job gets a reservation when it arrives, and no later job may delay it. When a job ends early,
//! each waiting job in turn moves to the first gap that holds it. After Mu'alem and Feitelson, IEEE TPDS 2001.

mod plan;
mod search;

use rgpusim_sim::{Decision, Fault, Job, Placement, Queue, Round, Running, Time, View};

use super::ranking::{Rank, Ranking};
use crate::Options;
use plan::{Plan, Stay, TICK};
use search::Search;

/// A plan costs about as much to make anew as to keep up for so many rounds.
const MOST_IDLE_ROUNDS: usize = 64;

pub(crate) struct Conservative {
    ranking: Ranking,
    /// The waiting jobs, in order, as of this round.
    waiting: Vec<Rank>,
    /// Kept only while it is needed, or was lately.
    plan: Option<Plan>,
    /// The rounds since it was last needed.
    idle_rounds: usize,
    /// Whether something has come free sooner than planned.
    has_gap: bool,
    /// Whether a running job holds what the plan has promised to another.
    is_broken: bool,
}

impl Queue for Conservative {
    fn arrived(&mut self, job: Job<'_>) {
        self.ranking.arrived(job);
    }

    fn ended(&mut self, job: Running<'_>, view: &View<'_>) {
        self.ranking.ended(job, view);
        let stay = self.plan.as_mut().and_then(|plan| plan.remove(job.job().id(), view));
        self.has_gap |= stay.is_some_and(|stay| stay.end > view.now());
    }

    fn migrated(&mut self, _: Running<'_>, _: Running<'_>, _: &View<'_>) {
        self.is_broken = true;
    }

    fn schedule(&mut self, round: &mut Round<'_>) -> Result<(), Fault> {
        let now = round.view().now();
        self.ranking.refresh(&round.view());
        let before = std::mem::replace(&mut self.waiting, self.ranking.iter().collect());
        let alone = if before.is_empty() { self.unopposed(round) } else { None };
        if alone.is_some() || self.waiting.is_empty() {
            self.idle_rounds += 1;
            self.plan.take_if(|plan| self.is_broken || self.idle_rounds > plan.events.len().min(MOST_IDLE_ROUNDS));
            if self.plan.is_none() {
                return alone.map_or(Ok(()), |stay| self.start_alone(stay, round));
            }
        } else {
            self.idle_rounds = 0;
        }
        let has_overdue = round.view().running(..=now).any(|job| job.expected_end() > now);
        // Priority goes before promises: if anyone has overtaken, the plan is made anew in the new order.
        let is_in_order = before.iter().zip(&self.waiting).all(|(old, new)| old.job == new.job);
        let mut plan = self.plan.take().filter(|_| is_in_order).unwrap_or_else(|| {
            self.is_broken = false;
            Plan::new(&round.view())
        });
        loop {
            let is_behind = has_overdue || plan.is_behind(now);
            self.update(&mut plan, is_behind, round.placement(), &round.view())?;
            self.start_due(&mut plan, round)?;
            if !self.has_gap && !self.is_broken {
                break;
            }
        }
        // A move can leave a reservation at a time when nothing ends. With an overdue job the plan is new, and has none.
        if let Some((time, _)) = plan.next_start().filter(|_| !has_overdue) {
            round.decide(Decision::WakeAt(time))?;
        }
        self.plan = Some(plan);
        self.ranking.wake_to_reorder(round)
    }
}

impl Conservative {
    pub(crate) fn new(options: &Options) -> Self {
        let ranking = Ranking::by_priority(options.priority);
        Self { ranking, waiting: Vec::new(), plan: None, idle_rounds: 0, has_gap: false, is_broken: false }
    }

    /// The stay of the only waiting job, if it can start now. That takes no plan.
    fn unopposed(&self, round: &Round<'_>) -> Option<Stay> {
        let (&[rank], view) = (&self.waiting[..], round.view()) else { return None };
        Search { job: view.job(rank.job), placement: round.placement(), view: &view }.at_once()
    }

    fn start_alone(&mut self, stay: Stay, round: &mut Round<'_>) -> Result<(), Fault> {
        let rank = self.waiting.remove(0);
        round.decide(Decision::Start(rank.job, stay.allocation))?;
        self.ranking.started(rank, &round.view());
        Ok(())
    }

    /// Gives every waiting job a reservation that can be kept.
    fn update(
        &mut self,
        plan: &mut Plan,
        is_behind: bool,
        placement: &dyn Placement,
        view: &View<'_>,
    ) -> Result<(), Fault> {
        let search = |id| Search { job: view.job(id), placement, view };
        let has_gap = std::mem::take(&mut self.has_gap);
        let mut order: Vec<_> = self.waiting.iter().map(|rank| rank.job).collect();
        if self.is_broken || is_behind {
            // In the order of the promises, so that a job that is held up does not fall behind all others.
            order.sort_by_key(|id| plan.stays.get(id).map_or(Time::MAX, |stay| stay.start));
            if std::mem::take(&mut self.is_broken) { *plan = Plan::new(view) } else { plan.renew(view)? }
        }
        for id in order {
            if plan.stays.contains_key(&id) && !has_gap {
                continue;
            }
            let old = plan.remove(id, view);
            // A job that is due may yet find better nodes.
            let latest = view.now().max(old.as_ref().map_or(Time::MAX, |old| old.start) - TICK);
            // Where the plan reaches the end of the clock, a job stays without a reservation until it is shorter.
            if let Some(stay) = search(id).earliest(plan, latest)?.or(old) {
                plan.reserve(id, stay, view)?;
            }
        }
        Ok(())
    }

    fn start_due(&mut self, plan: &mut Plan, round: &mut Round<'_>) -> Result<(), Fault> {
        let now = round.view().now();
        while let Some((_, id)) = plan.next_start().filter(|&(time, _)| time == now) {
            round.decide(Decision::Start(id, plan.stays[&id].allocation.clone()))?;
            let view = round.view();
            // The traffic, and so the stretch, may have changed since the reservation was made.
            if let Some(end) = round.running(id).map(|job| job.planned_end().max(now + TICK))
                && end != plan.stays[&id].end
                && let Some(old) = plan.remove(id, &view)
            {
                let search = Search { job: view.job(id), placement: round.placement(), view: &view };
                let new = Stay { start: now, end, allocation: old.allocation.clone() };
                let fits = search.fits(plan, &new)?;
                self.has_gap |= end < old.end;
                self.is_broken |= !fits;
                plan.reserve(id, if fits { new } else { old }, &view)?;
            }
            plan.start(id, &view)?;
            self.waiting.extract_if(.., |rank| rank.job == id).for_each(|rank| self.ranking.started(rank, &view));
        }
        Ok(())
    }
}
