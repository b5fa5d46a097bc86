//! Comparisons that must not name the wrong winner. Most change something that should not matter, and expect no change.

use crate::project::{Project, Row, assert_numbers, assert_says, column, rows};

const PLACEMENTS: &str = "policy.placement=['gres', 'rgpu-exclusive']";

fn experiment(text: &str) -> Project {
    let project = Project::empty();
    project.write("experiment.toml", text);
    project
}

/// Eight servers, and jobs that take one each for an exponential time.
fn queue(jobs: u32, load: f64) -> Project {
    experiment(&format!(
        "[[cluster.nodes]]\nname = 'n'\ncount = 8\ncpus = 4\ngpus = 1\n[workload]\nload = {load}\n[workload.generate]\njobs = {jobs}\n\
         runtime = {{ distribution = 'exponential', mean = '100 s' }}\nsizes = [{{ name = 's', cpus = 1, gpus = 1 }}]\n"
    ))
}

fn number(row: &Row, name: &str) -> f64 {
    row[name].parse().unwrap()
}

#[test]
fn a_job_that_one_series_cannot_run_delays_no_other_series() {
    // Only remoting could give `wide` two GPUs, and `b` would then wait for it.
    let project = Project::new();
    project.write("jobs.csv", "id,submit,runtime,nodes,cpus,gpus,app\nwide,0,300,1,1,2,solver\nb,1,100,1,1,1,solver\n");
    let variants = "[[variants]]\nname = 'gres'\n[[variants]]\nname = 'pooled'\npolicy.placement = 'rgpu-exclusive'\ncluster.nodes.n.cpus = 8\n";
    for (text, overrides) in [("", &[PLACEMENTS][..]), (variants, &[])] {
        let output = project.append(text).run(overrides);
        assert_says(&output, &["It could run 1 of the rejected (85.7 % of the GPU seconds)"]);
        assert_eq!(column(&project.summary(), "mean_turnaround_s"), ["100", "100"]);
        assert_eq!(column(&project.summary(), "jobs_set_aside"), ["0", "1"]);
        assert_says(&project.jobs(1)[0]["reason"], &["set aside, since gres cannot run it"]);
    }
}

#[test]
fn one_killed_job_in_hundreds_withholds_the_ratio() {
    let project = Project::new();
    let short: String = (0..300).map(|id| format!("{id},{},1,1,1,1,0,\n", 2000 + 10 * id)).collect();
    let long = "cpu,0,1000,1000,1,4,0,\na,0,1000,1000,1,1,1,solver\nb,0,1000,1000,1,1,1,solver\n";
    project.write("jobs.csv", format!("id,submit,runtime,walltime,nodes,cpus,gpus,app\n{long}{short}"));
    let output = project.run(&[PLACEMENTS, "policy.kill_at_walltime=true"]);
    assert_eq!(column(&project.summary(), "jobs_killed"), ["0", "1"]);
    assert_says(&output, &["No ratio for rgpu-exclusive", "the killed jobs differ"]);
}

#[test]
fn the_capacity_of_a_queue_is_its_servers_at_any_length_and_load() {
    for (jobs, load, saturated) in
        [(3000, 1.03, "true"), (24_000, 1.03, "true"), (3000, 0.8, "false"), (24_000, 0.9, "false")]
    {
        let project = queue(jobs, load);
        project.run(&[]);
        assert_numbers(&project.summary()[0], &[("capacity", 1.0)]);
        assert_eq!(project.summary()[0]["saturated"], saturated, "{jobs} at {load}");
    }
}

