//! Alibaba's 2023 format, on made-up rows, and the steps that fit a trace to an experiment.

use crate::project::{Project, assert_numbers, assert_says, column, rows};

const NODES: &str = "sn,cpu_milli,memory_mib,gpu,model
cpu,32000,262144,0,
t4,8000,32768,1,T4
v100,8000,32768,1,V100M32
";

const PODS: &str =
    "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,creation_time,deletion_time,scheduled_time
old,1000,1024,0,0,,LS,Succeeded,0,50,0
long,3152,5600,1,810,V100M16|V100M32|V100M32,LS,Running,10,1020,20
pending,1000,1024,1,1000,,BE,Pending,90,300,
small,4848,5600,1,190,V100M32,BE,Failed,200,300,200
whole,1000,1024,1,1000,,LS,Running,300,400,300
picky,1000,1024,1,1000,A10,LS,Running,500,600,500
";

fn alibaba(overrides: &[&str]) -> (Project, String) {
    let project = Project::new();
    project.write("nodes.csv", NODES).write("jobs.csv", PODS);
    let base = [
        "cluster.nodes_file=nodes.csv",
        "policy.placement=gres-shared",
        "workload.apps={ solver = 1 }",
        "apps.solver.gpu_memory=1 GiB",
    ];
    let output = project.run(&[&base, overrides].concat());
    (project, output)
}

#[test]
fn pods_keep_their_thousandths_and_their_models() {
    let (project, output) = alibaba(&[]);
    let jobs = project.jobs(0);
    // 810 and 190 thousandths fill the V100, and 3.152 and 4.848 CPUs its node.
    assert_eq!(column(&jobs, "gpus"), ["", "v100:0", "v100:0", "t4:0", ""]);
    assert_eq!(column(&jobs, "waiting_time"), ["0", "0", "0", "0", ""]);
    assert_eq!(column(&jobs, "runtime"), ["50", "1000", "100", "100", "100"]);
    assert_says(&jobs[4]["reason"], &["model"]);
    // 1100 GPU seconds are pinned to the V100 and 100 can go to either, in 500 s.
    assert_says(
        &output,
        &[
            "5 jobs from 6 rows",
            "1 row could not become jobs: never scheduled",
            "v100m32 2.3 (2.2 pinned to it), t4 0.1",
        ],
    );
    let skipped = rows(&project.path("out/skipped.csv"));
    assert_eq!((column(&skipped, "line"), column(&skipped, "id")), (vec!["4"], vec!["pending"]));
}

#[test]
fn a_part_of_a_gpu_limits_the_time_only_if_asked() {
    // `solver` is 70 % kernel, and `small` may use 19 % of its GPU.
    for (meaning, kernel_seconds) in [("both", 700.0 + 19.0 + 70.0), ("time", 789.0), ("memory", 840.0)] {
        let (project, _) = alibaba(&["policy.placement=gres", &format!("workload.gpu_fraction={meaning}")]);
        assert_numbers(&project.summary()[0], &[("gpu_utilization", kernel_seconds / (2.0 * 1110.0))]);
    }
}

#[test]
fn a_window_starts_with_the_jobs_then_running_and_a_cap_cuts_what_is_left() {
    let (project, output) =
        alibaba(&["workload.window={ from = '120 s', to = '500 s' }", "workload.max_runtime=300 s"]);
    let jobs = project.jobs(0);
    assert_eq!(column(&jobs, "job_id"), ["long", "small", "whole"]);
    assert_eq!(
        (column(&jobs, "submission_time"), column(&jobs, "runtime")),
        (vec!["0", "80", "180"], vec!["300", "100", "100"])
    );
    // Of 1300 GPU seconds the window keeps 900 + 100 + 100, and with the cap 500.
    assert_says(
        &output,
        &[
            "keeps 3 of 5 jobs and 84.6 % of the GPU seconds, with 1 under way",
            "shortens 1 job and, with the window, keeps 38.5 %",
        ],
    );
}

