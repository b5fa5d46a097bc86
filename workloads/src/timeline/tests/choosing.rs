use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn two_devices() -> String {
    trace(&[
        // Thread 1 serves device 3, thread 2 serves both, and thread 3 only polls.
        call("cudaLaunchKernel", 1, [0, 1], 1),
        call("cudaStreamSynchronize", 1, [1, 90], 2),
        call("cudaLaunchKernel", 2, [10, 11], 3),
        call("cudaLaunchKernel", 2, [12, 13], 4),
        call("cudaEventQuery", 3, [14, 15], 5),
        kernel(3, [2, 80], 1),
        kernel(3, [80, 85], 3),
        kernel(1, [20, 30], 4),
    ])
}

#[test]
fn the_lowest_device_is_chosen_with_only_its_calls() {
    let Timeline { recording, census } = read(two_devices());
    assert_eq!((census.device, census.other_devices, census.span), (1, vec![3], micros(18)));
    let mut calls: Vec<_> = recording.calls.to_vec().iter().map(|call| (call.correlation, call.thread)).collect();
    calls.sort_unstable();
    assert_eq!((calls, recording.work.to_vec()[0].stream), (vec![(4, 0), (5, 1)], 0));

    let other = read_with(two_devices(), &Choice { device: Some(3), ..Choice::default() }).unwrap().census;
    assert_eq!((other.calls, other.sums.count(KERNELS), other.span), (4, 2, micros(90)));
}

#[test]
fn the_work_of_a_merged_trace_follows_its_call() {
    let second = call("cudaLaunchKernel", 1, [20, 21], 1).replace("\"pid\": 9", "\"pid\": 4");
    let text = trace(&[call("cudaLaunchKernel", 1, [0, 1], 1), kernel(0, [2, 5], 1), second, kernel(0, [22, 30], 1)]);
    let census = read(text).census;
    assert_eq!((census.process, census.other_processes, census.sums.kernels.total()), (Some(4), vec![9], micros(8)));
}

fn three_steps() -> String {
    trace(&[
        event("user_annotation", "ProfilerStep#4", 1, [50, 200], ""),
        event("user_annotation", "ProfilerStep#5", 1, [200, 300], ""),
        event("gpu_user_annotation", "ProfilerStep#5", 7, [250, 390], ""),
        event("user_annotation", "ProfilerStep#6", 1, [300, 900], ""),
        call("cudaLaunchKernel", 1, [100, 110], 1),
        call("cudaStreamSynchronize", 1, [290, 400], 2),
        kernel(0, [120, 200], 1),
        copy("Memcpy HtoD", [270, 390], 1200),
    ])
}

#[test]
fn a_step_keeps_what_overlaps_it() {
    let Timeline { recording, census } =
        read_with(three_steps(), &Choice { steps: Some(5..=5), ..Choice::default() }).unwrap();
    // 30 us of the copy's 120, out of 200 busy in all. The kernel only touches the step's edge.
    assert_eq!((census.sums.count(KERNELS), census.sums.bytes(Upload), census.busy_share_kept), (0, 300, 0.15));
    assert_eq!(
        (census.steps, census.window, census.span),
        (vec![4, 5, 6], Some(micros(100)..micros(200)), micros(100))
    );
    assert_eq!(
        recording.calls.to_vec().iter().map(|call| (call.start, call.end)).collect::<Vec<_>>(),
        [(90_000, 100_000)]
    );
}

#[test]
fn a_window_is_clipped_to_the_trace_and_to_the_steps() {
    let window = |steps, from, to| {
        let choice = Choice { steps, from: Some(micros(from)), to: Some(micros(to)), ..Choice::default() };
        read_with(three_steps(), &choice).unwrap().census.window.unwrap()
    };
    assert_eq!(window(None, 30, 5000), micros(30)..micros(300));
    assert_eq!(window(Some(4..=5), 30, 5000), micros(30)..micros(200));
}

#[test]
fn a_wrong_choice_is_told_what_exists() {
    let any = Choice::default;
    assert_refused_with(two_devices(), &Choice { device: Some(0), ..any() }, &["device 0", "--device", "1, 3"]);
    assert_refused_with(two_devices(), &Choice { process: Some(8), ..any() }, &["process 8", "--process", ": 9"]);
    assert_refused_with(two_devices(), &Choice { steps: Some(1..=1), ..any() }, &["no step 1", "--from"]);
    assert_refused_with(three_steps(), &Choice { steps: Some(5..=7), ..any() }, &["no step 7", "--step", "4 to 6"]);
    let window = |from, to| Choice { from: Some(micros(from)), to: Some(micros(to)), ..any() };
    assert_refused_with(three_steps(), &window(9, 2), &["is not before --to"]);
    for empty in [window(110, 160), window(400, 500)] {
        assert_refused_with(three_steps(), &empty, &["in the chosen window", "from 20 us to 290 us"]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), ..ProptestConfig::default() })]

    #[test]
    fn busy_times_are_the_microseconds_that_work_covers(
        work in prop::collection::vec((0..60u64, 0..15u64, any::<bool>()), 1..12),
        (from, length) in (0..40u64, 1..80u64),
    ) {
        let events = work.iter().map(|&(start, length, is_kernel)| match [start, start + length] {
            time if is_kernel => kernel(0, time, 0),
            time => copy("Memcpy HtoD", time, 100),
        });
        let text = trace(&events.chain([call("cudaMalloc", 1, [0, 80], 0)]).collect::<Vec<_>>());
        let covered = |only_kernels: bool| {
            let work = work.iter().filter(|&&(_, _, is_kernel)| is_kernel || !only_kernels);
            let is_covered = |tick: &u64| work.clone().any(|&(at, length, _)| (at..at + length).contains(tick));
            micros((from..from + length).filter(is_covered).count() as u64)
        };
        let choice = Choice { from: Some(micros(from)), to: Some(micros(from + length)), ..Choice::default() };
        match read_with(text, &choice) {
            Ok(Timeline { recording, census }) => {
                let times = [census.sums.kernels.total(), census.sums.busy.total()];
                prop_assert_eq!(times, [covered(true), covered(false)]);
                prop_assert_eq!(census.span, micros(length.min(80 - from)));
                prop_assert!(recording.work.to_vec().iter().all(|work| work.start <= work.end && work.end <= recording.span));
            }
            Err(_) => prop_assert_eq!(covered(false), Time::ZERO),
        }
    }
}

#[test]
fn steps_whose_work_runs_after_them_get_a_warning_or_are_refused() {
    // Each step takes 100 us and launches one kernel, so longer kernels fall behind.
    let steps = |kernel_time: u64| {
        let step = |at: u64| {
            let (name, id) = (format!("ProfilerStep#{at}"), at as u32 + 1);
            [
                event("user_annotation", &name, 1, [100 * at, 100 * at + 100], ""),
                call("cudaLaunchKernel", 1, [100 * at; 2], id),
                kernel(0, [kernel_time * at, kernel_time * (at + 1)], id),
            ]
        };
        trace(&(0..4).flat_map(step).collect::<Vec<_>>())
    };
    let choice = Choice { steps: Some(1..=2), ..Choice::default() };
    assert!(!warns(&read_with(steps(100), &choice).unwrap().census, "runs ahead"));
    assert!(warns(&read_with(steps(150), &choice).unwrap().census, "issue 300 us of work, and 200 us runs"));
    assert_refused_with(steps(500), &choice, &["issue 1 ms of work, and 200 us runs", "leave out --step"]);
}
