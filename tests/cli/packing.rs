//! `workload.pack_to`, on two nodes of 4 CPUs and one GPU.

use crate::project::{Project, assert_numbers, assert_says};

const REQUESTS: &str = "workload.format=alibaba-2023-requests";
const PACKING: [&str; 4] = [REQUESTS, "workload.pack_to=1.3", "model.horizon=1 h", "policy.queue=greedy"];

fn project(pods: &str) -> Project {
    let project = Project::new();
    project.write("jobs.csv", pods);
    project
}

#[test]
fn packing_counts_the_parts_of_gpus_that_the_placed_pods_asked_for() {
    // Eight pods of 0.3 GPUs stay within 2.6. Whole GPUs hold one each, and shared ones three.
    for pods in [
        "name,cpu_milli,memory_mib,num_gpu,gpu_milli\np,1000,1,1,300\n",
        "name,cpu_milli,memory_mib,num_gpu,gpu_milli,creation_time,deletion_time,scheduled_time\np,1000,1,1,300,5,9,\n",
    ] {
        let project = project(pods);
        let printed = project.run(&[&PACKING[..], &["policy.placement=[\"gres\", \"gres-shared\"]"]].concat());
        assert_says(&printed, &["adds 7", "Judged by the GPUs packed", "90.0 %", "+200"]);
        for (row, packed) in project.summary().iter().zip([0.3, 0.9]) {
            assert_numbers(row, &[("gpu_packed", packed), ("jobs_unfinished", 8.0)]);
        }
        project.command(0, &["plot", "out"]);
    }
}

#[test]
fn packing_refuses_what_it_cannot_mean() {
    let project = project("name,cpu_milli,memory_mib,num_gpu,gpu_milli\np,1000,1,1,300\n");
    project.refuses(&[REQUESTS], &["no times", "workload.pack_to"]);
    project.refuses(&PACKING[..2], &["model.horizon"]);
    project.refuses(&[&PACKING[..], &["workload.load=1"]].concat(), &["workload.load"]);
    project.refuses(&[REQUESTS, "workload.pack_to=1e8", "model.horizon=1 h"], &["more jobs than the limit"]);
    project.write("jobs.csv", "name,cpu_milli,memory_mib,num_gpu,gpu_milli\np,1000,1,0,0\n");
    project.refuses(&PACKING, &["jobs that ask for GPUs"]);
}
