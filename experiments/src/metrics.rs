//! The figures of one run, as `summary.csv` has them. `None` is an empty cell.

use std::collections::BTreeMap;
use std::ops::Range;

use rgpusim_sim::{Execution, Fate, Fidelity, JobSpec, KernelTally, LinkUse, Outcome, Time, Track, arrival_span};

use crate::capacity::Capacity;
use crate::setup::Setup;

const SLOWDOWN_BOUND: f64 = 10.0;

/// Saturated: over the window, the waiting work grows by more than this part of the work that arrives.
const SATURATION_GROWTH: f64 = 0.05;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Value {
    Number(f64),
    Flag(bool),
}

/// The tallies of some jobs, summed.
#[derive(Debug, Default)]
pub(crate) struct KernelTotals {
    pub(crate) kernels: u64,
    remote: u64,
    wait: f64,
}

impl KernelTotals {
    pub(crate) fn add(&mut self, tally: &KernelTally) {
        self.kernels += tally.completed;
        self.remote += tally.remote;
        self.wait += tally.wait;
    }

    pub(crate) fn mean_wait(&self) -> Option<f64> {
        ratio(self.wait, self.kernels as f64)
    }

    pub(crate) fn remote_share(&self) -> Option<f64> {
        ratio(self.remote as f64, self.kernels as f64)
    }
}

/// What the columns need of the jobs. It takes one pass, since the jobs of a large run fit in no cache.
#[derive(Default)]
struct Census<'a> {
    completed: f64,
    rejected: f64,
    killed: f64,
    unfinished: f64,
    over_walltime: f64,
    runtime: f64,
    gpu_seconds: f64,
    rejected_gpu_seconds: f64,
    killed_runtime: f64,
    set_aside: f64,
    set_aside_gpu_seconds: f64,
    totals: KernelTotals,
    window_totals: KernelTotals,
    moves: u64,
    // These are of the measured jobs that completed.
    turnarounds: Vec<f64>,
    waits: Vec<f64>,
    observed: Vec<f64>,
    replayed: Vec<f64>,
    /// The observed and the replayed waits of the jobs with GPUs.
    gpu_waits: (Vec<f64>, Vec<f64>),
    stretches: Vec<f64>,
    slowdowns: Vec<f64>,
    /// The sum and the count of the turnarounds of the jobs with GPUs, and of those without.
    by_kind: [(f64, f64); 2],
    /// Likewise of each user's slowdowns.
    by_user: BTreeMap<&'a str, (f64, f64)>,
}

impl<'a> Census<'a> {
    fn add(&mut self, job: &'a JobSpec, fate: &Fate, is_measured: bool) {
        self.runtime += job.runtime.seconds();
        self.gpu_seconds += job.gpu_seconds();
        if let Some(run) = fate.execution() {
            self.over_walltime += f64::from(run.end - run.start > job.walltime);
            self.totals.add(&run.tally.kernels);
            self.window_totals.add(&run.tally.window_kernels);
            self.moves += run.tally.moves;
        }
        match fate {
            Fate::Completed(run) => {
                self.completed += 1.0;
                if is_measured {
                    self.measure(job, run);
                }
            }
            Fate::Rejected(reason) => {
                if job.set_aside.as_ref() == Some(reason) {
                    self.set_aside += 1.0;
                    self.set_aside_gpu_seconds += job.gpu_seconds();
                }
                self.rejected += 1.0;
                self.rejected_gpu_seconds += job.gpu_seconds();
            }
            Fate::Killed(_) => {
                (self.killed, self.killed_runtime) = (self.killed + 1.0, self.killed_runtime + job.runtime.seconds())
            }
            Fate::NotSubmitted | Fate::Waiting | Fate::Running(_) => self.unfinished += 1.0,
        }
    }