#[test]
fn a_pod_list_without_times_is_refused_for_that() {
    let project = Project::new();
    project.write("jobs.csv", "name,cpu_milli,memory_mib,num_gpu,gpu_milli\np,1000,1024,1,1000\n");
    project.refuses(&[], &["jobs.csv:1", "lacks `creation_time`"]);
}

#[test]
fn check_warns_of_a_low_load_and_says_what_a_sample_kept() {
    let project = Project::new();
    project.edit("jobs.csv", "c,12.5", "c,100000").edit("jobs.csv", "2,1,solver", "2,1,");
    let output = project.command(0, &["check", "experiment.toml", "--set=cluster.sample_nodes=1"]);
    assert_says(
        &output,
        &[
            "policies cannot differ",
            "keeps 1 of 2 nodes and 1 of 2 GPUs",
            "GPUs 0.015, CPUs 0.0169",
            "the built-in mix",
        ],
    );
}

#[test]
fn the_built_in_mix_rejects_no_job_for_memory_that_it_only_guesses() {
    let project = Project::new();
    project
        .edit("experiment.toml", "16 GiB", "1 GiB")
        .write("jobs.csv", project.read("jobs.csv").replace("solver", ""));
    project.run(&["policy.placement=gres-shared"]);
    assert_eq!(column(&project.jobs(0), "starting_time"), ["0", "0", "1000"]);
    project.run(&["workload.apps={ training = 1 }"]);
    assert_says(&project.jobs(0)[1]["reason"], &["needs a GPU with 8 GiB"]);
}

#[test]
fn a_duration_that_includes_the_queue_is_not_the_run_time() {
    let project = Project::new();
    let row = |id, duration| {
        format!("{id},1,1,1,2023-01-02 03:00:00+00:00,2023-01-02 03:02:00+00:00,2023-01-02 03:03:00+00:00,{duration}\n")
    };
    let header = "job_id,node_num,gpu_num,cpu_num,submit_time,start_time,end_time,duration\n";
    project.write("jobs.csv", [header, &row("kalos", 180), &row("helios", 60)].concat()).run(&[]);
    assert_eq!(column(&project.jobs(0), "runtime"), ["60", "60"]);
    assert_eq!(column(&rows(&project.path("out/altered.csv")), "id"), ["kalos"]);
}

#[test]
fn a_mapped_table_may_repeat_ids_name_models_and_have_no_limit() {
    let project = Project::new();
    project.edit("experiment.toml", "gpus = 1\n", "gpus = 1\ngpu_model = 'v100'\n");
    let jobs = b"job,at,took,limit,cards,card,name\n7,0,10,5,1,V100,caf\xe9\n7,0,20,4294967295,1,,b\n7,0,30,UNLIMITED,1,t4,c\n";
    project
        .write("jobs.csv", jobs)
        .run(&["workload.columns={ id = 'job', submit = 'at', runtime = 'took', gpus = 'cards', gpu_model = 'card', \
         walltime = { column = 'limit', unit = 'min' } }"]);
    let jobs = project.jobs(0);
    assert_eq!(column(&jobs, "job_id"), ["7", "7#2", "7#3"]);
    assert_eq!(column(&jobs, "requested_time"), ["300", "31536000", "31536000"]);
    assert_eq!(column(&jobs, "success"), ["1", "1", "0"]);
}

#[test]
fn a_row_of_sacct_that_held_nothing_is_listed() {
    let project = Project::new();
    let log = "JobID|Submit|Elapsed|NNodes|NCPUS|AllocTRES|NodeList\n1|1700000000|00:01:00|1|1|cpu=1,node=1|n0\n\
               2|1700000000|00:00:00|0|0|gres/gpu=1|n1\n";
    project.write("jobs.csv", log).run(&[]);
    assert_eq!(column(&rows(&project.path("out/skipped.csv")), "id"), ["2"]);
}
