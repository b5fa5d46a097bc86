//! `rgpusim import link` and `gpu`, and running what they write.

use crate::project::{Project, assert_numbers, assert_says};

const OSU_BW: &str = include_str!("../../calibrate/tests/import/logs/osu_bw.txt");

fn project() -> Project {
    let project = Project::new();
    project
        .write("private/bw.txt", OSU_BW)
        .write("private/lat.txt", include_str!("../../calibrate/tests/import/logs/osu_latency.txt"))
        .write("private/gpu.txt", include_str!("../../calibrate/tests/import/logs/bandwidth_table.txt"));
    project
}

fn import(project: &Project, status: i32, arguments: &str) -> String {
    project.command(status, &["import"].into_iter().chain(arguments.split(' ')).collect::<Vec<_>>())
}

#[test]
fn an_imported_link_sets_the_cost_of_a_remote_gpu() {
    let project = project();
    let said = import(&project, 0, "link private/bw.txt private/lat.txt --out lab.toml");
    assert_says(&said, &["3 GB/s  imported", "2.25 us  imported", "cluster.network.link=lab.toml"]);
    assert!(!project.read("lab.toml").contains("private"));

    // Only one node has CPUs, and only the other a GPU.
    project
        .edit("experiment.toml", "count = 2\ncpus = 4", "cpus = 0")
        .edit("experiment.toml", "bandwidth = \"5 GB/s\"\nlatency = \"0 us\"", "link = \"lab.toml\"")
        .append("placement = 'rgpu-exclusive'\n[[cluster.nodes]]\nname = 'client'\ncpus = 1\n")
        .write("jobs.csv", "id,submit,runtime,nodes,cpus,gpus,app\na,0,100,1,1,1,solver\n")
        .run(&[]);
    // 1,000 cycles of 80 ms and two copies, each 100 MB at 3 GB/s after a round trip of 4.5 us.
    assert_numbers(&project.summary()[0], &[("makespan_s", 80.0 + 2.0 * (100.0 / 3.0 + 0.0045))]);
    assert_eq!(project.summary()[0]["link"], "lab (imported)");
}

#[test]
fn an_imported_gpu_runs_and_says_what_was_assumed() {
    let project = project();
    let said = import(&project, 0, "gpu private/gpu.txt --out gpu.toml --name round");
    assert_says(
        &said,
        &["Round GPU", "12.5 GB/s  imported", "6 us  assumed", "rcuda-k40", "calibration = \"gpu.toml\""],
    );
    assert!(!project.read("gpu.toml").contains("private"));
    project.write("jobs.csv", "id,submit,runtime,nodes,cpus,gpus,app\na,0,98,1,1,1,solver\n");
    assert_says(&project.run(&["cluster.calibration=gpu.toml"]), &["round (imported, partly assumed)"]);
    // A cycle is 10 + 10 + 70 + 8 ms, on one of two GPUs.
    assert_numbers(&project.summary()[0], &[("gpu_utilization", 70.0 / 98.0 / 2.0)]);
}

#[test]
fn the_base_is_a_built_in_or_a_file() {
    let project = project();
    assert_says(&import(&project, 0, "link private/bw.txt --out a.toml --base ethernet"), &["30 us  assumed"]);
    assert_says(&import(&project, 0, "link private/lat.txt --out b.toml --base a.toml"), &["3 GB/s  assumed"]);
    assert_says(&import(&project, 2, "gpu private/gpu.txt --out c.toml --base rcuda-k4"), &["`rcuda-k40`?"]);
}

#[test]
fn a_file_is_replaced_only_when_asked_and_only_by_a_good_one() {
    let project = project();
    project.write("lab.toml", "mine").write("comma.txt", OSU_BW.replace("3000.00", "3000,00"));
    assert_says(&import(&project, 2, "link private/bw.txt --out lab.toml"), &["lab.toml", "--force"]);
    assert_says(&import(&project, 2, "link comma.txt --out lab.toml --force"), &["comma.txt:5", "comma"]);
    assert_eq!(project.read("lab.toml"), "mine");
    import(&project, 0, "link private/bw.txt --out lab.toml --force");
    assert_says(&project.read("lab.toml"), &["bandwidth = \"3 GB/s\""]);

    assert_says(&import(&project, 2, "link private/bw.txt --out ./private/bw.txt --force"), &["is an input"]);
    assert_says(&import(&project, 2, "link private/bw.txt --out private --force"), &["a folder"]);
    assert_says(&import(&project, 2, "link private/bw.txt --out nowhere/lab.toml"), &["cannot write there"]);
}

#[test]
fn a_huge_log_is_refused() {
    let project = project();
    project.write("huge.txt", OSU_BW.repeat(40_000));
    assert_says(&import(&project, 2, "link huge.txt --out lab.toml"), &["huge.txt", "limit of 4 MiB"]);
}