#[test]
fn the_capacity_counts_the_gpus_that_a_placement_strands() {
    // A node's 4 CPUs drive 2 of its 3 GPUs, and no placement changes that.
    let project = queue(1000, 0.7);
    let output = project.run(&["cluster.nodes.n.gpus=3", "workload.generate.sizes.s.cpus=2", PLACEMENTS]);
    project
        .summary()
        .iter()
        .for_each(|row| assert_numbers(row, &[("capacity", 2.0 / 3.0), ("capacity_cpu_allocation", 1.0)]));
    assert_says(&output, &["saturated; the CPUs are the limit"]);
    // Jobs of 2 GPUs strand the third of each node, unless it can be lent.
    let output = project.run(&[
        "cluster.nodes.n.gpus=3",
        "workload.generate.sizes.s.gpus=2",
        "cluster.calibration=free",
        "workload.apps={ compute-bound = 1 }",
        PLACEMENTS,
    ]);
    assert_numbers(&project.summary()[0], &[("capacity", 2.0 / 3.0)]);
    assert!(number(&project.summary()[1], "capacity") > 0.99 && !output.contains("CPUs are the limit"));
    project.run(&["model.capacity=false"]);
    assert_eq!(project.summary()[0]["capacity"], "");
}

#[test]
fn waits_near_the_capacity_judge_nothing() {
    let project = queue(2000, 0.97);
    assert_says(&project.run(&["policy.queue=['fifo', 'sjf']", "seed=3"]), &["Judged by GPU goodput"]);
    let compared = rows(&project.path("out/comparison.csv"));
    let wait = compared.iter().rfind(|row| row["metric"] == "mean_wait_s").unwrap();
    assert_eq!((&*wait["ratio"], wait["withheld"].contains("not settled")), ("", true));
}

#[test]
fn shares_of_time_are_over_the_window_whatever_comes_before_and_after() {
    // From 100 s to 300 s one GPU runs `a`, whose kernels take 70 % of its time.
    let project = Project::new();
    for (fidelity, tail) in [("job", 10), ("job", 5000), ("kernel", 500)] {
        let jobs = format!("early,0,1,1,1,1,solver\na,100,200,1,1,1,solver\nlate,300,{tail},1,1,1,solver\n");
        project.write("jobs.csv", format!("id,submit,runtime,nodes,cpus,gpus,app\n{jobs}"));
        let output = project.run(&["model.warmup=100 s", &format!("model.fidelity={fidelity}")]);
        let expected = [("window_gpu_utilization", 0.35), ("window_gpu_allocation", 0.5), ("window_gpu_stranded", 0.0)];
        assert_numbers(&project.summary()[0], &expected);
        assert_says(&output, &["35 %", "over the common window"]);
    }
    assert_numbers(&project.summary()[0], &[("window_kernels", 2000.0)]);
}

#[test]
fn only_the_gpus_that_a_waiting_job_could_use_are_stranded() {
    // `b` waits for 100 s in a partition of one GPU, which is free. The other GPU is free too, and no use to it.
    let project = Project::new();
    project.append("[[cluster.partitions]]\nname = 'one'\nnodes = 'n0'\ndefault = true\n");
    project.write("jobs.csv", "id,submit,runtime,nodes,cpus,gpus,app\na,0,100,1,4,0,\nb,0,100,1,1,1,solver\n").run(&[]);
    assert_numbers(&project.summary()[0], &[("gpu_stranded", 100.0 / 400.0)]);
    // The same by model: only the larger GPU holds it.
    let project = Project::new();
    project
        .edit("experiment.toml", "count = 2", "count = 1")
        .append("[[cluster.nodes]]\nname = 'big'\ncpus = 8\ngpus = 1\ngpu_memory = '32 GiB'\n");
    project
        .write(
            "jobs.csv",
            "id,submit,runtime,nodes,cpus,gpus,gpu_memory_gib,app\na,0,100,1,8,0,,\nb,0,100,1,1,1,20,solver\n",
        )
        .run(&[]);
    assert_numbers(&project.summary()[0], &[("gpu_stranded", 100.0 / 400.0)]);
}

