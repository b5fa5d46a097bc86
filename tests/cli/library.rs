//! The library, as a program of one's own uses it.

use std::process::Command;

use rgpusim::policy::{Bytes, Cpus, Decision, Fault, Job, Queue, Round, Time};
use rgpusim::{Cell, Experiment, JobSpec, JobState, Registry, Shape};

/// Four jobs of 10 s come at once to one CPU.
const FOUR_JOBS: &str = "
[[cluster.nodes]]
name = 'n'
cpus = 1
gpus = 1
[[workload.jobs]]
name = 'job'
count = 4
runtime = '10 s'
cpus = 1
";

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Parameters {
    delay: Time,
}

/// First come, first served, from a time on.
struct Delayed(Time);

impl Queue for Delayed {
    fn arrived(&mut self, _: Job<'_>) {}

    fn schedule(&mut self, round: &mut Round<'_>) -> Result<(), Fault> {
        if round.view().now() < self.0 {
            return round.decide(Decision::WakeAt(self.0));
        }
        let first = round.waiting().next().map(|job| job.id());
        first.map_or(Ok(()), |job| round.try_start(job).map(drop))
    }
}

fn four_jobs(overrides: &[&str]) -> Result<Experiment, rgpusim::Error> {
    let registry = Registry::builtin().with_tunable_queue("delayed", |_, own: Parameters| Delayed(own.delay));
    Experiment::parse(FOUR_JOBS, overrides, registry)
}

#[test]
fn a_parameter_is_swept_beside_a_policy_that_takes_none() {
    let experiment = four_jobs(&["policy.queue=['fifo', 'delayed']", "policy.options.delay=['1 s', '1 min']"]).unwrap();
    let waits = experiment.run_each(|result| result.metrics().mean_wait_s.unwrap()).unwrap();
    assert_eq!(waits, [15.0, 15.0, 16.0, 75.0]);
    assert_eq!(experiment.run(3).unwrap().value_of("policy.options.delay"), Some("1 min"));
    assert!(experiment.run(4).unwrap_err().to_string().contains("there is no run 4"));
}

#[test]
fn parameters_are_checked_like_other_keys() {
    let refusals = [
        (&["policy.queue=delayed"][..], "the key `delay` is missing"),
        (&["policy.queue=delayed", "policy.options.delay=5"], "a string with a unit"),
        (&["policy.queue=delayed", "policy.options.delay=5 s", "policy.options.dealy=5 s"], "`delay`"),
        (&["policy.queue=delayed", "policy.options.dealy=5 s"], "`dealy`"),
        (&["policy.options.delay=5 s"], "would have no effect"),
        (&["policy.options=5"], "expected a table"),
    ];
    for (overrides, cause) in refusals {
        let error = four_jobs(overrides).err().unwrap();
        assert!(error.is_bad_input() && error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn medians_and_percentiles_are_nearest_ranks() {
    let result = four_jobs(&[]).unwrap().run(0).unwrap();
    let metrics = result.metrics();
    assert_eq!([metrics.median_wait_s, metrics.wait_p99_s], [Some(10.0), Some(30.0)]);
    assert_eq!([metrics.median_turnaround_s, metrics.p99_turnaround_s], [Some(20.0), Some(40.0)]);
}

#[test]
fn a_result_in_memory_has_the_figures_of_the_command_line() {
    let overrides = [
        "workload.load=0.9",
        "policy.placement=['gres', 'rgpu-shared']",
        "replications=2",
        "workload.generate.jobs=300",
    ];
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_rgpusim"));
    command.args(["run", "stranded-gpus", "--no-report", "--out", "out"]).current_dir(&folder);
    assert!(command.args(overrides.iter().flat_map(|set| ["--set", set])).output().unwrap().status.success());
    let rows = |file: &str| -> Vec<std::collections::HashMap<String, String>> {
        csv::Reader::from_path(folder.path().join("out").join(file))
            .unwrap()
            .deserialize()
            .map(Result::unwrap)
            .collect()
    };

    let (results, summary) = (
        Experiment::load("stranded-gpus", &overrides, Registry::builtin()).unwrap().run_all().unwrap(),
        rows("summary.csv"),
    );
    assert_eq!((results.len(), summary.len()), (4, 4));
    for (result, row) in results.iter().zip(summary) {
        assert_eq!(row["gpu_access"], if row["placement"] == "gres" { "local" } else { "remote-shared" });
        for (name, cell) in result.metrics().columns() {
            match cell {
                Cell::Flag(flag) => assert_eq!(flag, row[name].parse().ok()),
                Cell::Number(None) => assert_eq!(row[name], ""),
                Cell::Number(Some(number)) => {
                    assert!((number - row[name].parse::<f64>().unwrap()).abs() <= 1e-6 * number.max(1.0), "{name}")
                }
            }
        }
        for (job, row) in result.jobs().zip(rows(&format!("runs/{}/jobs.csv", row["run"]))) {
            let shape = job.job.shape;
            assert_eq!(row["waiting_time"], job.wait().map(|wait| wait.to_string()).unwrap_or_default());
            assert_eq!(row["requested_gpus"], shape.gpus.to_string());
            assert_eq!(row["requested_cpus"].parse(), Ok(shape.cpus.count() * f64::from(shape.nodes)));
            assert_eq!(row["user"], job.job.user.as_deref().unwrap_or_default());
        }
    }
}

#[test]
fn a_stepped_run_reports_submitted_requeued_and_unfinished_jobs() {
    let (mut simulation, _) = four_jobs(&[]).unwrap().begin(0).unwrap();
    let shape = Shape { nodes: 1, cpus: Cpus::ONE, memory: Bytes::GIB, gpus: 1 };
    let mut job = JobSpec::new("late", Time::from_seconds(4.0), Time::SECOND, shape);
    assert!(simulation.submit(job.clone()).unwrap_err().is_bad_input(), "it has no app");
    job.app = simulation.app("training");
    simulation.submit(job.clone()).unwrap();
    assert!(simulation.submit(job.clone()).unwrap_err().to_string().contains("there is a job `late` already"));

    let mut round = simulation.next_round().unwrap().unwrap();
    let first = round.waiting().next().unwrap().id();
    round.try_start(first).unwrap();
    simulation.next_round().unwrap().unwrap().decide(Decision::Requeue(first)).unwrap();
    simulation.next_round().unwrap().unwrap().try_start(first).unwrap();
    let mut round = simulation.next_round().unwrap().unwrap();
    let late = round.waiting().last().unwrap().id();
    round.try_start(late).unwrap();
    simulation.next_round().unwrap().unwrap();

    job.id = "past".into();
    assert!(simulation.submit(job).unwrap_err().to_string().contains("at 4 s, and the simulation is at 15 s"));

    let result = simulation.finish();
    let rows: Vec<_> = result
        .jobs()
        .map(|row| (row.state, row.wait().zip(row.end).map(|(wait, end)| [wait, end].map(Time::seconds))))
        .collect();
    let (completed, waiting) = (|times| (JobState::Completed, Some(times)), (JobState::Waiting, None));
    assert_eq!(rows, [completed([0.0, 14.0]), waiting, waiting, waiting, completed([10.0, 15.0])]);
    assert_eq!((result.metrics().jobs_unfinished, result.metrics().mean_wait_s), (3, Some(5.0)));
}

#[test]
fn finishing_early_is_a_horizon_and_a_later_job_changes_no_figure_of_the_window() {
    let job =
        |at| format!("[[workload.jobs]]\nname = 'at{at}'\nsubmit = '{at} s'\nruntime = '10 s'\ncpus = 1\ngpus = 1\n");
    let power = "[cluster.power]\nnode_idle = '9 W'\ncpu_busy = '1 W'\nnode_off_after = '1 s'\nnode_off = '2 W'\n";
    let text = FOUR_JOBS.split("[[workload").next().unwrap().to_owned() + power + &[0, 20, 40, 60].map(job).concat();
    let load = |overrides| Experiment::parse(&text, overrides, Registry::builtin()).unwrap();
    let (mut simulation, mut queue) = load(&[]).begin(0).unwrap();
    let shape = Shape { nodes: 1, cpus: Cpus::ONE, memory: Bytes::GIB, gpus: 0 };
    simulation.submit(JobSpec::new("long", Time::from_seconds(1e3), Time::from_seconds(1e4), shape)).unwrap();
    while simulation.now() < Time::from_seconds(40.0) {
        simulation.next_round().unwrap().unwrap().hand_to(queue.as_mut());
    }
    let results = [simulation.finish(), load(&["model.horizon=40 s"]).run(0).unwrap()];
    let [early, cut] = results.each_ref().map(|result| result.metrics());
    // Two jobs of 10 s in 40 s.
    assert_eq!((early.window_s, early.gpu_goodput, early.steady_throughput_jobs_per_h), (40.0, Some(0.5), Some(180.0)));
    assert_eq!((early.window_energy_j, early.saturated), (cut.window_energy_j, cut.saturated));
}

#[test]
fn a_requeued_job_is_backlog_only_while_it_waits() {
    // One job runs from 70 s. At 100 s, with the last arrival, it is requeued and starts again, so nothing ever waits.
    let job = |at, runtime| {
        format!("[[workload.jobs]]\nname = 'at{at}'\nsubmit = '{at} s'\nruntime = '{runtime} s'\ncpus = 1\n")
    };
    let text = FOUR_JOBS.split("[[workload").next().unwrap().to_owned() + &job(0, 1) + &job(70, 900) + &job(100, 1);
    let (mut simulation, _) = Experiment::parse(&text, &[], Registry::builtin()).unwrap().begin(0).unwrap();
    let mut is_requeued = false;
    while let Some(mut round) = simulation.next_round().unwrap() {
        let running = round.view().running(..).next().map(|job| job.job().id());
        if let Some(long) = running.filter(|_| !is_requeued && round.view().now() == Time::from_seconds(100.0)) {
            round.decide(Decision::Requeue(long)).unwrap();
            is_requeued = true;
        }
        for job in round.waiting().map(|job| job.id()).collect::<Vec<_>>() {
            round.try_start(job).unwrap();
        }
    }
    assert_eq!((is_requeued, simulation.finish().metrics().saturated), (true, Some(false)));
}
