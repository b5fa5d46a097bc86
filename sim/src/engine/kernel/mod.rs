//! Kernel fidelity: every step of every cycle is an event.
//!
//! The [`Player`] runs between the scheduler's instants, and says when jobs end. `steps` is a process's way through a
//! cycle, `replaying` its way through a program, and `pooling` what a mapping adds.

mod board;
mod devices;
mod draws;
mod estimate;
mod flows;
mod occupancy;
mod pooling;
mod process;
mod recorder;
mod replaying;
mod steps;
mod traffic;

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use self::board::Changes;
use self::devices::Devices;
use self::draws::Draws;
pub use self::estimate::estimate_kernels;
use self::flows::Flows;
pub(crate) use self::occupancy::Occupancy;
use self::pooling::Pooling;
use self::process::{Process, Slab, Step, Team};
use self::recorder::Recorder;
pub use self::traffic::{Message, play_traffic};
use super::meter::Meter;
use super::timers::Timers;
use crate::catalog::Catalog;
use crate::{Activity, Allocation, Fault, JobId, Mapping, Scenario, Tally, Time, Usage};

/// What the scheduler must hear of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum News {
    Migrated(JobId),
    Finished(JobId),
}

pub(super) struct Player<'a> {
    catalog: &'a Catalog<'a>,
    seed: u64,
    window: Range<Time>,
    now: Time,
    timers: Timers,
    flows: Flows,
    devices: Devices,
    teams: Slab<Team<'a>>,
    team_of: FxHashMap<JobId, u32>,
    processes: Slab<Process<'a>>,
    pooling: Option<Pooling>,
    recorder: Option<Recorder>,
    news: Vec<News>,
    /// How many timers have run out.
    events: u64,
    /// Only the work in the window.
    work: Usage,
}

/// The whole cycles that so many begin, and the part of the last. A run time in nanoseconds seldom divides exactly.
fn whole_cycles(cycles: f64) -> (u64, f64) {
    let whole = (cycles * (1.0 - 1e-12) - 1e-6).ceil().max(1.0);
    (whole as u64, cycles - (whole - 1.0))
}

impl<'a> Player<'a> {
    pub(super) fn new(catalog: &'a Catalog<'a>, scenario: &Scenario<'_>, mapping: Option<Box<dyn Mapping>>) -> Self {
        let (cluster, settings) = (catalog.cluster, scenario.settings);
        Self {
            catalog,
            seed: settings.seed,
            window: scenario.window(),
            now: Time::ZERO,
            timers: Timers::default(),
            flows: Flows::new(catalog.costs.resource_count()),
            devices: Devices::new(cluster.gpus().len(), settings.gpu_queue, scenario.window()),
            teams: Slab::new(),
            team_of: FxHashMap::default(),
            processes: Slab::new(),
            pooling: mapping.map(|mapping| Pooling::new(catalog, settings, mapping)),
            recorder: settings.recorded.clone().map(Recorder::new),
            news: Vec::new(),
            events: 0,
            work: Usage::new(cluster),
        }
    }

    pub(super) fn now(&self) -> Time {
        self.now
    }

    pub(super) fn events(&self) -> u64 {
        self.events
    }

    pub(super) fn has_jobs(&self) -> bool {
        !self.team_of.is_empty()
    }

    /// Whether more was to be recorded than the limit.
    pub(super) fn has_overflowed(&self) -> bool {
        self.recorder.as_ref().is_some_and(Recorder::has_overflowed)
    }

    /// Plays up to the first instant with news, and returns it, or else through `limit`.
    pub(super) fn play_until(&mut self, limit: Time, meter: &mut Meter<'_>) -> Result<Option<Time>, Fault> {
        loop {
            let first = self.flows.next_timer(self.now, &mut self.timers);
            if (!self.news.is_empty() || self.has_overflowed()) && first.is_none_or(|(time, _)| time > self.now) {
                return Ok(Some(self.now));
            }
            match first {
                Some((time, process)) if time <= limit && time < Time::MAX => {
                    self.advance(time);
                    self.timers.clear(process);
                    self.events += 1;
                    self.resume(process, meter)?;
                }
                None if self.has_jobs() && limit == Time::MAX => {
                    return Err(Fault::new("its mapping leaves kernels waiting while every GPU is free"));
                }
                _ => return Ok(None),
            }
        }
    }

    /// In the order of the jobs.
    pub(super) fn take_news(&mut self) -> Vec<News> {
        self.news.sort_unstable();
        std::mem::take(&mut self.news)
    }

