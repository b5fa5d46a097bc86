use crate::folder::{BATCH, Folder, NO_GPUS, assert_says};

#[test]
fn each_figure_is_written_twice_and_always_with_the_same_bytes() {
    let folder = Folder::new("workload.load", &[("0.5", ""), ("0.9", "")]);
    let sweeps = ["throughput", "goodput", "turnaround"].map(|name| format!("{name}-vs-workload.load"));
    let stems = ["throughput", &sweeps[0], &sweeps[1], &sweeps[2], "jobs-completed", "gpu-use", "waits"];
    let names: Vec<String> = stems.iter().flat_map(|stem| [format!("{stem}.svg"), format!("{stem}.png")]).collect();
    let draw = || {
        assert_eq!(folder.draw(), names);
        names.iter().map(|name| std::fs::read(folder.0.path().join("plots").join(name)).unwrap()).collect::<Vec<_>>()
    };
    let first = draw();
    assert!(first == draw() && first[1].starts_with(b"\x89PNG"));
}

#[test]
fn a_bar_is_as_high_as_its_mean() {
    let runs =
        [("a", ""), ("b", "steady_throughput_jobs_per_h=9"), ("b", "replication=1 steady_throughput_jobs_per_h=11")];
    let folder = Folder::new("variant", &runs);
    folder.draw();
    let svg = folder.read("plots/throughput.svg");
    let height = |polygon: &str| {
        let y = |corner: usize| polygon.split([',', ' ']).nth(2 * corner + 1).unwrap().parse::<f64>().unwrap();
        y(2) - y(0)
    };
    let bars = svg.lines().filter(|line| line.starts_with("<polygon"));
    let heights: Vec<f64> = bars.map(|line| height(line.split_once("points=\"").unwrap().1)).collect();
    // 40 against (9 + 11) / 2.
    assert!((heights[0] / heights[1] - 4.0).abs() < 0.001, "{heights:?}");
    assert_says(&folder.lettering("throughput"), &["40.0", "10.0", "Steady throughput", "95 % intervals", "link: fdr"]);
}

#[test]
fn a_batch_with_unequal_rejections_says_both() {
    let folder = Folder::pair(&format!("{BATCH} gpu_rejected_share=0.2"), BATCH);
    folder.draw();
    assert_says(&folder.lettering("throughput"), &["over the makespan", "50.0", "pool rejected a different part"]);
}

#[test]
fn goodput_warns_of_series_with_different_gpus() {
    for (change, warns) in [("gpus=4", true), ("", false)] {
        let folder = Folder::new("variant,seed", &[("a,1", ""), ("b,1", change), ("a,2", "")]);
        folder.draw();
        assert_eq!(folder.lettering("goodput-vs-seed").contains("favours the smaller cluster"), warns);
    }
}

#[test]
fn courses_are_of_the_last_setting_with_the_highest_load_and_start_at_zero() {
    let folder = Folder::new("seed", &[("1", ""), ("2", "offered_load=1.2"), ("3", "offered_load=1.2")]);
    folder.draw();
    // The bins span 14 400 s of Unix time.
    let phrases = ["seed = 3, offered load 1.20, one run (replication 0)", "3.5 4.0", "Time since the start (h)"];
    assert_says(&folder.lettering("jobs-completed"), &phrases);
}

#[test]
fn a_placement_keeps_its_colour_whatever_else_is_drawn() {
    let green = "fill=\"#009E73\"";
    for folder in [Folder::pair("", ""), Folder::new("", &[("", "placement=pool")])] {
        folder.draw();
        let svg = folder.read("plots/throughput.svg");
        assert!(svg.lines().any(|line| line.starts_with("<polygon") && line.contains(green)));
    }
}

#[test]
fn users_text_stays_text() {
    let folder = Folder::new("variant", &[("<script>&", ""), ("\"a\u{1}\nb\"", ""), (&"x".repeat(5000), "")]);
    for name in folder.draw().iter().filter_map(|name| name.strip_suffix(".svg")) {
        assert_says(&folder.lettering(name), &["&lt;script&gt;&amp;", "a\u{fffd} b", "x…x"]);
        assert!(!folder.read(&format!("plots/{name}.svg")).contains("<script"));
    }
}

#[test]
fn crowded_names_are_broken_at_spaces_or_else_turned() {
    // Ten categories have some 65 units each. At 13 to the em, `variant` takes 46 and `variant-number-0` over 100.
    for (name, turned, whole) in [("variant number ", 0, "variant number"), ("variant-number-", 10, "variant-number-9")]
    {
        let runs: Vec<_> = (0..10).map(|index| (format!("{name}{index}"), "")).collect();
        let folder = Folder::new("variant", &runs);
        folder.draw();
        // The label of the y axis is always turned.
        assert_eq!(folder.read("plots/throughput.svg").matches("rotate(270").count(), 1 + turned);
        assert_says(&folder.lettering("throughput"), &[whole]);
    }
}

#[test]
fn what_has_no_room_or_no_value_is_declared() {
    let runs: Vec<_> = (0..13).map(|index| (format!("p{index},{index},v{index}"), "")).collect();
    let folder = Folder::new("policy.queue,seed,variant", &runs);
    folder.draw();
    // Each of the 12 panels has one setting, in which one of the 12 series ran.
    let phrases = ["first 12 of 13 series", "first 12 of 13 panels", "132 of 144 values are not defined"];
    assert_says(&folder.lettering("throughput"), &phrases);
}

#[test]
fn a_run_without_gpus_that_rejected_everything_still_has_its_figures() {
    let nothing =
        format!("{NO_GPUS} {BATCH} jobs_completed=0 jobs_rejected=100 throughput_jobs_per_h= mean_turnaround_s=");
    let folder = Folder::new("seed", &[("1", nothing)]);
    for name in folder.draw().iter().filter_map(|name| name.strip_suffix(".svg")) {
        assert_says(&folder.lettering(name), &["no data"]);
        assert!(!folder.read(&format!("plots/{name}.svg")).contains("NaN"));
    }
}