    fn measure(&mut self, job: &'a JobSpec, run: &Execution) {
        let (turnaround, wait) = ((run.end - job.submit).seconds(), (run.start - job.submit).seconds());
        self.turnarounds.push(turnaround);
        self.waits.push(wait);
        self.observed.extend(job.observed_wait.map(Time::seconds));
        self.replayed.extend(job.observed_wait.map(|_| wait));
        self.gpu_waits
            .extend(job.observed_wait.filter(|_| job.shape.gpus > 0).map(|observed| (observed.seconds(), wait)));
        self.stretches.extend(ratio((run.end - run.start).seconds(), job.runtime.seconds()));
        let slowdown = (turnaround / job.runtime.seconds().max(SLOWDOWN_BOUND)).max(1.0);
        self.slowdowns.push(slowdown);
        let add = |(sum, count): &mut (f64, f64), value| (*sum, *count) = (*sum + value, *count + 1.0);
        add(&mut self.by_kind[usize::from(job.shape.gpus == 0)], turnaround);
        job.user.iter().for_each(|user| add(self.by_user.entry(user).or_default(), slowdown));
    }
}

/// Each column's name and value, in order.
pub(crate) fn metrics(
    setup: &Setup,
    outcome: &Outcome,
    capacity: Option<Capacity>,
) -> Vec<(&'static str, Option<Value>)> {
    let (usage, window) = (&outcome.usage, setup.scenario().window());
    let arrivals = arrival_span(&setup.jobs);
    let mut census = Census::default();
    for (job, fate) in setup.jobs.iter().zip(&outcome.fates) {
        census.add(job, fate, arrivals.is_empty() || job.submit >= window.start);
    }
    let Census {
        completed,
        gpu_seconds,
        totals,
        window_totals,
        mut turnarounds,
        mut waits,
        mut observed,
        mut replayed,
        mut stretches,
        slowdowns,
        ..
    } = census;
    let gpus = setup.hardware.cluster.gpus().len() as f64;
    let (makespan, window_s) = (seconds(&outcome.span), seconds(&window));
    let mean_runtime = census.runtime / setup.jobs.len() as f64;
    let is_played = setup.scenario().settings.fidelity == Fidelity::Kernel;

    let energy = |seconds, used| Some(setup.hardware.power.as_ref()?.energy(&setup.hardware.cluster, seconds, used));
    let whole_energy = energy(makespan, &usage.whole);
    let uses = |is_port, of: &dyn Fn(&LinkUse) -> Option<f64>| -> Vec<f64> {
        outcome.links.iter().filter(|link| matches!(link.track, Track::Port(..)) == is_port).filter_map(of).collect()
    };
    let [ports, uplinks] = [true, false].map(|is_port| uses(is_port, &|link| link_use(link, outcome)));
    let [window_ports, window_uplinks] =
        [true, false].map(|is_port| uses(is_port, &|link| ratio(link.window_bytes, link.capacity * window_s)));
    let load = setup.load.as_ref().and_then(|load| load.headline);
    let is_overloaded = load.zip(capacity).is_some_and(|(load, capacity)| load > capacity.load);
    let cpus = setup.hardware.cluster.total_cpus();
    let has_cpu_jobs = setup.jobs.iter().any(|job| job.shape.gpus == 0);
    let users: Vec<f64> = census.by_user.values().map(|(sum, count)| sum / count).collect();

    let number = |value: Option<f64>| value.map(Value::Number);
    let of_gpu_time = |seconds| number(ratio(seconds, gpus * makespan));
    let of_window = |seconds| number(ratio(seconds, gpus * window_s));
    let has_window_kernels = is_played && window_s > 0.0;
    vec![
        ("jobs_completed", number(Some(completed))),
        ("jobs_rejected", number(Some(census.rejected))),
        ("jobs_killed", number(Some(census.killed))),
        ("jobs_unfinished", number(Some(census.unfinished))),
        ("makespan_s", number(Some(makespan))),
        ("throughput_jobs_per_h", number(ratio(3600.0 * completed, makespan))),
        ("steady_throughput_jobs_per_h", number(ratio(3600.0 * usage.window_work, mean_runtime * window_s))),
        ("gpu_goodput", number(ratio(usage.window_gpu_work, gpus * window_s))),
        ("offered_load", number(load)),
        (
            "saturated",
            backlog_grows(setup, outcome, &window, arrivals.end).map(|grows| Value::Flag(grows || is_overloaded)),
        ),
        ("mean_turnaround_s", number(mean(&turnarounds))),
        ("p95_turnaround_s", number(percentile(&mut turnarounds, 95))),
        ("p95_run_stretch", number(percentile(&mut stretches, 95))),
        ("jobs_over_walltime", number(Some(census.over_walltime))),
        ("mean_wait_s", number(mean(&waits))),
        ("p95_wait_s", number(percentile(&mut waits, 95))),
        ("mean_bounded_slowdown", number(mean(&slowdowns))),
        ("gpu_allocation", of_gpu_time(usage.holding.held)),
        ("gpu_utilization", of_gpu_time(usage.gpu_kernels)),
        ("gpu_stranded", of_gpu_time(usage.holding.stranded)),
        ("gpu_recoverable", of_gpu_time(usage.gpu_recoverable)),
        ("remote_gpu_share", number(ratio(usage.holding.remote, usage.holding.held))),
        ("energy_j", number(whole_energy)),
        ("kernels_completed", number(is_played.then_some(totals.kernels as f64))),
        ("mean_kernel_wait_s", number(totals.mean_wait())),
        ("gpus", number(Some(gpus))),
        ("gpu_seconds", number(Some(gpu_seconds))),
        ("gpu_rejected_share", number(ratio(census.rejected_gpu_seconds, gpu_seconds))),
        ("arrivals_s", number(Some(seconds(&arrivals)))),
        ("window_s", number(Some(window_s))),
        (
            "window_drained_s",
            number(setup.scenario().settings.horizon.map(|horizon| seconds(&(outcome.span.end..horizon)))),
        ),
        ("remote_kernel_share", number(totals.remote_share())),
        ("gpu_moves", number(Some(census.moves as f64))),
        ("gpu_packed", number(setup.packed(outcome))),
        ("observed_jobs", number((!observed.is_empty()).then_some(observed.len() as f64))),
        ("observed_mean_wait_s", number(mean(&observed))),
        ("observed_p95_wait_s", number(percentile(&mut observed, 95))),
        ("replayed_mean_wait_s", number(mean(&replayed))),
        ("replayed_p95_wait_s", number(percentile(&mut replayed, 95))),
        ("energy_per_job_j", number(whole_energy.and_then(|energy| ratio(energy, completed)))),
        ("window_energy_j", number(energy(window_s, &usage.window).filter(|_| window_s > 0.0))),
        ("mean_port_use", number(mean(&ports))),
        ("max_port_use", number(ports.into_iter().reduce(f64::max))),
        ("mean_uplink_use", number(mean(&uplinks))),
        ("max_uplink_use", number(uplinks.into_iter().reduce(f64::max))),
        ("capacity", number(capacity.map(|capacity| capacity.load))),
        ("capacity_cpu_allocation", number(capacity.map(|capacity| capacity.cpu_allocation))),
        ("window_gpu_utilization", of_window(usage.window.gpus.iter().map(|gpu| gpu.kernels).sum())),
        ("window_gpu_allocation", of_window(usage.window_holding.held)),
        ("window_gpu_stranded", of_window(usage.window_holding.stranded)),
        ("window_remote_gpu_share", number(ratio(usage.window_holding.remote, usage.window_holding.held))),
        ("window_kernels", number(has_window_kernels.then_some(window_totals.kernels as f64))),
        ("window_kernel_wait_s", number(window_totals.mean_wait())),
        ("window_remote_kernel_share", number(window_totals.remote_share())),
        ("window_mean_port_use", number(mean(&window_ports))),
        ("window_max_port_use", number(window_ports.into_iter().reduce(f64::max))),
        ("window_mean_uplink_use", number(mean(&window_uplinks))),
        ("window_max_uplink_use", number(window_uplinks.into_iter().reduce(f64::max))),
        ("wait_p99_s", number(percentile(&mut waits, 99))),
        ("user_fairness", number(jain(&users))),
        ("gpu_jobs_mean_turnaround_s", number(ratio(census.by_kind[0].0, census.by_kind[0].1))),
        ("cpu_jobs_mean_turnaround_s", number(ratio(census.by_kind[1].0, census.by_kind[1].1))),
        ("cpu_goodput", number(ratio(usage.window_cpu_work, cpus * window_s).filter(|_| has_cpu_jobs))),
        ("jobs_set_aside", number(Some(census.set_aside))),
        ("gpu_set_aside_share", number(ratio(census.set_aside_gpu_seconds, gpu_seconds))),
        ("gpu_jobs_observed_mean_wait_s", number(mean(&census.gpu_waits.0))),
        ("gpu_jobs_replayed_mean_wait_s", number(mean(&census.gpu_waits.1))),
        ("killed_runtime_s", number(Some(census.killed_runtime))),
    ]
}

