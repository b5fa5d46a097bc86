//! Sweeps, variants, overrides and the rules of a fair comparison.

use crate::project::{Project, assert_numbers, assert_says, column};

const PLACEMENTS: &str = "\n[sweep]\n\"policy.placement\" = [\"gres\", \"rgpu-exclusive\"]\n";

#[test]
fn every_combination_runs_and_an_override_replaces_a_swept_list() {
    let project = Project::new();
    project.append(PLACEMENTS).append("cluster.nodes.n.count = [2, 3]\n").run(&[]);
    let summary = project.summary();
    assert_eq!(column(&summary, "policy.placement"), ["gres", "gres", "rgpu-exclusive", "rgpu-exclusive"]);
    assert_eq!(column(&summary, "cluster.nodes.n.count"), ["2", "3", "2", "3"]);
    assert_eq!(column(&summary, "makespan_s"), ["1500.25", "1000", "1000", "1000"]);
    project.run(&["policy.placement=gres-shared", "cluster.nodes.n.count=[4, 5]"]);
    assert_eq!(
        (column(&project.summary(), "placement"), column(&project.summary(), "gpus")),
        (vec!["gres-shared"; 2], vec!["4", "5"])
    );
}

#[test]
fn variants_change_keys_together() {
    let project = Project::new();
    project.append(
        "[[variants]]\nname = 'spread'\n\n[[variants]]\nname = 'server'\npolicy.placement = 'rgpu-exclusive'\n\
         'cluster.nodes' = [{ name = 'c', count = 2, cpus = 4 }, { name = 's', cpus = 0, gpus = 2 }]\n",
    );
    project.run(&[]);
    assert_eq!(
        (column(&project.summary(), "variant"), column(&project.summary(), "remote_gpu_share")),
        (vec!["spread", "server"], vec!["0", "1"])
    );
    project.run(&["policy.placement=gres"]);
    assert_eq!(column(&project.summary(), "jobs_rejected"), ["2", "2"]);
    assert_eq!(column(&project.summary(), "jobs_set_aside"), ["2", "0"]);
}

#[test]
fn the_load_is_fixed_on_the_unswept_cluster_unless_asked_otherwise() {
    let project = Project::new();
    project.append("[sweep]\n'cluster.nodes.n.count' = [1, 4]\n").run(&["workload.load=0.5"]);
    assert_eq!(column(&project.summary(), "offered_load"), ["1", "0.25"]);
    // 1500.25 GPU seconds at half of two GPUs.
    assert_eq!([0, 1].map(|run| project.jobs(run)[2]["submission_time"].clone()), ["1500.25", "1500.25"]);
    project.run(&["workload.load=0.5", "workload.load_basis=each"]);
    assert_eq!(column(&project.summary(), "offered_load"), ["0.5", "0.5"]);
}

#[test]
fn unequal_rejections_withhold_the_ratio_until_the_work_is_the_same() {
    let project = Project::new();
    project.append(PLACEMENTS).edit("jobs.csv", "1.5,1,", "1.5,2,");
    assert_says(
        &project.run(&["workload.common_jobs=false"]),
        &["No ratio", "workload.reshape", "workload.common_jobs"],
    );
    assert_says(
        &project.run(&["workload.common_jobs=true"]),
        &["common_jobs keeps 2 of 3 jobs and 50.0 % of the GPU seconds"],
    );
    assert_eq!(column(&project.summary(), "jobs_completed"), ["2", "2"]);
    assert!(!project.run(&["workload.reshape=true"]).contains("common_jobs"));
    assert_eq!(column(&project.summary(), "jobs_completed"), ["3", "3"]);
}

#[test]
fn reshape_keeps_the_totals_where_they_do_not_divide() {
    let project = Project::new();
    project.write("jobs.csv", "id,submit,runtime,nodes,cpus,gpus,app\na,0,10,1,7,3,solver\nb,0,10,1,99,0,\n");
    project.run(&["workload.reshape=true", "cluster.nodes.n.gpus=2"]);
    assert_eq!(
        (column(&project.jobs(0), "gpus"), column(&project.jobs(0), "final_state")[1]),
        (vec!["n0:0 n0:1 n1:0", ""], "REJECTED")
    );
}

#[test]
fn policies_get_the_same_jobs_and_replications_do_not() {
    let project = Project::new();
    project.command(0, &["init", "--force"]);
    project.run(&[
        "workload.generate.jobs=50",
        "replications=2",
        "workload.load=0.9",
        "policy.placement=['gres', 'rgpu-shared']",
    ]);
    let workload = |run| {
        project
            .jobs(run)
            .iter()
            .map(|job| ["submission_time", "runtime", "app"].map(|name| job[name].clone()))
            .collect::<Vec<_>>()
    };
    assert_eq!(workload(0), workload(2));
    assert_ne!(workload(0), workload(1));
}

