//! What an experiment settles about a trace, and the account of its rows.

use crate::project::{Project, assert_says, column, rows};

/// On two nodes of 4 CPUs.
const SWF: &str = "; MaxProcs: 8
1   0 0 100 6 -1 -1 6 500 -1 1 1 1 -1 -1 -1 -1 -1
2  10 0  -1 1 -1 -1 1 500 -1 5 1 1 -1 -1 -1 -1 -1
3  20 0 100 8 -1 -1 8 500 -1 1 1 1 -1 -1 -1 -1 -1
4  30 0  50 1 -1 -1 1 900 -1 0 1 1 -1 -1 -1 -1 -1
5 900 0  50 1 -1 -1 1  50 -1 1 1 1 -1 -1 -1 -1 -1
";

const PHILLY: &str = "timestamp,duration,num_gpus\n2017-10-09 07:01:00,100,1\n2017-10-09 07:00:00,100,2\n";

fn with_trace(trace: &str) -> Project {
    let project = Project::new();
    project.write("jobs.csv", trace);
    project
}

#[test]
fn exact_walltimes_let_a_job_backfill_that_its_request_would_not() {
    // Job 3 waits for job 1, which is promised until 500 s, or 100 s. Job 4 would end at 930 s, or 80 s.
    let project = with_trace(SWF);
    project.run(&["policy.queue=easy", "workload.exact_walltimes=[false, true]"]);
    assert_eq!(column(&project.jobs(0), "starting_time"), ["0", "100", "200", "900"]);
    assert_eq!(column(&project.jobs(1), "starting_time"), ["0", "100", "30", "900"]);
}

#[test]
fn every_row_is_a_job_or_is_listed_with_its_reason() {
    let project = with_trace(SWF);
    let output = project.run(&["workload.states=['Completed']", "workload.window.to=[\"15 s\", \"800 s\"]"]);
    assert_says(&output, &["4 jobs from 5 rows", "the state completed keeps 3 of 4 jobs", "no job of the trace asks"]);
    let skipped = rows(&project.path("out/skipped.csv"));
    assert_eq!(column(&skipped, "line"), ["3", "4", "5", "6", "6"]);
    assert_eq!(column(&skipped, "runs"), ["2", "1", "2", "1", "1"]);
    assert_says(
        &column(&skipped, "reason").join("\n"),
        &["no run time", "state is not completed", "outside the window"],
    );
    assert_eq!([0, 1].map(|run| project.jobs(run).len()), [1, 2]);
}

#[test]
fn states_must_be_in_the_trace() {
    with_trace(SWF).refuses(&["workload.states=completed,timeout"], &["`timeout`", "has completed, failed"]);
    with_trace(PHILLY).refuses(&["workload.states=completed"], &["does not record how its jobs ended"]);
}

#[test]
fn a_total_of_gpus_has_one_shape_and_its_run_time_under_every_placement() {
    let project = with_trace(PHILLY);
    let output = project.run(&["policy.placement=['gres', 'rgpu-exclusive']"]);
    assert_says(&output, &["first submission, 2017-10-09 07:00:00", "1 per GPU", "1 job on several"]);
    for run in 0..2 {
        let jobs = project.jobs(run);
        assert_eq!(column(&jobs, "nodes"), ["n0", "n0 n1"]);
        assert_eq!(column(&jobs, "finish_time"), ["200", "100"]);
    }
    // Five CPUs a GPU are more than a node has.
    let output = project.run(&["workload.fill.cpus_per_gpu=5"]);
    assert_says(&output, &["CPUs for 2 jobs with none: 5 per GPU", "1 job (66.7 % of the GPU seconds) can never run"]);
}

#[test]
fn a_share_of_the_jobs_gets_gpus_by_the_seed() {
    let row = |id| format!("{id} {id} 0 1 1 -1 -1 1 1 -1 1 1 1 -1 -1 -1 -1 -1\n");
    let project = with_trace(&(0..2000).map(row).collect::<String>());
    let output = project.run(&["workload.fill={ gpu_share = 0.5, gpus_per_node = { 0 = 1, 1 = 3 } }", "seed=[1, 2]"]);
    assert_says(&output, &["a chance of 50.0 % of GPUs, 0 or 1 (drawn as 1 : 3) on each node"]);
    let with_gpus = |run| project.jobs(run).iter().map(|job| !job["gpus"].is_empty()).collect::<Vec<_>>();
    assert_ne!(with_gpus(0), with_gpus(1));
    // Binomial: 750 of 2000, with a standard deviation of 22.
    assert!((680..820).contains(&with_gpus(0).iter().filter(|&&has| has).count()));
    Project::new().refuses(&["workload.fill.gpus_per_node=1"], &["has its own"]);
}

#[test]
fn a_reader_s_changes_are_counted_and_listed() {
    let head = "instance_sn,cpu_request,gpu_request,memory_request,creation_time,scheduled_time,deletion_time";
    let project = with_trace(&format!("{head}\nold,1,1,1,,,30\nnew,1,1,1,5,5,60\n"));
    assert_says(&project.run(&[]), &["1 job altered: created before the trace"]);
    assert_eq!(column(&rows(&project.path("out/altered.csv")), "id"), ["old"]);
}

#[test]
fn two_mappings_of_one_file_are_two_traces() {
    let project = with_trace("at,took,cores\n0,120,1\n");
    project.append("[workload.columns]\nsubmit = 'at'\nruntime = { column = 'took' }\ncpus = 'cores'\n");
    project.run(&["workload.columns.runtime.unit=['s', 'min']"]);
    assert_eq!([0, 1].map(|run| project.jobs(run)[0]["runtime"].clone()), ["120", "7200"]);
}