#[test]
fn a_window_carries_in_no_more_running_jobs_than_the_cluster_holds() {
    let project = Project::new();
    let running: String = (0..20).map(|id| format!("{id},0,2000,1,1,1,solver\n")).collect();
    project.write("jobs.csv", format!("id,submit,runtime,nodes,cpus,gpus,app\n{running}late,2100,10,1,1,1,solver\n"));
    assert_says(
        &project.run(&["workload.window={ from = '1000 s' }"]),
        &["with 2 under way", "18 more jobs under way"],
    );
    assert_numbers(&project.summary()[0], &[("jobs_completed", 3.0), ("mean_wait_s", 0.0)]);
    assert_eq!(rows(&project.path("out/skipped.csv")).len(), 18);
}

#[test]
fn a_window_that_is_nearly_empty_is_drawn_again() {
    // 1,000 jobs come in the first 1,000 s, and 9 in the next 9,000. A mean window of 500 s has 50.
    let (project, submits) = (Project::new(), (0..1000).chain((2..11).map(|step| 1000 * step)));
    let jobs: String = submits.map(|submit| format!("{submit},{submit},0.5,1,1,0\n")).collect();
    project.write("jobs.csv", format!("id,submit,runtime,nodes,cpus,gpus\n{jobs}"));
    project.run(&["workload.window={ length = '500 s' }", "replications=20"]);
    assert!(project.summary().iter().all(|row| number(row, "jobs_completed") >= 12.5));
}

/// Three kinds of node, in any order, and jobs that compete for them.
fn mixed(order: [usize; 3]) -> Project {
    let groups =
        [("cpu", 16, 0, "v100"), ("old", 16, 2, "v100"), ("new", 16, 4, "a100")].map(|(name, cpus, gpus, model)| {
            format!(
                "[[cluster.nodes]]\nname = '{name}'\ncount = 4\ncpus = {cpus}\ngpus = {gpus}\ngpu_model = '{model}'\n"
            )
        });
    let sizes = "[{ cpus = 12 }, { cpus = 2, gpus = 1, weight = 4 }, { cpus = 4, gpus = 2 }, { nodes = 2, cpus = 2, gpus = 1 }]";
    let jobs = format!(
        "[workload]\nload = 0.5\n[workload.generate]\njobs = 400\nruntime = {{ mean = '10 min' }}\nsizes = {sizes}\n"
    );
    experiment(&(order.map(|group| groups[group].as_str()).concat() + &jobs))
}

#[test]
fn the_order_of_the_node_groups_changes_no_result_and_no_plan() {
    let results = [[0, 1, 2], [2, 1, 0], [1, 0, 2]].map(|order| {
        let project = mixed(order);
        project.run(&[
            "policy.placement=['gres', 'gres-shared', 'rgpu-exclusive', 'rgpu-shared', 'rgpu-adaptive']",
            "cluster.sample_nodes=10",
        ]);
        project.command(0, &["plan", "experiment.toml", "--out=plan", "--no-report", "--bound=20%"]);
        (project.read("out/summary.csv"), project.read("plan/plan.csv"))
    });
    assert!(results.iter().all(|result| *result == results[0]));
}

#[test]
fn node_numbers_follow_the_order_of_the_file() {
    let project = mixed([2, 0, 1]);
    project.run(&[]);
    for job in project.jobs(0).iter().filter(|job| job["requested_number_of_resources"] == "1") {
        let number: usize = job["allocated_resources"].parse().unwrap();
        assert_eq!(job["nodes"], format!("{}{}", ["new", "cpu", "old"][number / 4], number % 4));
    }
}

#[test]
fn a_list_of_one_value_is_that_value() {
    let project = queue(200, 0.5);
    project.append("[[variants]]\nname = 'a'\n[[variants]]\nname = 'b'\npolicy.queue = 'sjf'\n");
    let results = [
        ["cluster.nodes.n.count=6", "policy.placement=gres"],
        ["cluster.nodes.n.count=[6]", "policy.placement=['gres']"],
    ]
    .map(|overrides| {
        assert_says(&project.run(&overrides), &["vs a"]);
        project.jobs(1)
    });
    assert_eq!(results[0], results[1]);
}