    pub(super) fn advance(&mut self, to: Time) {
        self.now = to;
        if let Some(pooling) = &mut self.pooling {
            pooling.board.advance(to);
        }
    }

    /// Starts a job that has GPUs and work. Its first step waits until the queue has been examined.
    pub(super) fn start(&mut self, job: JobId, allocation: &Allocation, meter: &mut Meter<'_>) {
        let request = self.catalog.request(job);
        let Some(profiles) = request.profiles.as_deref() else { return };
        let profile = profiles.at(self.catalog.cluster, allocation);
        let (cycles, last_part) = whole_cycles(self.catalog.spec(job).runtime.seconds() / profile.local_cycle());
        let team = self.teams.insert(Team {
            job,
            request,
            profiles,
            duty: profiles.recorded.duty(),
            load: request.duty(),
            mean_kernel: Time::from_seconds(profiles.mean_kernel),
            members: SmallVec::new(),
            cycles,
            last_part,
            arrived: 0,
            done: 0,
            migrating: 0,
            tally: Tally::default(),
        });
        self.team_of.insert(job, team);
        let draws = Draws::new(&profile.conduct, self.seed, self.catalog.spec_index(job));
        for &home in allocation.grants() {
            let process = Process { draws: draws.clone(), ..Process::new(team, profile, home, self.now) };
            self.teams[team].members.push(self.processes.insert(process));
        }
        self.form_ring(team);
        if self.pooling.is_some() { self.join_pool(team, meter) } else { self.release(team) }
    }

    /// Each process goes to its GPU of `allocation` when its next kernel is due.
    pub(super) fn migrate(&mut self, job: JobId, allocation: &Allocation) {
        let Some(&number) = self.team_of.get(&job) else { return };
        let team = &mut self.teams[number];
        for (&member, &grant) in team.members.iter().zip(allocation.grants()) {
            team.migrating += u32::from(std::mem::replace(&mut self.processes[member].home, grant) != grant);
        }
        self.form_ring(number);
    }

    /// Takes a job out, done or not. Returns what it did, or nothing if it was not played.
    pub(super) fn stop(&mut self, job: JobId, meter: &mut Meter<'_>) -> Tally {
        let Some(team) = self.team_of.remove(&job) else { return Tally::default() };
        for member in self.teams[team].members.clone() {
            self.interrupt(member);
            self.leave_pool(member, meter);
            self.timers.clear(member);
            self.processes.vacate(member);
        }
        self.teams.vacate(team);
        if let Some(pooling) = &mut self.pooling {
            pooling.outside.retain(|&waiting| waiting != team);
            self.admit(meter);
            self.wake_first_in_line();
        }
        self.teams[team].tally
    }

    /// The seconds for which the transfers that have stopped would fill a numbered resource, in all and in the window.
    pub(super) fn busy(&self, resource: usize) -> [f64; 2] {
        self.flows.busy(resource)
    }

    /// The work in the window and the kernel time, once all jobs have stopped, and what was recorded.
    pub(super) fn finish(mut self) -> (Usage, Vec<Activity>) {
        self.devices.book(self.catalog.cluster, &mut self.work);
        (self.work, self.recorder.map(Recorder::finish).unwrap_or_default())
    }

    fn form_ring(&mut self, team: u32) {
        let mut ring = self.teams[team].members.clone();
        ring.sort_by_key(|&member| self.catalog.cluster.ring_order(self.processes[member].home.gpu));
        for (&member, &next) in ring.iter().zip(ring.iter().cycle().skip(1)) {
            self.processes[member].neighbour = next;
        }
        let hosts: SmallVec<[_; 8]> = ring.iter().map(|&member| self.processes[member].home.host).collect();
        let peers =
            hosts.chunk_by(|a, b| a == b).flat_map(|peers| std::iter::repeat_n(peers.len() as u32, peers.len()));
        ring.iter().zip(peers).for_each(|(&member, peers)| self.processes[member].peers = peers);
    }

    /// Lets each member begin a cycle at this instant.
    fn release(&mut self, team: u32) {
        for &member in &self.teams[team].members {
            self.processes[member].step = Step::Ready;
            self.timers.set(member, self.now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_adds_no_cycle() {
        assert_eq!(
            [1000.0 + 1e-7, 1000.0 - 1e-7, 1000.5, 1e-9].map(|cycles| whole_cycles(cycles).0),
            [1000, 1000, 1001, 1]
        );
        assert_eq!(whole_cycles(2.25), (3, 0.25));
    }
}
