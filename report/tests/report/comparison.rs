use crate::folder::{BATCH, Folder, NO_GPUS, assert_says};

#[test]
fn below_saturation_turnaround_is_judged_against_gres_wherever_it_stands() {
    // 750 s against 1000 s is a quarter less.
    let pool = "placement=pool mean_turnaround_s=750 remote_gpu_share=0.2";
    let expected = "\
offered load 0.90, not saturated
Judged by mean turnaround; lower is better.
placement  jobs/h  turnaround  vs gres  mean wait  GPUs busy  stranded  remote
pool         40.0   12 min 30    -25 %       42 s       48 %      31 %    20 %
gres         40.0   16 min 40                42 s       48 %      31 %     0 %

One replication, so there are no intervals.
`GPUs busy` (in kernels) and `stranded` (free while a job waits that could use them) are parts of the GPU
  time over each run's own makespan.
calibration: k40 | link: fdr
";
    assert_eq!(Folder::new("policy.placement", &[("pool", pool), ("gres", "")]).results().comparison(), expected);
}

#[test]
fn a_backlog_in_one_series_makes_goodput_the_judge_of_all() {
    // 0.6 against 0.5.
    for backlog in ["saturated=true", "jobs_completed=94 jobs_unfinished=6"] {
        let words = Folder::pair(backlog, "gpu_goodput=0.6").words();
        assert_says(&words, &["Judged by GPU goodput", "higher is better", "pool 40.0 0.600 +20 %"]);
    }
}

#[test]
fn clusters_of_different_sizes_are_judged_by_the_work_of_all_their_gpus() {
    // 0.75 * 4 = 3 GPUs' worth against 0.5 * 8 = 4 is a quarter less, though each GPU does half as much again.
    let words = Folder::pair("saturated=true", "gpus=4 gpu_goodput=0.75").words();
    assert_says(&words, &["goodput times GPUs", "jobs/h GPUs GPU work", "gres 40.0 8 4.00", "pool 40.0 4 3.00 -25 %"]);
    assert_says(&Folder::pair("", "gpus=4").words(), &["Judged by mean turnaround"]);
}

#[test]
fn goodput_stays_per_gpu_where_only_loads_or_settings_differ() {
    // 0.6 against 0.5 in both settings.
    let runs = [
        ("a,1", "saturated=true"),
        ("b,1", "gpu_goodput=0.6 offered_load=1.8"),
        ("a,2", "gpus=16 saturated=true"),
        ("b,2", "gpus=16 gpu_goodput=0.6"),
    ];
    let words = Folder::new("variant,seed", &runs).words();
    assert!(words.matches("b 40.0 0.600 +20 %").count() == 2 && !words.contains("favours"), "{words}");
}

#[test]
fn without_gpu_jobs_a_backlog_is_judged_by_steady_throughput() {
    // 44 against 40.
    for no_gpu_jobs in [NO_GPUS, "gpu_seconds=0 gpu_goodput=0 gpu_rejected_share="] {
        let (gres, pool) =
            (format!("{no_gpu_jobs} saturated=true"), format!("{no_gpu_jobs} steady_throughput_jobs_per_h=44"));
        let words = Folder::pair(&gres, &pool).words();
        assert_says(&words, &["saturated under gres", "Judged by steady jobs/h", "pool 44.0 +10 %"]);
        assert!(!words.contains("rejected"));
    }
}

#[test]
fn a_batch_is_judged_by_makespan_unless_jobs_are_unfinished() {
    // Half the makespan is twice the throughput.
    let pool = format!("{BATCH} makespan_s=3600 throughput_jobs_per_h=100");
    assert_says(&Folder::pair(BATCH, &pool).words(), &["over the makespan", "by makespan", "pool 100 1 h -50 %"]);
    let left = "arrivals_s=0 jobs_completed=97 jobs_unfinished=2 jobs_killed=1";
    let cut = Folder::pair(
        left,
        "arrivals_s=0 jobs_completed=99 jobs_killed=1 window_drained_s=2400 throughput_jobs_per_h=100",
    )
    .words();
    assert_says(&cut, &["Judged by jobs/h", "pool 100 +100 %", "gres: of 100 jobs, 2 unfinished, 1 killed."]);
    assert_says(&Folder::pair(left, &format!("{left} gpu_goodput=0.6")).words(), &["by GPU goodput", "+20 %"]);
}

#[test]
fn goodput_does_not_judge_a_window_in_which_the_work_ran_out() {
    // Both do all the work, so their goodputs say nothing. 5400 s against 7200 s does.
    let words = Folder::pair("saturated=true window_drained_s=9", "window_drained_s=1809 makespan_s=5400").words();
    assert_says(&words, &["the work ends before the horizon", "by makespan", "pool 50.0 1 h 30 -25 %"]);
}

