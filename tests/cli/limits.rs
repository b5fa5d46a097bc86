//! Inputs that are short to write and long to hold or run, each under a cap on memory and CPU time.

use std::io::Write;
use std::process::Command;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::project::{JOBS, Project, assert_says, output};

fn capped(project: &Project, status: i32, overrides: &[&str]) -> String {
    let script = "ulimit -v 2000000 -t 60 && exec \"$@\"";
    let run = [env!("CARGO_BIN_EXE_rgpusim"), "run", "experiment.toml", "--out=out", "--no-report", "--threads=1"];
    let sets = overrides.iter().flat_map(|assignment| ["--set", assignment]);
    output(Command::new("bash").current_dir(project.path("")).args(["-c", script, "bash"]).args(run).args(sets), status)
}

#[test]
fn a_long_name_of_many_nodes_is_refused() {
    let (project, long) = (Project::new(), "x".repeat(10_000));
    project.edit("experiment.toml", "count = 2", "count = 1000000");
    project.write("nodes.csv", format!("name,count,cpus,memory_gib,gpus\n{long},1000000,4,1,1\n"));
    project.write("slurm.conf", format!("NodeName=n[1-1000]-[1-1000] Gres=gpu:{long}:1\n"));
    for set in [
        format!("cluster.nodes.n.name={long}"),
        format!("cluster.nodes.n.gpu_model={long}"),
        "cluster.nodes_file=nodes.csv".to_owned(),
        "cluster.slurm_conf=slurm.conf".to_owned(),
    ] {
        assert_says(&capped(&project, 2, &[&set]), &["limit of 255 bytes"]);
    }
}

#[test]
fn a_gzipped_line_of_290_mb_is_refused() {
    let mut member = GzEncoder::new(Vec::new(), Compression::fast());
    member.write_all("a,".repeat(500_000).as_bytes()).unwrap();
    let project = Project::new();
    project.write("jobs.csv", member.finish().unwrap().repeat(290));
    assert_says(&capped(&project, 2, &[]), &["jobs.csv:1", "limit of 1 MiB"]);
    project.write("jobs.csv", format!("{JOBS}\"{}", "a,\n".repeat(1 << 20)));
    assert_says(&capped(&project, 2, &[]), &["jobs.csv:", "no row ends within 2 MiB"]);
}

#[test]
fn a_thousand_partitions_of_a_million_nodes_are_refused() {
    let project = Project::new();
    project.edit("experiment.toml", "count = 2", "count = 1000000");
    project.append(
        &(0..1000).map(|at| format!("[[cluster.partitions]]\nname = 'p{at}'\nnodes = 'ALL'\n")).collect::<String>(),
    );
    assert_says(&capped(&project, 2, &[]), &["limit of 20000000 nodes in all"]);
}

#[test]
fn years_of_priorities_by_the_second_are_refused() {
    let project = Project::new();
    let jobs: String = (0..5).map(|id| format!("{id},0,{},1,4,0\n", 3000 * 86_400)).collect();
    project.write("jobs.csv", format!("id,submit,runtime,nodes,cpus,gpus\n{jobs}"));
    let said = capped(&project, 2, &["policy.priority.age=1", "policy.priority.period=1 s"]);
    assert_says(&said, &["limit of 100 million"]);
    capped(&project, 0, &["policy.queue=slurm-backfill", "policy.backfill.interval=2 s"]);
}
