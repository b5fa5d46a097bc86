//! The commands, and what they do to the files around them.

use crate::project::{EXPERIMENT, Project, assert_says};

#[test]
fn init_writes_a_study_that_runs_and_overwrites_nothing_unasked() {
    let project = Project::new();
    assert_says(&project.command(2, &["init"]), &["experiment.toml", "--force"]);
    assert_eq!(project.read("experiment.toml"), EXPERIMENT);
    assert_says(&project.command(2, &["init", "slow-lnk"]), &["did you mean `slow-link`?"]);
    project.command(0, &["init", "slow-link", "--force"]);
    project.run(&["workload.generate.jobs=100", "replications=1"]);
    assert_eq!(project.summary().len(), 20);
}

#[test]
fn the_alibaba_study_names_the_file_that_it_needs() {
    assert_says(&Project::new().command(2, &["check", "alibaba-2023"]), &["data/openb_node_list_all_node.csv"]);
}

#[test]
fn plot_draws_the_same_figures_again() {
    let project = Project::new();
    project.command(0, &["run", "experiment.toml", "--out=out", "--set=sweep.cluster.nodes.n.count=[2, 3]"]);
    let figures = project.files("out/plots");
    for name in ["throughput", "throughput-vs-cluster.nodes.n.count", "jobs-completed", "gpu-use", "waits"] {
        assert!(figures[std::path::Path::new(&format!("{name}.png"))].starts_with(b"\x89PNG"));
        assert_says(&project.read(&format!("out/plots/{name}.svg")), &["<svg", "bulk (assumed)"]);
    }
    std::fs::remove_dir_all(project.path("out/plots")).unwrap();
    project.command(0, &["plot", "out"]);
    assert!(project.files("out/plots") == figures);
    assert_says(&project.command(2, &["plot", "nowhere"]), &["summary.csv"]);
}

#[test]
fn an_earlier_result_is_replaced_only_when_asked_and_only_by_a_whole_one() {
    let project = Project::new();
    project.run(&["sweep.seed=[1, 2]"]);
    let before = project.write("out/mine.txt", "notes").files("out");
    assert_says(&project.command(2, &["run", "experiment.toml", "--out=out"]), &["earlier result", "--force"]);
    let failing = ["--set=policy.placement=rgpu-exclusive", "--set=cluster.network.bandwidth=1 B/s"];
    project.command(2, &[&["run", "experiment.toml", "--out=out", "--force"], &failing[..]].concat());
    assert_eq!(project.files("out"), before);
    project.run(&[]);
    assert!(!project.path("out/runs/run-1").exists());
    assert_eq!(project.read("out/mine.txt"), "notes");
}

#[test]
fn force_does_not_replace_what_is_not_a_result() {
    let project = Project::new();
    project.write("paper/notes.txt", "mine");
    assert_says(&project.command(2, &["run", "experiment.toml", "--out=paper", "--force"]), &["not part of a result"]);
    assert_eq!(project.files("paper").len(), 1);
}

#[test]
fn paths_in_a_file_are_relative_to_it_and_those_in_an_argument_to_the_current_folder() {
    let project = Project::new();
    project.write("sub/experiment.toml", EXPERIMENT.replace("bulk.toml", "../bulk.toml"));
    assert_says(&project.command(2, &["check", "sub/experiment.toml"]), &["sub/jobs.csv"]);
    assert_says(
        &project.command(0, &["check", "sub/experiment.toml", "--set=workload.trace=jobs.csv"]),
        &["3 jobs from 3 rows"],
    );
}

#[test]
fn an_app_file_can_be_overridden_key_by_key() {
    let project = Project::new();
    project.write(
        "solver.toml",
        "format = 1\nname = 's'\nsource = { kind = 'published', note = 'a paper' }\nhost = '1 s'\nkernel = '1 s'\n",
    );
    assert_says(&project.run(&["apps.solver={ file = 'solver.toml' }"]), &["solver 100 % (published)"]);
    assert_eq!(project.summary()[0]["gpu_utilization"], "0.25");
    assert_says(&project.run(&["apps.solver={ file = 'solver.toml', host = '0 s' }"]), &["solver 100 % (assumed)"]);
    assert_eq!(project.summary()[0]["gpu_utilization"], "0.5");
}
