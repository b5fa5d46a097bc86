//! Energy against sums done by hand, and the CPUs that serving takes.
//!
//! The cluster has two nodes of 4 CPUs and one GPU. `solver` runs kernels for 70 % of its local run time, and takes
//! 1.2 times as long on a remote GPU.

use crate::project::{Project, assert_numbers, assert_says, column};

pub(crate) const POWER: &str = r#"
[cluster.power]
node_idle = "100 W"
cpu_busy = "10 W"
gpu_idle = "25 W"
gpu_busy = "225 W"
"#;
const NODES_OFF: [&str; 2] = ["cluster.power.node_off_after=100 s", "cluster.power.node_off=5 W"];
const GPUS_OFF: [&str; 2] = ["cluster.power.gpu_off_after=40 s", "cluster.power.gpu_off=2 W"];
const FIDELITIES: [&str; 2] = ["model.fidelity=job", "model.fidelity=kernel"];
const RGPU: &str = "policy.placement=rgpu-exclusive";

fn powered(jobs: &str) -> Project {
    let project = Project::new();
    project.append(POWER).write("jobs.csv", format!("id,submit,runtime,nodes,cpus,gpus,app\n{jobs}"));
    project
}

/// With n1 a pure GPU server, and no GPU in n0.
fn with_server(project: &Project, cpus: u32) -> &Project {
    let server = format!("gpus = 0\n[[cluster.nodes]]\nname = \"n1\"\ncpus = {cpus}\ngpus = 1\n");
    project.edit("experiment.toml", "count = 2", "count = 1").edit("experiment.toml", "gpus = 1\n", &server)
}

#[test]
fn energy_is_given_for_the_makespan_the_window_and_each_job() {
    let project = powered("a,0,1000,1,2,1,solver\nb,200,100,1,1,0,\n");
    for fidelity in FIDELITIES {
        assert_says(&project.run(&[fidelity]), &["power are the experiment's own; nothing is powered down"]);
        // The idle cluster draws 250 W. a adds 20 W of CPUs and 0.7 x 200 W of kernels, and b 10 W.
        // The window ends as b arrives.
        let expected = [("energy_j", 411e3), ("energy_per_job_j", 205.5e3), ("window_energy_j", 200.0 * 410.0)];
        assert_numbers(&project.summary()[0], &expected);
        assert_numbers(&project.jobs(0)[0], &[("energy_j", 160e3)]);
        assert_numbers(&project.jobs(0)[1], &[("energy_j", 1e3)]);
    }
}

#[test]
fn idle_nodes_and_gpus_go_off_after_their_time_and_a_node_takes_its_gpus_with_it() {
    // n0 works from 0 to 100 s and from 900 to 1000 s, the second time without its GPU. n1 never does.
    let project = powered("a,0,100,1,2,1,solver\nb,900,100,1,1,0,\n");
    let always_on = 250e3 + 16e3 + 1e3;
    let (node, gpu, dark) = (100.0 - 5.0, 25.0 - 2.0, 25.0);
    for (keys, whole, window) in [
        // The nodes are off for 700 s and 900 s; by b's arrival, for 700 s and 800 s.
        (NODES_OFF.to_vec(), 1600.0 * (node + dark), 1500.0 * (node + dark)),
        (GPUS_OFF.to_vec(), (860.0 + 960.0) * gpu, (760.0 + 860.0) * gpu),
        // Each GPU is off for 60 s before its node, and n0's stays off while b runs.
        ([NODES_OFF, GPUS_OFF].concat(), 1600.0 * (node + dark) + 220.0 * gpu, 1500.0 * (node + dark) + 120.0 * gpu),
    ] {
        assert_says(&project.run(&keys), &["waking takes no time"]);
        let expected = [("energy_j", always_on - whole), ("window_energy_j", 225e3 + 16e3 - window)];
        assert_numbers(&project.summary()[0], &expected);
    }
}

