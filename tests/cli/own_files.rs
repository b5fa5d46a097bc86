//! A command replaces and removes only what it wrote.

use std::fs;
use std::path::PathBuf;

use crate::project::{Project, assert_says, files_below};
use crate::submit::submit;

const RUN: [&str; 6] = ["run", "experiment.toml", "--out=out", "--force", "--set", "policy.placement=gres"];

fn assert_kept(project: &Project, files: &[&str]) {
    files.iter().for_each(|file| assert_eq!(project.read(file), "mine", "{file}"));
}

#[test]
fn a_new_result_removes_the_old_ones_files_and_keeps_the_users() {
    let project = Project::new();
    project.run(&["policy.placement=['gres', 'gres-shared', 'rgpu-shared']"]);
    project.command(0, &["plot", "out"]);
    let mine = ["out/plots/mine.svg", "out/runs/run-2/mine.txt", "out/runs/other/jobs.csv", "out/todo.txt"];
    mine.iter().for_each(|file| _ = project.write(file, "mine"));
    project.command(0, &RUN);
    assert_kept(&project, &mine);
    for gone in ["out/runs/run-1", "out/runs/run-2/jobs.csv", "out/plots/change.png"] {
        assert!(!project.path(gone).exists(), "{gone}");
    }
    project.command(0, &["run", "experiment.toml", "--out=parts", "--shard=1/1"]);
    project.command(0, &["merge", "parts", "--out=out", "--force", "--no-report"]);
    assert_kept(&project, &mine);
}

#[test]
fn a_file_in_the_way_stops_the_run_and_leaves_the_earlier_result() {
    let project = Project::new();
    project.run(&["policy.placement=rgpu-shared"]);
    project.write("out/plots/throughput.png", "mine");
    let before = project.read("out/summary.csv");
    assert_says(&project.command(1, &RUN), &["plots/throughput.png", "--resume"]);
    assert_says(&project.command(1, &["plot", "out"]), &["plots/throughput.png"]);
    assert_kept(&project, &["out/plots/throughput.png"]);
    assert_eq!(project.read("out/summary.csv"), before);
}

#[test]
fn a_folder_that_merely_holds_a_resolved_experiment_is_no_result() {
    let project = Project::new();
    project.write("resolved.toml", project.read("experiment.toml")).write("runs/a.txt", "mine");
    let said = project.command(2, &["run", "resolved.toml", "--out=.", "--force"]);
    assert!(said.contains("`resolved.toml`") && !said.contains("--force"), "{said}");
    assert_kept(&project, &["runs/a.txt"]);
}

#[test]
fn a_run_never_replaces_its_own_input() {
    let project = Project::new();
    project.run(&[]);
    project.write("out/runs/run-0/jobs.csv", project.read("jobs.csv"));
    let run = ["run", "experiment.toml", "--out=out", "--force", "--set=workload.trace=out/runs/run-0/jobs.csv"];
    assert_says(&project.command(2, &run), &["jobs.csv", "an input"]);
}

#[test]
fn plans_and_predictions_replace_only_their_own() {
    let commands: [(&[&str], &str); 2] = [
        (&["plan", "experiment.toml", "--no-report", "--bound=2 h"], "notes.txt"),
        (&["predict", "app.toml", "--link=edr"], "network.csv"),
    ];
    for (command, file) in commands {
        let (project, file) = (Project::new(), format!("out/{file}"));
        project.write("app.toml", "name = 'a'\nsource = { kind = 'assumed' }\nkernel = '1 ms'\n").write(&file, "mine");
        assert_says(&project.command(1, &[command, &["--out=out", "--force"]].concat()), &["not part of a result"]);
        assert_kept(&project, &[&file]);
        fs::rename(project.path(&file), project.path(&format!("{file}.mine"))).unwrap();
        (0..2).for_each(|_| _ = project.command(0, &[command, &["--out=out", "--force"]].concat()));
        assert_kept(&project, &[&format!("{file}.mine")]);
    }
}

#[test]
fn a_plan_never_replaces_its_own_input() {
    let project = Project::new();
    project.command(0, &["plan", "experiment.toml", "--out=out", "--no-report", "--bound=2 h"]);
    let again = ["plan", "experiment.toml", "--out=out", "--force", "--set=cluster.nodes_file=out/layout-gres.csv"];
    assert_says(&project.command(2, &again), &["`layout-gres.csv` is an input"]);
}

#[test]
fn the_list_of_a_removed_result_claims_nothing() {
    let project = Project::new();
    project.command(0, &RUN);
    let is_hidden = |file: &PathBuf| file.ends_with(".rgpusim-run");
    files_below(&project.path("out"))
        .iter()
        .filter(|file| !is_hidden(file))
        .for_each(|file| fs::remove_file(project.path("out").join(file)).unwrap());
    project.write("out/plots/waits.png", "mine").run(&[]);
    assert_kept(&project, &["out/plots/waits.png"]);
}

#[test]
fn every_other_command_leaves_the_rest_of_its_folder_alone() {
    let project = Project::new();
    project
        .write("app.toml", "name = 'a'\nsource = { kind = 'assumed' }\nkernel = '1 ms'\n")
        .write("trace", crate::applications::TRACE)
        .write("bw", include_str!("../../calibrate/tests/import/logs/osu_bw.txt"))
        .write("gpu", include_str!("../../calibrate/tests/import/logs/nvbandwidth.txt"));
    let mine = ["out/todo.txt", "out/mine.svg", "out/plots/mine.png", "out/slurm/mine.sh", "out/c-samples/mine.csv"];
    mine.iter().for_each(|file| _ = project.write(file, "mine"));
    for command in [
        "init --out=out/e.toml",
        "import link bw --out=out/l.toml",
        "import gpu gpu --out=out/g.toml",
        "import app trace --out=out/a.toml",
        "calibrate --device=host --quick --out=out/c.toml",
        "validate out/c.toml --device=host --app out/a.toml --out=out",
        "predict app.toml --link=edr --out=out",
        "plan experiment.toml --no-report --bound=2h --out=out",
    ] {
        project.command(0, &command.split(' ').chain(["--force"]).collect::<Vec<_>>());
        assert_kept(&project, &mine);
    }
    let again = ["import", "link", "bw", "--base=out/l.toml", "--out=out/l.toml", "--force"];
    assert_says(&project.command(2, &again), &["is an input"]);
}

#[test]
fn a_submission_replaces_only_its_own_scripts() {
    let (project, arguments) = (Project::new(), ["experiment.toml", "--shards=1", "--out=out", "--force"]);
    project.write("out/slurm/merge.sh", "mine");
    assert_says(&submit(&project, 1, &arguments), &["not part of a result"]);
    fs::rename(project.path("out/slurm/merge.sh"), project.path("out/slurm/mine.sh")).unwrap();
    submit(&project, 0, &arguments);
    assert_kept(&project, &["out/slurm/mine.sh"]);
}