#[test]
fn a_horizon_that_cuts_all_series_alike_leaves_turnaround_the_judge() {
    let cut = "jobs_completed=60 jobs_unfinished=40";
    assert_says(&Folder::pair(cut, &format!("{cut} mean_turnaround_s=900")).words(), &["by mean turnaround", "-10 %"]);
}

#[test]
fn an_empty_window_is_not_a_batch_and_no_wait_is_remarked_on() {
    let empty = "window_s=0 mean_turnaround_s= saturated=";
    assert_says(&Folder::pair(empty, empty).words(), &["No ratio for pool", "not defined"]);
    assert_says(&Folder::pair("mean_wait_s=0", "mean_wait_s=0").words(), &["No job waited"]);
}

#[test]
fn any_difference_in_the_rejected_jobs_withholds_the_ratio() {
    let words = |pool: &str| Folder::pair("gpu_rejected_share=0.5", &format!("mean_turnaround_s=500 {pool}")).words();
    assert_says(&words("gpu_rejected_share=0.5"), &["8 min 20 -50 %"]);
    for pool in ["gpu_rejected_share=0.47", "gpu_rejected_share=0.5 jobs_completed=99 jobs_rejected=1"] {
        let advice = ["8 min 20 - 42 s", "No ratio for pool", "workload.reshape = true", "workload.common_jobs"];
        assert_says(&words(pool), &advice);
    }
}

#[test]
fn other_work_or_an_undefined_metric_gives_no_ratio() {
    for (pool, why) in [
        ("gpu_seconds=5001", "GPU seconds differ"),
        ("jobs_completed=101", "numbers of jobs differ"),
        ("window_s=6001", "windows differ"),
        ("replication=1", "replications differ"),
        ("mean_turnaround_s=", "not defined"),
    ] {
        assert_says(&Folder::pair("", pool).words(), &["No ratio for pool", why]);
    }
    assert_says(&Folder::pair("mean_turnaround_s=0", "").words(), &["No ratio for pool", "zero for the baseline"]);
}

#[test]
fn the_ratio_is_of_the_means_and_one_empty_cell_empties_a_mean() {
    // (1000 + 3000) / 2 against (500 + 2500) / 2 is -25 %; the mean of the two ratios would be -33 %.
    let runs = [
        ("a", ""),
        ("a", "replication=1 mean_turnaround_s=3000"),
        ("b", "replication=1 mean_turnaround_s=2500 mean_wait_s="),
        ("b", "mean_turnaround_s=500"),
    ];
    assert_says(
        &Folder::new("variant", &runs).words(),
        &["b 40.0 25 min -25 % [unbounded] - 48 %", "means of 2 replications"],
    );
}

#[test]
fn swept_policies_make_the_series_and_turn_variants_into_settings() {
    let runs = [("'=a,easy,1", ""), ("'=a,easy,2", ""), ("b,easy,1", ""), ("b,easy,2", "")];
    let words = Folder::new("variant,policy.queue,policy.cap", &runs).words();
    assert_says(&words, &["variant = =a: offered", "variant = b: offered", "easy / cap = 2 40.0", "vs easy / cap = 1"]);
}

#[test]
fn one_series_has_a_row_for_each_of_the_first_settings() {
    let runs: Vec<_> = (1..=25).map(|seed| (seed.to_string(), if seed == 2 { "saturated=true" } else { "" })).collect();
    let words = Folder::new("seed", &runs).words();
    assert_says(&words, &["1 0.90 40.0", "2 *0.90 40.0", "24 0.90", "first 24 of 25 settings; summary.csv"]);
    assert!(!words.contains("25 0.90") && !words.contains("vs "));
}

#[test]
fn long_labels_and_control_characters_do_not_break_the_terminal() {
    let text = Folder::new("variant", &[("x".repeat(300), ""), ("\u{1b}[2J".into(), "")]).results().comparison();
    assert!(text.lines().all(|line| line.chars().count() <= 110 && !line.contains('\u{1b}')), "{text}");
}

#[test]
fn series_that_keep_up_are_compared_by_turnaround_beside_one_that_does_not() {
    // 750 s against 1000 s.
    let series = [("gres", ""), ("a", "placement=a mean_turnaround_s=750"), ("b", "placement=b saturated=true")];
    let words = Folder::new("policy.placement", &series).words();
    assert_says(&words, &["Judged by GPU goodput", "compare mean turnaround: a -25 %."]);
}