#[test]
fn a_node_that_lends_stays_on() {
    let project = powered("a,0,1000,1,2,1,solver\n");
    with_server(&project, 0);
    for placement in [RGPU, "policy.placement=pool"] {
        project.run(&[&NODES_OFF[..], &GPUS_OFF, &[placement, FIDELITIES[1]]].concat());
        // For 1200 s, two nodes, two CPUs and the GPU's idle draw; and 700 s of kernels.
        assert_numbers(&project.summary()[0], &[("energy_j", 1200.0 * 245.0 + 700.0 * 200.0)]);
    }
}

#[test]
fn a_lender_goes_off_once_its_client_has_migrated() {
    // a and b share n0, and c keeps n1's CPUs until 10 s. b borrows n1's GPU until a has ended and its memory is over.
    let project = powered("a,0,100,1,2,1,solver\nc,0,10,1,4,0,\nb,0,1000,1,2,1,solver\n");
    let energy = |keys: &[&str]| {
        project.run(&[&[RGPU, "policy.migrate=true"], keys].concat());
        assert_eq!(project.summary()[0]["gpu_moves"], "1");
        project.summary()[0]["energy_j"].parse::<f64>().unwrap()
    };
    // By 100 s b has done 100 / 1.2 s of its work. It does the rest once n1 is idle, which is off after 100 s of that.
    let off = 1000.0 - 100.0 / 1.2 - 100.0;
    assert!((energy(&[]) - energy(&NODES_OFF) - off * (95.0 + 25.0)).abs() < 0.01);
}

#[test]
fn a_gpu_model_has_its_own_power() {
    let project = powered("a,0,100,1,4,1,solver\nb,0,100,1,4,1,solver\n");
    project.edit("experiment.toml", "count = 2", "count = 1").append(
        "[[cluster.nodes]]\nname = \"m\"\ncpus = 4\ngpus = 1\ngpu_model = \"new\"\n\
         [gpu_models.New]\nmemory = \"16 GiB\"\nspeed = 2\nidle_power = \"50 W\"\nbusy_power = \"450 W\"\n",
    );
    for fidelity in FIDELITIES {
        project.run(&[fidelity]);
        // The first job gets the new GPU, on which its kernels take 35 s, and the whole 65 s.
        let (b, a) = (40.0 * 100.0 + 70.0 * 200.0, 40.0 * 65.0 + 35.0 * 400.0);
        assert_numbers(&project.summary()[0], &[("energy_j", 100.0 * 275.0 + a + b)]);
        assert_numbers(&project.jobs(0)[0], &[("energy_j", a)]);
    }
}

#[test]
fn serving_holds_cpus_of_the_lender_which_draw_power_and_block_others() {
    // a fits only n0. Of n1's two CPUs its GPU takes one, so b waits for a's end.
    let project = powered("a,0,1000,1,4,1,solver\nb,0,100,1,2,0,\n");
    with_server(&project, 2).run(&[RGPU]);
    assert_eq!(column(&project.jobs(0), "starting_time"), ["0", "0"]);
    project.run(&[RGPU, "cluster.serving_cpus=1"]);
    assert_eq!(column(&project.jobs(0), "starting_time"), ["0", "1200"]);
    assert_numbers(&project.jobs(0)[0], &[("energy_j", 1200.0 * 50.0 + 700.0 * 200.0)]);
    project.run(&[RGPU, "cluster.serving_cpus=2.5"]);
    assert_eq!(project.jobs(0)[0]["final_state"], "REJECTED");
}

#[test]
fn what_cannot_be_counted_is_refused() {
    let project = powered("a,0,1,1,1,1,solver\n");
    project.refuses(&[NODES_OFF[0]], &["needs `node_off`"]);
    project.refuses(&["cluster.serving_cpus=1", "policy.placement=pool", FIDELITIES[1]], &["no lender of its own"]);
}
