//! `rgpusim submit`, with an sbatch that runs each script at once. scripts/try-submit uses a real Slurm.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::project::{Project, assert_says, output};
use crate::resume::{run, sweep};

const SBATCH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/manual/bin/sbatch");

pub(crate) fn submit(project: &Project, status: i32, arguments: &[&str]) -> String {
    if !project.path("bin/sbatch").exists() {
        fs::create_dir_all(project.path("bin")).unwrap();
        symlink(SBATCH, project.path("bin/sbatch")).unwrap();
    }
    let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_rgpusim"));
    command.args(["submit", "--no-report"]).args(arguments).env("PATH", path).current_dir(project.path(""));
    output(&mut command, status)
}

const PLAIN: [&str; 3] = ["experiment.toml", "--out=out", "--shards=3"];

#[test]
fn odd_paths_and_values_stay_text_and_give_the_bytes_of_a_plain_run() {
    let project = sweep();
    let odd = "-it's \"50%j\" $(touch x) `touch x` \\ é\r\n#SBATCH --hold";
    let (out, trace) = (format!("--out={odd}"), format!("{odd}.csv"));
    project.write(&trace, project.read("jobs.csv"));
    let set = format!("--set=workload.trace={}", toml::Value::from(trace));
    run(&project, 0, "plain", &[&set]);
    let arguments = ["experiment.toml", &out, &set, "--shards=3", "--cpus=2", "--", "-p", "a b", "--comment=$(x)"];

    let shown = submit(&project, 0, &[&["--dry-run"], &arguments[..]].concat());
    assert!(!project.path(odd).exists() && !project.path("bin/calls").exists());
    assert_says(&submit(&project, 0, &arguments), &["job 41: 3 shards", "job 42", "Submit again"]);
    assert_eq!(project.read(&format!("{odd}/summary.csv")), project.read("plain/summary.csv"));
    assert_eq!(
        project.read("bin/calls"),
        "<-p><a b><--comment=$(x)><--parsable><--array=1-3><shards.sh>\
         <-p><a b><--comment=$(x)><--parsable><--dependency=afterany:41><merge.sh>"
    );
    let script = project.read(&format!("{odd}/slurm/shards.sh"));
    assert_says(&shown, &[&script, "--cpus-per-task=2", env!("CARGO_BIN_EXE_rgpusim")]);
    assert!(!script.contains("\n#SBATCH --hold") && !script.contains('\r'));
    assert!(project.files("").keys().all(|file| !file.ends_with("x")));
    assert_says(&submit(&project, 0, &arguments), &["nothing to submit"]);
}

#[test]
fn submitting_again_does_what_failed_and_only_then_replaces_the_earlier_result() {
    let project = sweep();
    run(&project, 0, "plain", &[]);
    run(&project, 0, "out", &["--set=seed=2"]);
    let earlier = project.read("out/summary.csv");
    assert_says(&submit(&project, 2, &PLAIN), &["--force"]);
    submit(project.write("bin/skip-2", ""), 0, &[&PLAIN[..], &["--force"]].concat());
    assert_says(&project.read("bin/log"), &["shard 2/3 is unfinished"]);
    assert_eq!(project.read("out/summary.csv"), earlier);

    assert_says(&submit(&project, 2, &["experiment.toml", "--out=out", "--shards=4"]), &["4 shards, not 3"]);
    // A task that starts after its input was edited.
    let late = ["--shard=2/3", "--resume"];
    assert_says(
        &run(project.edit("jobs.csv", "j1,", "J1,"), 2, "out/unfinished-shards", &late),
        &["`jobs.csv` differs"],
    );
    fs::remove_file(project.edit("jobs.csv", "J1,", "j1,").path("bin/skip-2")).unwrap();
    submit(&project, 0, &PLAIN);
    assert_says(&project.read("bin/log"), &["4 of 4 runs were finished before"]);
    assert_eq!(project.read("out/summary.csv"), project.read("plain/summary.csv"));
    assert!(!project.path("out/unfinished-shards").exists());
}

#[test]
fn what_rgpusim_or_slurm_refuses_leaves_nothing() {
    let project = sweep();
    assert_says(&submit(&project, 2, &[&PLAIN[..], &["--set=workload.trace=none.csv"]].concat()), &["none.csv"]);
    assert_says(&submit(&project, 2, &[&PLAIN[..], &["--", "--array=1-9"]].concat()), &["--shards"]);
    assert_says(&submit(&project, 2, &[&PLAIN[..], &["--set=precision.within=0.1"]].concat()), &["`replications`"]);
    assert_says(&submit(project.write("bin/refuse", ""), 1, &PLAIN), &["invalid partition", "sbatch refused"]);
    assert!(!project.path("out").exists() && !project.path("bin/calls").exists());
}

#[test]
fn submitting_again_keeps_a_result_that_was_made_in_between() {
    let project = sweep();
    submit(project.write("bin/skip-2", ""), 0, &PLAIN);
    run(&project, 0, "out", &["--set=seed=2"]);
    assert_says(&submit(&project, 2, &PLAIN), &["another experiment"]);
}
