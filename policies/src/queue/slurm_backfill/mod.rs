//! `slurm-backfill`: Slurm's main scheduler at every event, and its backfill at intervals. The rules are those of
//! Slurm 22.05 with `select/cons_tres`.

mod batches;
mod ends;
mod gpu_set;
mod outlook;
mod pass;
mod timetable;
mod trial;

use rgpusim_sim::{Decision, Fault, Job, Queue, Round, Running, Time, View};
use schemars::JsonSchema;
use serde::Deserialize;

use super::in_order::start_in_order;
use super::ranking::Ranking;
use crate::Options;
use outlook::Outlook;
use pass::backfill;

/// `[policy.backfill]`: Slurm's `SchedulerParameters` of these names, which begin with `bf_` there.
/// Zero turns each off.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Backfill {
    /// The time between two passes. Up to a second, a pass follows every event.
    pub interval: Time,
    /// How far ahead reservations are made.
    pub window: Time,
    /// The step by which the batches of expected ends grow. Without it they double.
    pub window_linear: Time,
    /// What the times of reservations are rounded down to.
    pub resolution: Time,
    /// The most jobs that a pass tries.
    pub max_job_test: u32,
    /// The same for one user.
    pub max_job_user: u32,
    /// The same for one partition.
    pub max_job_part: u32,
}

pub(crate) struct SlurmBackfill {
    settings: Backfill,
    ranking: Ranking,
    /// Kept only while passes read it.
    outlook: Option<Outlook>,
    /// The last pass, and whether it left jobs waiting.
    last_pass: Option<(Time, bool)>,
    /// Whether a pass could find something that the last did not.
    has_news: bool,
    next_pass: Option<Time>,
}

impl SlurmBackfill {
    pub(crate) fn new(options: &Options) -> Self {
        let (settings, ranking) = (options.backfill, Ranking::by_priority(options.priority));
        Self { settings, ranking, outlook: None, last_pass: None, has_news: false, next_pass: None }
    }

    /// While jobs wait, Slurm's passes keep their rhythm; those that could find nothing new are left out here.
    /// With an empty queue they pause until something happens.
    fn pass_due(&self, now: Time) -> Time {
        let (interval, tick) = (self.settings.interval, Time::from_nanos(1));
        // Slurm does everything on ticks of a second, and the main scheduler does not wait for those either.
        match self.last_pass.filter(|_| interval > Time::SECOND) {
            None => now,
            Some((last, true)) if now > last => now.max(last + (now - last - tick).rounded_down(interval) + interval),
            Some((last, _)) => now.max(last + interval),
        }
    }
}

impl Queue for SlurmBackfill {
    fn arrived(&mut self, job: Job<'_>) {
        self.has_news = true;
        self.ranking.arrived(job);
    }

    fn ended(&mut self, job: Running<'_>, view: &View<'_>) {
        self.has_news = true;
        self.ranking.ended(job, view);
        self.outlook.take_if(|outlook| outlook.is_neglected());
        self.outlook.iter_mut().for_each(|outlook| outlook.ended(job, view));
    }

    fn migrated(&mut self, before: Running<'_>, after: Running<'_>, view: &View<'_>) {
        self.has_news = true;
        if let Some(outlook) = &mut self.outlook {
            outlook.ended(before, view);
            outlook.started(after, view).expect("the engine has checked that a migration fits");
        }
    }

    fn schedule(&mut self, round: &mut Round<'_>) -> Result<(), Fault> {
        let now = round.view().now();
        self.has_news |= self.ranking.refresh(&round.view());
        loop {
            start_in_order(&mut self.ranking, round, |job, view| {
                self.outlook.as_mut().map_or(Ok(()), |outlook| outlook.started(job, view))
            })?;
            if !self.has_news {
                break;
            }
            let due = self.next_pass.unwrap_or_else(|| self.pass_due(now));
            if due > now {
                self.next_pass = Some(due);
                round.decide(Decision::WakeAt(due))?;
                break;
            }
            self.has_news = backfill(&self.settings, &mut self.ranking, &mut self.outlook, round)?;
            (self.last_pass, self.next_pass) = (Some((now, self.ranking.first_outside(&[]).is_some())), None);
            if !self.has_news {
                break;
            }
        }
        self.ranking.wake_to_reorder(round)
    }
}