#[test]
fn the_same_seed_gives_the_same_bytes_on_one_and_four_threads() {
    let project = Project::new();
    let run = |out: &str, more: &[&str]| {
        let small = ["--set=workload.generate.jobs=400", "--set=workload.load=1.1", "--set=cluster.sample_nodes=9"];
        project.command(0, &[&["run", "stranded-gpus", "--out", out], &small[..], more].concat());
        project.files(out)
    };
    let one = run("one", &["--threads=1"]);
    assert!(one == run("four", &["--threads=4"]));
    let summary = std::path::Path::new("summary.csv");
    assert_ne!(one[summary], run("other", &["--set=seed=2", "--no-report"])[summary]);
}

#[test]
fn the_resolved_experiment_gives_the_same_result_from_its_own_folder() {
    let project = Project::new();
    project
        .append("[[variants]]\nname = 'a'\n[[variants]]\nname = 'b'\nworkload.apps = { solver = 1 }\n")
        .append(PLACEMENTS);
    project
        .write("other/trace.csv", project.read("jobs.csv").replace("solver", ""))
        .run(&["workload.trace=other/trace.csv"]);
    project.command(0, &["run", "out/resolved.toml", "--out=again", "--no-report"]);
    assert_eq!(project.read("out/summary.csv"), project.read("again/summary.csv"));
    // `sha256sum` of tests/cases/bulk.toml.
    assert_says(
        &project.read("out/resolved.toml"),
        &[
            "f3c28042ff46ab4e1940369a759700b7502c9d0b10a0514850da64ee0eb92450",
            "select = \"best-fit\"",
            env!("CARGO_PKG_VERSION"),
        ],
    );
}

#[test]
fn a_note_names_the_swept_values_at_which_it_holds() {
    let project = Project::new();
    project.edit("jobs.csv", "1.5,1,", "1.5,3,").append("[sweep]\n'cluster.nodes.n.count' = [1, 3, 4]\n");
    let output = project.command(0, &["check", "experiment.toml"]);
    assert_says(
        &output,
        &["[count 3 or 4] 1 job (60.0 % of the GPU seconds) can never run", "jobs:        jobs.csv: 3 jobs"],
    );
}

#[test]
fn a_recorded_link_gives_multi_node_jobs_the_same_work_on_every_link() {
    // A cycle is 100 ms and 1 GB around the ring: 300 ms at the recorded 5 GB/s, and 1100 ms at 1 GB/s.
    let project = Project::new();
    project.write("jobs.csv", "id,submit,runtime,nodes,cpus,gpus,app\na,0,300,2,1,1,solver\n");
    project.write("link.toml", "name = 'l'\nsource = { kind = 'assumed' }\nbandwidth = '5 GB/s'\nlatency = '0 s'\n");
    let sweep =
        ["apps.solver={ kernel = '100 ms', exchange = '1 GB' }", "cluster.network.bandwidth=['1 GB/s', '5 GB/s']"];
    project.edit("experiment.toml", "[cluster.network]", "[cluster.network]\ngpu_link = '100 GB/s'").run(&sweep);
    assert_eq!(column(&project.summary(), "makespan_s"), ["1100", "300"]);
    // On the slow link its 300 s are 3/11 as many cycles.
    project.edit("link.toml", "5 GB/s", "1 GB/s");
    project.run(&[sweep[0], sweep[1], "workload.recorded_link=link.toml"]);
    assert_numbers(&project.summary()[0], &[("makespan_s", 300.0)]);
    assert_numbers(&project.summary()[1], &[("makespan_s", 900.0 / 11.0)]);
}

#[test]
fn an_override_of_a_built_in_app_keeps_its_other_keys_and_a_misspelt_one_is_noticed() {
    // 295 ms of kernel, 0.225 ms of copies and now 704.775 ms on the host, on one of two GPUs.
    let project = Project::new();
    project.write("jobs.csv", "id,submit,runtime,nodes,cpus,gpus,app\na,0,100,1,1,1,compute-bound\n");
    let output = project.run(&["apps.compute-bound.host=704.775 ms", "apps.trainig.kernel=1 s"]);
    assert_eq!(project.summary()[0]["gpu_utilization"], "0.1475");
    assert_says(&output, &["no job has the app `trainig`"]);
}

#[test]
fn a_cost_of_the_calibration_can_be_stated_and_swept() {
    // The job's GPU is remote, and a cycle of 120 ms has one upload: 500.25 s become 1.2 and 1.3 times that.
    let project = Project::new();
    let said = project.run(&["policy.placement=rgpu-exclusive", "cluster.costs.remote.h2d.latency=['0 ms', '10 ms']"]);
    assert_says(&said, &["with costs as stated"]);
    [600.3, 650.325]
        .into_iter()
        .enumerate()
        .for_each(|(run, time)| assert_numbers(&project.jobs(run)[2], &[("execution_time", time)]));
    Project::new().refuses(&["cluster.costs.remot.sync_call='1 us'"], &["did you mean `remote`"]);
}