#[test]
fn the_order_of_swept_values_changes_no_run_and_no_finding() {
    let results = [("[4, 6]", "['qdr', 'ndr']"), ("[6, 4]", "['ndr', 'qdr']")].map(|(sizes, links)| {
        let project = mixed([0, 1, 2]);
        project.run(&[&format!("cluster.sample_nodes={sizes}"), &format!("cluster.network.link={links}"), PLACEMENTS]);
        let mut runs: Vec<Row> = project.summary();
        runs.iter_mut().for_each(|run| drop(run.remove("run")));
        runs.sort();
        (runs, rgpusim_report::Results::read(&project.path("out")).unwrap().finding())
    });
    assert_eq!(results[0], results[1]);
}

#[test]
fn a_published_trace_gets_users_estimates_and_our_own_does_not() {
    let project = Project::new();
    let rows: String = (1..=50).map(|job| format!("2017-09-04 00:00:{job:02},{job}1.0,1,{job}1.0,vc\n")).collect();
    project.write("philly.csv", format!("timestamp,duration,num_gpus,gpu_time,cluster\n{rows}"));
    let is_exact = |overrides: &[&str]| {
        project.run(overrides);
        assert!(project.jobs(0).iter().all(|job| number(job, "requested_time") >= number(job, "runtime")));
        project.jobs(0).iter().filter(|job| job["requested_time"] == job["runtime"]).count()
    };
    assert_eq!(is_exact(&["workload.trace=philly.csv"]), 0);
    assert_eq!(is_exact(&["workload.trace=philly.csv", "workload.exact_walltimes=true"]), 50);
    assert_eq!(is_exact(&[]), 3);
}

#[test]
fn cpu_jobs_elsewhere_do_not_loosen_a_plan() {
    let project = Project::new();
    let nodes = "[[cluster.nodes]]\nname = 'g'\ncpus = 8\ngpus = 4\n[[cluster.nodes]]\nname = 'c'\ncpus = 1000\n";
    let jobs = |cpu_jobs| {
        format!(
            "[[workload.jobs]]\nname = 'g'\ncount = 4\nruntime = '100 s'\ncpus = 1\ngpus = 1\n\
         [[workload.jobs]]\nname = 'c'\ncount = {cpu_jobs}\nruntime = '100 s'\ncpus = 1\n"
        )
    };
    // With 3 GPUs, one of four jobs takes twice as long: 25 % of the GPU jobs' mean, and 0.2 % of the mean of all.
    for cpu_jobs in [0, 500] {
        project.write("experiment.toml", format!("{nodes}{}", jobs(cpu_jobs)));
        assert_says(&project.command(0, &["plan", "experiment.toml"]), &["gres needs 4 of 4 GPUs"]);
    }
    assert_says(&project.run(&[PLACEMENTS]), &["GPU jobs' turnaround", "CPU jobs' turnaround"]);
}

#[test]
fn a_plan_is_not_bounded_by_waits_that_grow_without_end() {
    assert_says(
        &queue(500, 1.2).command(2, &["plan", "experiment.toml"]),
        &["sustains a load of 1 and is offered 1.2"],
    );
}

#[test]
fn a_replay_that_misses_the_logged_waits_gives_no_verdict() {
    let project = Project::new();
    let log = |wait: u32| {
        let row = |id: u32| {
            format!(
                "{id}|{}|{}|00:01:40|01:00:00|cpu=1,gres/gpu=1,node=1|COMPLETED\n",
                1_700_000_000 + 200 * id,
                1_700_000_000 + 200 * id + wait
            )
        };
        project.write(
            "jobs.csv",
            format!("JobID|Submit|Start|Elapsed|Timelimit|AllocTRES|State\n{}", (1..9).map(row).collect::<String>()),
        )
    };
    assert!(!log(20).run(&[PLACEMENTS]).contains("No ratio"));
    assert_says(&log(720).run(&[PLACEMENTS]), &["No ratio for rgpu-exclusive", "not the site", "workload.replay"]);
    assert_says(&project.command(2, &["plan", "experiment.toml"]), &["not the site"]);
    assert!(!project.run(&[PLACEMENTS, "workload.replay=false"]).contains("No ratio"));
}

