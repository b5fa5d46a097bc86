//! `[precision]`.

use crate::project::{Project, assert_says};
use crate::resume::{kill, run, start, sweep};

#[test]
fn replications_stop_when_the_interval_is_narrow_whatever_the_threads_or_a_kill() {
    let project = Project::new();
    project.command(0, &["init", "--force"]);
    project.append("\n[precision]\nwithin = 0.06\n");
    let small = [
        "workload.generate.jobs=200",
        "workload.load=0.3",
        "policy.placement=gres",
        "replications=4",
        "model.warmup=0 s",
    ];
    let small = small.map(|assignment| format!("--set={assignment}"));
    let small: Vec<_> = small.iter().map(String::as_str).collect();
    assert_says(&run(&project, 0, "plain", &[&small[..], &["--threads=4"]].concat()), &["going on to 8 replications"]);
    kill(start(&project, "out/unfinished-runs/kept", &small));
    run(&project, 0, "out", &[&small[..], &["--resume"]].concat());
    assert!(project.files("out") == project.files("plain"));

    // Student's t is over 1.96, so this is a floor on the half-width of the judged mean.
    let values: Vec<f64> = project.summary().iter().map(|row| row["mean_turnaround_s"].parse().unwrap()).collect();
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
    assert!((0.03..=0.06).contains(&(1.96 * (variance / count).sqrt() / mean)));
    assert_says(&project.read("out/notes.txt"), &[&format!("after {count} replications"), "which meets"]);

    project.command(0, &["run", "out/resolved.toml", "--out=again", "--no-report"]);
    assert_eq!(project.read("again/summary.csv"), project.read("out/summary.csv"));
}

#[test]
fn the_limit_is_reported_and_gives_the_runs_of_as_many_replications() {
    let project = sweep();
    let said = run(&project, 0, "out", &["--set=precision={ within = 1e-9, max_replications = 26 }"]);
    assert_says(&said, &["`precision.max_replications` came first: after 26 replications"]);
    run(&project, 0, "plain", &["--set=replications=26"]);
    assert_eq!(project.read("out/summary.csv"), project.read("plain/summary.csv"));
    assert!(project.files("out/runs") == project.files("plain/runs"));
}

#[test]
fn it_says_when_nothing_varies_and_refuses_what_it_cannot_do() {
    let project = Project::new();
    project.refuses(&["precision.within=2"], &["2 % is 0.02"]);
    project.refuses(&["precision.within=0.1", "replications=101"], &["`precision.max_replications`, 100"]);
    project.refuses(&["precision.within=[0.1, 0.2]"], &["cannot be swept"]);
    assert_says(&run(&project, 2, "out", &["--set=precision.within=0.1", "--shard=1/2"]), &["set `replications`"]);
    assert_says(&project.run(&["precision.within=0.1"]), &["stopped at 3 replications", "nothing varies"]);
}
