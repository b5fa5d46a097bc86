//! One walk along the queue, in which each job starts or gets a reservation.

use rgpusim_sim::{Decision, Fault, Job, Placement, RequestId, Round, Time, View};
use rustc_hash::FxHashMap;

use super::Backfill;
use super::outlook::Outlook;
use super::timetable::Timetable;
use super::trial::{Plan, Trial};
use crate::queue::ranking::{Rank, Ranking};

/// Says whether it started a job.
pub(super) fn backfill(
    settings: &Backfill,
    ranking: &mut Ranking,
    outlook: &mut Outlook,
    round: &mut Round<'_>,
) -> Result<bool, Fault> {
    let (jobs, placement, now) = (jobs_to_try(settings, ranking, &round.view()), round.placement(), round.view().now());
    if jobs.is_empty() {
        return Ok(false);
    }
    outlook.thin_out();
    let timetable = Timetable::new(round.view().cluster(), now, settings);
    let mut pass = Pass { settings, placement, timetable, ruled_out: FxHashMap::default() };
    let (mut hopeful, mut has_started) = (0, false);
    for (index, &rank) in jobs.iter().enumerate() {
        let view = round.view();
        // Reservations last for one pass, so they matter only while some later job may yet start.
        match (hopeful.max(index)..jobs.len()).find(|&later| pass.may_start(view.job(jobs[later].job), view)) {
            Some(later) => hopeful = later,
            None => break,
        }
        match pass.plan(view.job(rank.job), outlook, view)? {
            Some(Plan { start, allocation, .. }) if start == now => {
                round.decide(Decision::Start(rank.job, allocation))?;
                ranking.started(rank, &round.view());
                round.running(rank.job).map_or(Ok(()), |job| outlook.started(job, round.view().cluster()))?;
                has_started = true;
            }
            // Slurm's table of reservations is as long as the number of jobs that it may try.
            Some(_) if pass.timetable.slots_made() >= limit(settings.max_job_test).max(2) => break,
            Some(Plan { start, duration, allocation }) => pass.timetable.reserve(&allocation, start, start + duration),
            None => {}
        }
    }
    Ok(has_started)
}

fn limit(setting: u32) -> usize {
    if setting == 0 { usize::MAX } else { setting as usize }
}

fn jobs_to_try(settings: &Backfill, ranking: &Ranking, view: &View<'_>) -> Vec<Rank> {
    let (mut by_user, mut by_partition) = (FxHashMap::<_, usize>::default(), FxHashMap::<_, usize>::default());
    let has_turn = |rank: &Rank| {
        let job = view.job(rank.job);
        let of_user = by_user.entry(job.owner().user).or_default();
        let of_partition = by_partition.entry(job.request().partition()).or_default();
        let has_turn = *of_user < limit(settings.max_job_user) && *of_partition < limit(settings.max_job_part);
        *of_user += usize::from(has_turn);
        *of_partition += usize::from(has_turn);
        has_turn
    };
    ranking.iter().filter(has_turn).take(limit(settings.max_job_test)).collect()
}

struct Pass<'a> {
    settings: &'a Backfill,
    placement: &'a dyn Placement,
    timetable: Timetable,
    /// For each request, the shortest walltime that cannot start now. Starts and reservations only add to these.
    ruled_out: FxHashMap<RequestId, Time>,
}

impl Pass<'_> {
    /// If not, the job cannot start in this pass.
    fn may_start(&mut self, job: Job<'_>, view: View<'_>) -> bool {
        let request = job.request();
        let ruled_out = self
            .ruled_out
            .entry(request.id())
            .or_insert_with(|| if self.placement.place(request, &view).is_some() { Time::MAX } else { Time::ZERO });
        if job.walltime() >= *ruled_out {
            return false;
        }
        let (open, _) = self.timetable.opening(request, view.now(), view.now() + least_time(job, &view));
        let may_start = Trial::new(job, &open, self.placement, view).may_fit(view);
        if !may_start {
            *ruled_out = job.walltime();
        }
        may_start
    }

    /// `None` if the job finds no start within the window.
    fn plan(&self, job: Job<'_>, outlook: &mut Outlook, view: View<'_>) -> Result<Option<Plan>, Fault> {
        let (request, now, least) = (job.request(), view.now(), least_time(job, &view));
        let latest = if self.settings.window == Time::ZERO { Time::MAX } else { now + self.settings.window };
        let (mut from, mut needed) = (now, least);
        loop {
            let (open, later) = self.timetable.opening(request, from, from + needed);
            let found = if open.nodes.len() < request.nodes() as usize {
                None
            } else {
                let trial = Trial::new(job, &open, self.placement, view);
                trial.first_start(outlook, later.unwrap_or(latest), self.settings.window_linear)?
            };
            let Some(Plan { start, duration, allocation }) = found else {
                let Some(later) = later else { return Ok(None) };
                (from, needed) = (later, least);
                continue;
            };
            let start = start.max(from);
            let is_blocked = if start == now {
                self.timetable.obstructs(&allocation, start, start + duration)
            } else {
                self.timetable.collides(&allocation, start, start + duration)
            };
            match (is_blocked, start > from) {
                (true, true) => (from, needed) = (start, least),
                // On these GPUs the job takes longer than it looked ahead for.
                (true, false) if duration > needed => needed = duration,
                _ => return Ok(Some(Plan { start, duration, allocation })),
            }
        }
    }
}

fn least_time(job: Job<'_>, view: &View<'_>) -> Time {
    view.expected_time(job.walltime(), job.request().least_stretch())
}
