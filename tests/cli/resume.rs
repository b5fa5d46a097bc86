//! Sweeps that are stopped, and go on. The answer is always that of a plain run.

use std::fs;
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use rgpusim::Registry;
use rgpusim::policy::{Fault, Job, JobId, Queue, Round};

use crate::project::{Project, assert_says, rows};

const KEPT: &str = "out/unfinished-runs/kept";

/// 2 placements x 2 sizes x 3 replications, whose apps are drawn and whose trace has a row that no run keeps.
pub(crate) fn sweep() -> Project {
    let project = Project::new();
    let jobs: String = (0..40).map(|job| format!("j{job},{},{},1,2,1\n", 30 * job, 100 + 7 * job)).collect();
    project
        .write("jobs.csv", format!("id,submit,runtime,nodes,cpus,gpus\n{jobs}=late,9000,1,1,1,0\n"))
        .edit("experiment.toml", "format = 1", "replications = 3")
        .edit("experiment.toml", "[workload]", "[workload]\nwindow.to = '2 h'\napps = { solver = 1, training = 1 }")
        .append("[sweep]\n'cluster.nodes.n.count' = [2, 3]\n'policy.placement' = ['gres', 'rgpu-shared']\n");
    project
}

pub(crate) fn run(project: &Project, status: i32, out: &str, more: &[&str]) -> String {
    project.command(status, &[&["run", "experiment.toml", "--no-report", "--out", out], more].concat())
}

/// Starts a run, and returns once it has kept two runs.
pub(crate) fn start(project: &Project, kept: &str, more: &[&str]) -> Child {
    let mut child = Command::new(env!("CARGO_BIN_EXE_rgpusim"));
    child.args(["run", "experiment.toml", "--no-report", "--out=out", "--threads=1"]).args(more);
    let mut child = child.current_dir(project.path("")).stdout(Stdio::null()).spawn().unwrap();
    while fs::read_dir(project.path(kept)).map_or(0, Iterator::count) < 2 {
        assert!(child.try_wait().unwrap().is_none(), "it ended too soon");
        std::thread::yield_now();
    }
    child
}

pub(crate) fn kill(mut child: Child) {
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success(), "it ended too soon");
}

const LONG: &str = "--set=replications=40";

#[test]
fn a_killed_sweep_is_no_result_and_resumes_to_the_bytes_of_a_plain_run() {
    let project = sweep();
    run(&project, 0, "plain", &[LONG]);
    assert_eq!(rows(&project.path("plain/skipped.csv"))[0]["runs"], "160");
    let child = start(&project, KEPT, &[LONG]);
    assert!(Command::new("bash").args(["-c", &format!("kill -STOP {}", child.id())]).status().unwrap().success());
    let second = Command::new(env!("CARGO_BIN_EXE_rgpusim"))
        .args(["run", "experiment.toml", "--out=out", "--force"])
        .current_dir(project.path(""))
        .output();
    kill(child);
    assert_says(&String::from_utf8(second.unwrap().stderr).unwrap(), &["another rgpusim is at work"]);

    project.command(2, &["plot", "out"]);
    assert_says(&run(&project, 2, "out", &[LONG]), &["--resume", "--force"]);
    // As a power cut may leave it.
    project.write(&format!("{KEPT}/0-0/jobs.csv"), "");
    assert_says(&run(&project, 0, "out", &[LONG, "--resume"]), &["of 160 runs were finished before"]);
    assert!(project.files("out") == project.files("plain"));
    assert_says(&run(&project, 0, "out", &[LONG, "--resume"]), &["nothing to resume"]);
    assert_says(&run(&project, 2, "out", &["--resume"]), &["another experiment", "--force"]);
}

