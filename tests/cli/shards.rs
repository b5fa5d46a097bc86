//! `run --shard` and `merge`.

use std::fs;

use crate::project::assert_says;
use crate::resume::{kill, run, start, sweep};

#[test]
fn shards_that_were_moved_merge_into_every_file_of_a_plain_run() {
    let project = sweep();
    let played = ["--set=model.fidelity=kernel", "--set=model.horizon=100 s"];
    project.command(0, &[&["run", "experiment.toml", "--out=plain"], &played[..]].concat());
    for shard in ["1/3", "2/3", "3/3"] {
        run(&project, 0, "far/away", &[&["--shard", shard], &played[..]].concat());
    }
    fs::rename(project.path("far/away"), project.path("parts")).unwrap();
    fs::rename(project.path("parts/shard-2-of-3"), project.path("second")).unwrap();
    fs::remove_file(project.path("jobs.csv")).unwrap();
    project.command(0, &["merge", "second", "parts", "--out=out"]);
    assert!(project.path("out/apps.csv").exists() && project.path("out/plots/throughput.png").exists());
    assert!(project.files("out") == project.files("plain"));
    assert_says(&project.command(2, &["merge", "second", "parts", "--out=out"]), &["earlier result", "--force"]);
}

#[test]
fn there_may_be_more_shards_than_runs() {
    let project = crate::project::Project::new();
    run(&project, 0, "plain", &[]);
    for shard in ["1/3", "2/3", "3/3"] {
        run(&project, 0, "out", &["--shard", shard]);
    }
    project.command(0, &["merge", "out", "--out=out", "--no-report"]);
    assert_eq!(project.read("out/summary.csv"), project.read("plain/summary.csv"));
    assert_says(&run(&project, 2, "out", &["--shard=0/3"]), &["I from 1 to N"]);
}

#[test]
fn a_missing_repeated_damaged_or_foreign_shard_is_named() {
    let project = sweep();
    for (out, shard) in [("a", "1/4"), ("a", "2/4"), ("b", "2/4"), ("c", "3/5")] {
        run(&project, 0, out, &["--shard", shard]);
    }
    run(&project, 0, "d", &["--shard=3/4", "--set=seed=2"]);
    let kept = fs::read_dir(project.path("a/shard-1-of-4/kept")).unwrap().next().unwrap().unwrap().path();
    fs::write(kept.join("summary.csv"), "cut").unwrap();
    assert_says(
        &project.command(2, &["merge", "a", "b", "c", "d", "--out=out"]),
        &[
            "shard 1/4 is unfinished: a/shard-1-of-4 has 2 of 3 runs, and run-",
            "shard 2/4 is repeated: a/shard-2-of-4 and b/shard-2-of-4",
            "shard 3/4 is missing",
            "shard 4/4 is missing",
            "c/shard-3-of-5 is of another sweep: it is one of 5, not of 4",
            "d/shard-3-of-4 is of another sweep: `seed` is 2, not 1",
        ],
    );
    assert!(!project.path("out").exists());
    assert_says(&project.command(2, &["merge", "a/shard-1-of-4/kept", "--out=out"]), &["no shard here"]);
}

#[test]
fn a_killed_shard_resumes() {
    let (project, long) = (sweep(), "--set=replications=40");
    run(&project, 0, "plain", &[long]);
    run(&project, 0, "out", &[long, "--shard=1/2"]);
    kill(start(&project, "out/shard-2-of-2/kept", &[long, "--shard=2/2"]));
    assert_says(&project.command(2, &["merge", "out", "--out=all"]), &["shard 2/2 is unfinished"]);
    assert_says(&run(&project, 0, "out", &[long, "--shard=2/2", "--resume"]), &["of 80 runs were finished before"]);
    project.command(0, &["merge", "out", "--out=all", "--no-report"]);
    assert!(project.files("all") == project.files("plain"));
}
