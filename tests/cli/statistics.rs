//! Intervals, replications, the baseline, the warm-up and the breakdown, through the simulator.

use std::fs;

use crate::project::{Project, Row, assert_numbers, assert_says, column, rows};

const PLACEMENTS: &str = r#"policy.placement=["gres", "rgpu-exclusive"]"#;

fn number(row: &Row, name: &str) -> f64 {
    row[name].parse().unwrap()
}

#[test]
fn intervals_cover_the_turnarounds_of_two_and_three_servers() {
    // Erlang C at one erlang: a job waits with a chance of 1/3 at two servers and 1/11 at three, and then for the mean
    // run time over the servers less one.
    let [two, three] = [100.0 + 100.0 / 3.0, 100.0 + 100.0 / 11.0 / 2.0];
    let project = Project::new();
    let experiment = format!(
        r#"replications = 5
cluster.nodes = [{{ name = "n", count = 1, cpus = 2 }}]
policy.queue = "fifo"
model.warmup = "2000 s"
sweep.seed = {:?}
variants = [{{ name = "two" }}, {{ name = "three", "cluster.nodes.n.cpus" = 3 }}]
[workload.generate]
jobs = 400
interval = "100 s"
runtime = {{ distribution = "exponential", mean = "100 s" }}
sizes = [{{ cpus = 1 }}]
"#,
        Vec::from_iter(1..=80)
    );
    project.write("experiment.toml", experiment).run(&[]);
    let mut table = rows(&project.path("out/comparison.csv"));
    table.retain(|row| row["metric"] == "mean_turnaround_s");
    for (series, prefix, answer) in [
        ("two", "", two),
        ("three", "", three),
        ("three", "difference_", three - two),
        ("three", "ratio_", three / two),
    ] {
        let covers = |row: &&Row| {
            (number(row, &format!("{prefix}low"))..number(row, &format!("{prefix}high"))).contains(&answer)
        };
        let covered = table.iter().filter(|row| row["series"] == series).filter(covers).count();
        // 76 of 80 are expected, and fewer than 70 have a chance of 1 in 500.
        assert!(covered >= 70, "{series} {prefix}: {covered}");
    }
}

/// A job every 100 s from 1000 s on, named after its arrival.
fn steady_trace() -> Project {
    let project = Project::new();
    let jobs: String = (10..=110).map(|at| format!("{0},{0},{1},1,1,1,solver\n", 100 * at, 20 + at % 7)).collect();
    project.write("jobs.csv", format!("id,submit,runtime,nodes,cpus,gpus,app\n{jobs}"));
    project
}