#[test]
fn resuming_names_what_has_changed_and_the_earlier_result_stays_meanwhile() {
    let project = sweep();
    run(&project, 0, "out", &[]);
    let earlier = project.read("out/summary.csv");
    kill(start(&project, KEPT, &[LONG, "--force"]));
    assert_says(&run(&project, 2, "out", &["--resume"]), &["`replications` is 3, not 40"]);
    assert_says(&run(&project, 2, "out", &["--resume", LONG, "--set=policy.placement=gres"]), &["policy.placement"]);
    let version = format!("\"version\": \"{}\"", env!("CARGO_PKG_VERSION"));
    for (file, old, new, words) in [
        ("jobs.csv", "j1,30,", "j1,31,", "`jobs.csv` differs"),
        ("bulk.toml", "\n", "\n \n", "`bulk.toml` differs"),
        ("experiment.toml", "70 ms", "71 ms", "`apps.solver.kernel` is \"71 ms\", not \"70 ms\""),
        ("out/unfinished-runs/manifest.json", &version, "\"version\": \"0.0.1\"", "not 0.0.1"),
    ] {
        assert_says(&run(project.edit(file, old, new), 2, "out", &["--resume", LONG]), &[words]);
        project.edit(file, new, old);
    }
    assert_eq!(project.read("out/summary.csv"), earlier);
    run(&project, 0, "out", &["--resume", LONG]);
    assert_eq!(project.summary().len(), 160);
}

#[test]
fn a_sweep_that_cannot_write_resumes_to_the_bytes_of_a_plain_run() {
    let project = sweep();
    // 16 KiB hold the manifest and each file of a small run, but not the jobs of a large one, nor the summary of 80 runs.
    let jobs: String = (0..400).map(|job| format!("k{job},{},10,1,1,0\n", 2000 + job)).collect();
    project.write("large.csv", project.read("jobs.csv") + &jobs);
    for (set, file) in
        [("--set=workload.trace=['jobs.csv', 'large.csv']", "jobs.csv"), ("--set=replications=20", "summary.csv")]
    {
        let limited =
            "trap '' XFSZ; ulimit -f 16; exec \"$0\" run experiment.toml --out=out --threads=1 --force \"$1\"";
        let done = (Command::new("bash").args(["-c", limited, env!("CARGO_BIN_EXE_rgpusim"), set]))
            .current_dir(project.path(""))
            .output()
            .unwrap();
        assert_eq!(done.status.code(), Some(1));
        assert_says(&String::from_utf8(done.stderr).unwrap(), &["cannot write", file, "--resume"]);
        assert_says(&run(&project, 0, "out", &[set, "--resume"]), &["finished before"]);
        run(&project, 0, "plain", &[set, "--force"]);
        assert!(project.files("out") == project.files("plain"));
    }
}

/// First in, first out, but for two runs.
struct Flaky(std::collections::VecDeque<JobId>, Option<usize>);

impl Queue for Flaky {
    fn arrived(&mut self, job: Job<'_>) {
        static RUNS: AtomicUsize = AtomicUsize::new(0);
        self.1.get_or_insert_with(|| RUNS.fetch_add(1, Ordering::Relaxed));
        self.0.push_back(job.id());
    }

    fn schedule(&mut self, round: &mut Round<'_>) -> Result<(), Fault> {
        assert!(self.1 != Some(1), "out of luck");
        while let Some(&first) = self.0.front()
            && self.1 != Some(4)
            && round.try_start(first)?
        {
            self.0.pop_front();
        }
        Ok(())
    }
}

#[test]
fn a_policy_that_panics_or_stalls_costs_only_its_own_runs() {
    let project = sweep();
    let flaky = || {
        let (experiment, out) = (project.path("experiment.toml"), project.path("out"));
        let options = ["--resume", "--no-report", "--threads=1"].map(Into::into);
        let arguments = ["rgpusim".into(), "run".into(), experiment, "--out".into(), out].into_iter().chain(options);
        rgpusim::command_line(arguments, Registry::builtin().with_queue("flaky", |_| Flaky([].into(), None)))
    };
    run(&project, 0, "plain", &[]);
    project.edit("experiment.toml", "fifo", "flaky");
    assert_eq!(flaky(), ExitCode::FAILURE);
    assert!(!project.path("out/summary.csv").exists());
    assert_says(
        &project.read("out/unfinished-runs/failed.txt"),
        &["run-01 (cluster.nodes.n.count = 2, policy.placement = gres): panicked: out of luck", "run-04 ("],
    );
    assert_eq!(rows(&project.path("out/unfinished-runs/finished.csv")).len(), 10);
    assert_eq!(flaky(), ExitCode::SUCCESS);
    assert_eq!(project.read("out/summary.csv").replace("flaky", "fifo"), project.read("plain/summary.csv"));
}