#[test]
fn the_tail_of_waits_and_the_fairness_to_users_have_their_closed_forms() {
    // 200 jobs of 10 s take turns: the 198th waits 1970 s. The users' mean slowdowns are 50.5 and 150.5.
    let (project, job) = (Project::new(), |id: u32| format!("{id},0,10,2,4,0,{}\n", ["ann", "bob"][id as usize / 100]));
    project
        .write("jobs.csv", format!("id,submit,runtime,nodes,cpus,gpus,user\n{}", (0..200).map(job).collect::<String>()))
        .run(&[]);
    let jain = 201f64.powi(2) / (2.0 * (50.5f64.powi(2) + 150.5f64.powi(2)));
    assert_numbers(&project.summary()[0], &[("wait_p99_s", 1970.0), ("user_fairness", jain)]);
}

#[test]
fn a_cluster_that_holds_thousands_of_jobs_has_its_capacity_too() {
    // One-GPU jobs fill every GPU, and those that share one take turns, so both sustain a load of 1.
    let project = experiment(
        "[[cluster.nodes]]\nname = 'n'\ncount = 100\ncpus = 16\ngpus = 8\n[apps.busy]\nkernel = '1 s'\ngpu_memory = '1 GiB'\n\
         [workload]\nload = 1.03\n[workload.generate]\njobs = 3000\nruntime = { mean = '1 h', cv = 1 }\n\
         sizes = [{ cpus = 1, gpus = 1, app = 'busy' }]\n",
    );
    let said = project.run(&["policy.placement=['gres', 'gres-shared']"]);
    assert!(project.summary().iter().all(|row| (number(row, "capacity") - 1.0).abs() < 0.02), "{said}");
    assert_eq!(column(&project.summary(), "saturated"), ["true", "true"]);
    // The sharing jobs hold every CPU, but more CPUs would not help.
    assert!(
        !project
            .run(&[
                "policy.placement=gres-shared",
                "workload.load=3",
                "workload.generate.jobs=9000",
                "model.warmup=1 h"
            ])
            .contains("CPUs are the limit")
    );
}

#[test]
fn a_traces_capacity_is_that_of_its_jobs_in_their_order() {
    // Under `fifo`, jobs of 3 and of 1 GPU fill 4 GPUs only while they come in turn.
    let project = experiment(
        "[[cluster.nodes]]\nname = 'n'\ncpus = 4\ngpus = 4\n[workload]\ntrace = 'jobs.csv'\n[policy]\nqueue = 'fifo'\n",
    );
    let jobs: String = (0..300).map(|id| format!("{id},{},100,1,1,{}\n", 200 * id, 1 + 2 * (id % 2))).collect();
    project.write("jobs.csv", format!("id,submit,runtime,nodes,cpus,gpus\n{jobs}")).run(&[]);
    assert!((number(&project.summary()[0], "capacity") - 1.0).abs() < 0.01);
}

#[test]
fn cpu_jobs_that_wait_as_logged_do_not_hide_gpu_jobs_that_do_not() {
    let project = Project::new();
    let row = |id: u32| {
        let (submit, (wait, gpus)) = (1_700_000_000 + 200 * id, if id < 2 { (900, ",gres/gpu=1") } else { (0, "") });
        format!("{id}|{submit}|{}|00:01:40|01:00:00|cpu=1{gpus},node=1|COMPLETED\n", submit + wait)
    };
    let rows: String = (0..50).map(row).collect();
    project.write("jobs.csv", format!("JobID|Submit|Start|Elapsed|Timelimit|AllocTRES|State\n{rows}"));
    assert_says(&project.run(&[PLACEMENTS]), &["No ratio", "its GPU jobs wait 0 s"]);
    assert_says(&project.command(2, &["plan", "experiment.toml"]), &["its GPU jobs wait 0 s"]);
}