#[test]
fn each_replication_draws_a_window_that_all_policies_share() {
    let project = steady_trace();
    let output =
        project.run(&[PLACEMENTS, "replications=6", r#"workload.window={ to = "9000 s", length = "2000 s" }"#]);
    assert_says(&output, &["each redraws: window", "may overlap", "(redrawn: window)"]);
    let summary = project.summary();
    let mut starts = column(&summary, "window_from_s");
    assert_eq!(starts[..6], starts[6..]);
    for (run, row) in summary.iter().enumerate() {
        let (from, jobs) = (number(row, "window_from_s"), project.jobs(run));
        assert!((1000.0..=7000.0).contains(&from), "{from}");
        let arrivals = jobs.iter().map(|job| number(job, "job_id"));
        assert_eq!(arrivals.filter(|at| (from..from + 2000.0).contains(at)).count(), 20);
        assert!(jobs.len() <= 21);
    }
    starts.sort_unstable();
    starts.dedup();
    assert_eq!(starts.len(), 6);
}

#[test]
fn a_window_longer_than_the_trace_is_refused() {
    for length in ["10001 s", "0 s"] {
        steady_trace().refuses(&[&format!("workload.window.length={length}")], &["at most 10000 s"]);
    }
}

#[test]
fn replications_that_redraw_nothing_give_no_interval() {
    let project = Project::new();
    let output = project.run(&[PLACEMENTS, "replications=3"]);
    assert_says(&output, &["redraw nothing", "No result varied between the 3 replications"]);
    for row in rows(&project.path("out/comparison.csv")) {
        assert_eq!([&row["low"], &row["difference_low"], &row["ratio_low"]], [""; 3]);
        assert!(row["mean"].is_empty() || row["no_interval"] == "the same in every replication");
    }
}

#[test]
fn drawn_apps_vary_only_if_there_is_a_choice() {
    let project = Project::new();
    project.write("jobs.csv", "id,submit,runtime,nodes,cpus,gpus\na,0,10,1,1,1\n");
    for (mix, varied) in [("{ solver = 1 }", ""), ("{ solver = 1, training = 1 }", "apps")] {
        project.run(&[&format!("workload.apps={mix}")]);
        assert_eq!(project.summary()[0]["varied"], varied);
    }
}

#[test]
fn the_baseline_can_be_chosen_and_plot_knows_it() {
    let project = Project::new();
    project.refuses(&[PLACEMENTS, "baseline=rgpu-exclusiv"], &["did you mean `rgpu-exclusive`"]);
    project.refuses(&[PLACEMENTS, "baseline=gres / rgpu-exclusive"], &["two values of one key"]);
    project.refuses(&["baseline=gres"], &["no series to choose from"]);
    let queues = r#"policy.queue=["fifo", "easy"]"#;
    assert_says(&project.run(&[PLACEMENTS, queues, "baseline=easy"]), &["vs gres / easy"]);
    assert_says(&project.run(&[PLACEMENTS, "baseline=rgpu-exclusive"]), &["vs rgpu-exclusive"]);
    let table = project.read("out/comparison.csv");
    fs::remove_file(project.path("out/comparison.csv")).unwrap();
    assert_says(&project.command(0, &["plot", "out"]), &["vs rgpu-exclusive"]);
    assert_eq!(project.read("out/comparison.csv"), table);
}

#[test]
fn the_breakdown_shows_who_gains_and_who_pays() {
    // a fills n0's CPUs, and b has n1's GPU. Under gres c waits for b, from 100 s to 1000 s, and takes 500 s; with n0's
    // GPU it starts at once and takes 1.2 times as long. d can never run.
    let project = Project::new();
    let jobs = "a,0,2000,1,4,0,\nb,0,1000,1,1,1,training\nc,100,500,1,1,1,solver\nd,5000,1,1,1,3,solver\n";
    project.write("jobs.csv", format!("id,submit,runtime,nodes,cpus,gpus,app\n{jobs}")).run(&[PLACEMENTS]);
    let table = rows(&project.path("out/breakdown.csv"));
    assert_eq!(column(&table, "group")[..5], ["solver", "training", "0 GPUs", "1 GPU", "3-4 GPUs"]);
    assert_numbers(
        &table[0],
        &[("jobs", 2.0), ("jobs_rejected", 1.0), ("mean_wait_s", 900.0), ("mean_turnaround_s", 1400.0)],
    );
    assert_numbers(&table[5], &[("mean_wait_s", 0.0), ("mean_run_stretch", 1.2), ("remote_gpu_share", 1.0)]);
    assert_numbers(&table[8], &[("mean_turnaround_s", 800.0), ("remote_gpu_share", 600.0 / 1600.0)]);
    let paired = rows(&project.path("out/comparison-by-group.csv"));
    let is_meant = |row: &&Row| {
        [&row["series"], &row["group"], &row["metric"]] == ["rgpu-exclusive", "solver", "mean_turnaround_s"]
    };
    assert_numbers(paired.iter().find(is_meant).unwrap(), &[("difference", -800.0), ("ratio", 600.0 / 1400.0)]);
    assert_says(&project.read("out/comparison.txt"), &["most gain for app solver, -57 %; no loss"]);
}

#[test]
fn the_warm_up_cuts_the_jobs_that_arrive_in_it() {
    // Two GPUs: c waits for 100 s in the warm-up. d and e come after it and do not wait.
    let project = Project::new();
    let jobs = [("a", 0, 100), ("b", 0, 100), ("c", 0, 100), ("d", 200, 30), ("e", 300, 50)]
        .map(|(id, submit, runtime)| format!("{id},{submit},{runtime},1,1,1,solver\n"));
    project.write("jobs.csv", format!("id,submit,runtime,nodes,cpus,gpus,app\n{}", jobs.concat()));
    project.run(&["model.warmup=150 s"]);
    let means = [("mean_wait_s", 0.0), ("mean_turnaround_s", 40.0)];
    assert_numbers(&rows(&project.path("out/breakdown.csv"))[0], &[means[0], means[1], ("jobs", 2.0)]);
    // From 150 s to 300 s, c does 50 s of work and d 30 s.
    let others = [
        ("p95_wait_s", 0.0),
        ("p95_turnaround_s", 50.0),
        ("mean_bounded_slowdown", 1.0),
        ("gpu_goodput", 80.0 / 300.0),
    ];
    assert_numbers(&project.summary()[0], &[&means[..], &others].concat());
    for (horizon, words) in [("350 s", "nothing to measure; the horizon"), ("500 s", "no job's wait or turnaround")] {
        assert_says(&project.run(&["model.warmup=400 s", &format!("model.horizon={horizon}")]), &[words]);
    }
    assert_says(&project.run(&["model.warmup=400 s"]), &["nothing to measure; jobs arrive over 5 min"]);
    assert_says(&project.run(&["model.warmup=200 s"]), &["takes over half"]);
}