/// What a link carried, over what it could have in the makespan.
pub(crate) fn link_use(link: &LinkUse, outcome: &Outcome) -> Option<f64> {
    ratio(link.bytes, link.capacity * seconds(&outcome.span))
}

fn seconds(span: &Range<Time>) -> f64 {
    (span.end - span.start).seconds()
}

fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

pub(crate) fn mean(values: &[f64]) -> Option<f64> {
    ratio(values.iter().sum(), values.len() as f64)
}

/// The nearest rank.
pub(crate) fn percentile(values: &mut [f64], percent: usize) -> Option<f64> {
    let rank = (values.len() * percent).div_ceil(100).checked_sub(1)?;
    Some(*values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

/// Jain's index: 1 if all are equal, and 1 / n if one of n has everything.
fn jain(values: &[f64]) -> Option<f64> {
    ratio(
        values.iter().sum::<f64>().powi(2),
        values.len() as f64 * values.iter().map(|value| value * value).sum::<f64>(),
    )
}

/// Whether the waiting work, in run time or in GPU time, is greatest in the window's last quarter and has grown
/// steeply since the first. Only the time of arrivals counts: after it every backlog shrinks.
fn backlog_grows(setup: &Setup, outcome: &Outcome, window: &Range<Time>, last_arrival: Time) -> Option<bool> {
    let end = window.end.min(last_arrival);
    let quarter = Some((end - window.start).scaled(0.25)).filter(|&quarter| quarter > Time::ZERO)?;
    let edges = [0.0, 1.0, 2.0, 3.0, 4.0].map(|index| window.start + quarter.scaled(index));
    // In run time and in GPU time: the mean backlog of each quarter, and the work that arrived.
    let mut measures = [([0.0; 4], 0.0); 2];
    for (job, fate) in setup.jobs.iter().zip(&outcome.fates).filter(|(_, fate)| !matches!(fate, Fate::Rejected(_))) {
        let start = fate.execution().map_or(Time::MAX, |run| run.start);
        let waits = [0, 1, 2, 3].map(|index| start.min(edges[index + 1]) - job.submit.max(edges[index]));
        for ((backlog, arrived), work) in measures.iter_mut().zip([job.runtime.seconds(), job.gpu_seconds()]) {
            for (mean, wait) in backlog.iter_mut().zip(waits).filter(|&(_, wait)| wait > Time::ZERO) {
                *mean += work * wait.seconds() / quarter.seconds();
            }
            *arrived += if (window.start..=end).contains(&job.submit) { work } else { 0.0 };
        }
    }
    // The middles of the first and the last quarter are three quarters of the window apart.
    Some(measures.iter().any(|(backlog, arrived)| {
        backlog[..3].iter().all(|&earlier| earlier < backlog[3])
            && backlog[3] - backlog[0] > 0.75 * SATURATION_GROWTH * arrived
    }))
}
