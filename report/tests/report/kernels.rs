use rgpusim_report::Results;

use crate::folder::{BATCH, Folder, assert_says};

/// 72,000 kernels in the ordinary 7,200 s.
const PLAYED: &str = "placement=pool kernels_completed=72000 mean_kernel_wait_s=1.25 remote_kernel_share=0";
const APPS: &str = "run,app,kernels_completed\nr0,heavy,18000\nr0,light,54000\nr1,heavy,36000\nr1,light,43200\n";

fn endless(changes: &str) -> String {
    format!("{BATCH} {PLAYED} jobs_completed=0 jobs_unfinished=100 mean_turnaround_s= mean_wait_s= {changes}")
}

fn two_mappings(changes: &str) -> Folder {
    let better = format!("gpu_utilization=0.6 kernels_completed=79200 remote_kernel_share=0.3 {changes}");
    let folder = Folder::new("policy.mapping", &[("static", endless("")), ("adaptive-greedy", endless(&better))]);
    folder.write("apps.csv", APPS);
    folder
}

fn figures(folder: &Folder) -> Vec<String> {
    folder.draw().iter().filter_map(|name| Some(name.strip_suffix(".svg")?.to_owned())).collect()
}

#[test]
fn endless_processes_are_judged_by_utilisation_and_nothing_is_said_of_their_jobs() {
    // 60 % against 48 % is a quarter more.
    let expected = "\
no job ends before the horizon
Judged by GPUs busy; higher is better.
mapping          GPUs busy  vs static  kernels/s  heavy/s  light/s  kernel wait  remote kernels
static              48.0 %                  10.0     2.50     7.50       1.25 s             0 %
adaptive-greedy     60.0 %      +25 %       11.0     5.00     6.00       1.25 s            30 %

";
    let folder = two_mappings("");
    let comparison = folder.results().comparison();
    assert_says(&comparison, &[expected]);
    assert!(!comparison.contains("stranded"));
    assert_eq!(figures(&folder), ["change", "gpu-utilization", "kernel-throughput", "kernel-wait", "app-throughput"]);
    assert_says(&folder.lettering("gpu-utilization"), &["48.0 %", "60.0 %", "GPU utilisation (%)"]);
    assert_says(&folder.lettering("kernel-throughput"), &["10.0", "11.0"]);
    assert_says(&folder.lettering("app-throughput"), &["app heavy", "2.50", "5.00", "app light", "7.50", "6.00"]);
}

#[test]
fn a_smaller_cluster_does_not_win_by_being_busier() {
    // 11 kernels a second against 10.
    let folder = two_mappings("gpus=4");
    assert_says(&folder.words(), &["Judged by kernels/s", "adaptive-greedy 4 60.0 % 11.0 +10 %"]);
    folder.draw();
    assert_says(&folder.lettering("gpu-utilization"), &["differ in GPUs"]);
}

#[test]
fn rejections_among_endless_processes_are_told_and_withhold_the_ratio() {
    let words = two_mappings("jobs_unfinished=80 jobs_rejected=20 gpu_rejected_share=0.2").words();
    assert_says(&words, &["of 100 jobs, 20 rejected", "No ratio for adaptive-greedy"]);
}

#[test]
fn where_jobs_end_they_are_still_the_judge_and_kernels_come_below() {
    let folder = Folder::pair("", &format!("{PLAYED} mean_turnaround_s=750"));
    let rows = ["pool 40.0 12 min 30 -25 %", "gres 48.0 % - - -", "pool 48.0 % 10.0 1.25 s 0 %"];
    assert_says(&folder.words(), &rows);
    let names = "change throughput gpu-utilization kernel-throughput kernel-wait jobs-completed gpu-use waits";
    assert_eq!(figures(&folder).join(" "), names);
}

#[test]
fn a_mapping_keeps_its_colour_whatever_else_is_drawn() {
    for (key, before) in [("policy.mapping", &[][..]), ("policy.mapping", &["static", "mine"]), ("variant", &["a"])] {
        let runs: Vec<_> = before.iter().chain(&["adaptive-greedy"]).map(|name| (name, endless(""))).collect();
        let folder = Folder::new(key, &runs);
        folder.draw();
        let svg = folder.read("plots/gpu-utilization.svg");
        let left =
            |bar: &&str| bar.split_once("points=\"").unwrap().1.split(',').next().unwrap().parse::<u32>().unwrap();
        let bar = svg.lines().filter(|line| line.starts_with("<polygon")).max_by_key(left).unwrap();
        assert!(bar.contains("fill=\"#332288\""), "{bar}");
    }
}

#[test]
fn the_age_of_the_status_is_an_axis_of_time_and_no_series() {
    let runs = ["1 s,static", "0 s,static", "10 ms,static"].map(|swept| (swept, endless("")));
    let folder = Folder::new("policy.status.refresh,policy.mapping", &runs);
    folder.draw();
    let phrases = ["0 s 10 ms 1 s", "log scale, but for zero"];
    assert_says(&folder.lettering("kernel-wait-vs-policy.status.refresh"), &phrases);
    assert_says(&folder.words(), &["mapping static; no job ends before the horizon", "10 ms 48.0 % 10.0"]);
}

#[test]
fn a_table_of_apps_that_disagrees_with_the_summary_is_refused() {
    for (apps, cause) in
        [(APPS.replace("r1,light,43200\n", ""), "36000 kernels of r1"), (APPS.replace("light", "heavy"), "same run")]
    {
        let folder = two_mappings("");
        folder.write("apps.csv", &apps);
        assert_says(&Results::read(folder.0.path()).unwrap_err().to_string(), &["apps.csv", cause]);
    }
}
