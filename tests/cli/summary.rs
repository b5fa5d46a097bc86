//! The columns of the tables, derived by hand.

use crate::project::{Project, assert_numbers, assert_says, column, rows};

#[test]
fn the_summary_of_three_jobs() {
    // a fills n0 until 1000 s. b has n1's GPU from 0 to 600 s, and c, which arrives at 100 s, from 600 to 605 s.
    // d arrives at 400 s and is rejected, which makes the window 400 s long.
    let project = Project::new();
    project.write("jobs.csv", "id,submit,runtime,nodes,cpus,gpus,app,walltime\na,0,1000,1,4,0,,900\nb,0,600,1,2,1,solver,\nc,100,5,1,2,1,solver,\nd,400,395,1,1,3,solver,\n");
    assert_says(
        &project.run(&[]),
        &["1 job (66.2 % of the GPU seconds) can never run under gres", "`d`: needs 3 GPUs"],
    );
    assert_numbers(
        &project.summary()[0],
        &[
            ("jobs_completed", 3.0),
            ("jobs_rejected", 1.0),
            ("throughput_jobs_per_h", 10.8),
            // 800 s of work in 400 s, at a mean run time of 500 s.
            ("steady_throughput_jobs_per_h", 14.4),
            ("gpu_goodput", 0.5),
            ("offered_load", (600.0 + 5.0 + 1185.0) / 400.0 / 2.0),
            ("gpu_rejected_share", 1185.0 / 1790.0),
            ("mean_turnaround_s", (1000.0 + 600.0 + 505.0) / 3.0),
            ("p95_turnaround_s", 1000.0),
            ("p95_run_stretch", 1.0),
            ("jobs_over_walltime", 1.0),
            ("mean_wait_s", 500.0 / 3.0),
            ("p95_wait_s", 500.0),
            ("mean_bounded_slowdown", (1.0 + 1.0 + 50.5) / 3.0),
            ("gpu_allocation", 605.0 / 2000.0),
            ("gpu_utilization", 0.7 * 605.0 / 2000.0),
            ("gpu_stranded", 0.25),
            ("gpu_recoverable", 0.25),
        ],
    );
    let timeline = rows(&project.path("out/runs/run-0/timeline.csv"));
    let number = |bin: &crate::project::Row, name: &str| bin[name].parse::<f64>().unwrap();
    let integral = |name| {
        timeline
            .iter()
            .map(|bin| number(bin, name) * (number(bin, "end_s") - number(bin, "start_s")))
            .sum::<f64>()
            .round()
    };
    assert_eq!(
        ["gpus_local", "gpus_remote", "gpus_stranded", "gpus_idle", "jobs_waiting"].map(integral),
        [605.0, 0.0, 500.0, 895.0, 500.0]
    );
}

#[test]
fn a_gpu_is_not_recoverable_while_no_node_has_the_cpus() {
    let project = Project::new();
    project.write("jobs.csv", "id,submit,runtime,nodes,cpus,gpus,app\na,0,100,2,4,0,\nb,0,100,1,1,1,solver\n").run(&[]);
    assert_numbers(&project.summary()[0], &[("gpu_stranded", 0.5), ("gpu_recoverable", 0.0)]);
    assert_eq!(column(&project.jobs(0), "allocated_resources"), ["0-1", "0"]);
    // A batch has no window.
    assert_eq!(
        ["steady_throughput_jobs_per_h", "gpu_goodput", "saturated"].map(|name| project.summary()[0][name].clone()),
        ["", "", ""]
    );
}

#[test]
fn a_horizon_leaves_jobs_unfinished_and_counts_their_work() {
    let project = Project::new();
    project.edit("jobs.csv", "c,", "late,900,1,1,1,0,\nc,").run(&["model.horizon=400 s", "model.warmup=100 s"]);
    assert_eq!(column(&project.jobs(0), "final_state"), ["RUNNING", "RUNNING", "NOT_SUBMITTED", "WAITING"]);
    assert_numbers(
        &project.summary()[0],
        &[("jobs_unfinished", 4.0), ("makespan_s", 400.0), ("window_s", 300.0), ("gpu_goodput", 0.5)],
    );
}

#[test]
fn a_load_over_one_saturates_and_one_well_under_does_not() {
    let project = Project::new();
    let generate = "workload.generate={ jobs = 3000, runtime = { distribution = 'exponential', mean = '1 h' }, sizes = [{ cpus = 1, gpus = 1 }] }";
    project.run(&[generate, "sweep.workload.load=[0.7, 1.2]"]);
    let summary = project.summary();
    assert_eq!(
        (column(&summary, "offered_load"), column(&summary, "saturated")),
        (vec!["0.7", "1.2"], vec!["false", "true"])
    );
}

#[test]
fn a_name_that_looks_like_a_formula_stays_text() {
    let project = Project::new();
    project.edit("jobs.csv", "b,", "=1+1,").run(&["cluster.nodes.n.name=@n"]);
    assert_eq!(["job_id", "nodes", "gpus"].map(|name| project.jobs(0)[1][name].clone()), ["'=1+1", "'@n1", "'@n1:0"]);
}

#[test]
fn a_batch_has_no_warm_up_and_a_late_horizon_does_not_judge_it() {
    // Under `gres` job c ends at 1500.25 s.
    let project = Project::new();
    let output = project.edit("jobs.csv", "12.5", "0").run(&["model.warmup=10 s", "model.horizon=1 h"]);
    assert_numbers(
        &project.summary()[0],
        &[("mean_wait_s", 1000.0 / 3.0), ("arrivals_s", 0.0), ("window_drained_s", 2099.75)],
    );
    assert_says(&output, &["Judged by makespan"]);
}

#[test]
fn work_that_falls_after_the_arrivals_is_warned_of() {
    // Job i of 100 arrives at i seconds and runs for 1000, of which 901 + i come after the last arrival.
    let jobs: String = (0..100).map(|job| format!("{job},{job},1000,1,0,1\n")).collect();
    let output = Project::new().write("jobs.csv", format!("id,submit,runtime,nodes,cpus,gpus\n{jobs}")).run(&[]);
    assert_says(&output, &["% of the GPU seconds fall after the last arrival", "warning:     95"]);
}
