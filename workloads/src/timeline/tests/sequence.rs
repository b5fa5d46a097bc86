//! A sequence must keep what waited for what, so these change the kernels' times and see what follows.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rgpusim_sim::{CallKind, Program, WorkKind};

use super::{call, event, micros, read, trace};
use crate::timeline::sequence::Sequence;
use crate::{Stalls, Treatment, read_sequence};

fn kernel(stream: u32, time: [u64; 2], correlation: u32) -> String {
    let args = format!(r#""device": 0, "stream": {stream}, "correlation": {correlation}"#);
    event("kernel", "gemm", stream, time, &args)
}

fn copy(name: &str, stream: u32, time: [u64; 2], correlation: u32) -> String {
    let args = format!(r#""device": 0, "stream": {stream}, "correlation": {correlation}, "bytes": 1000000"#);
    event("gpu_memcpy", name, stream, time, &args)
}

fn launch(time: [u64; 2], correlation: u32) -> String {
    call("cudaLaunchKernel", 1, time, correlation)
}

fn sequence(events: &[String]) -> Sequence {
    read(trace(events)).into_app(Treatment::default()).unwrap().sequence
}

fn program_of(events: &[String]) -> Program {
    sequence(events).program().unwrap()
}

/// The microseconds of a program in which `time` gives each piece of work's, from its number and its own.
fn span_with(program: &Program, time: impl Fn(usize, u64) -> u64) -> u64 {
    let mut changed = Program::default();
    changed.set_dispatch(program.dispatch());
    for (index, call) in program.calls().iter().enumerate() {
        changed.call(call.host, call.kind);
        for number in program.issued_by(index) {
            let work = program.work()[number];
            let time = micros(time(number, work.time.nanos() / 1000));
            changed.issue(work.kind, work.stream, time, work.bytes, program.dependencies_of(number));
        }
        program.awaited_by(index).iter().for_each(|&work| changed.wait(work));
    }
    changed.span().nanos() / 1000
}

fn kinds(program: &Program) -> Vec<CallKind> {
    program.calls().iter().map(|call| call.kind).collect()
}

#[test]
fn a_wait_is_no_host_time() {
    // 10 us to launch, a kernel of 1,000, 5 to wake, 100 on the host and 10 for a last call.
    let waits = [call("cudaStreamSynchronize", 1, [20, 1015], 2), call("cudaMalloc", 1, [1115, 1125], 3)];
    let program = program_of(&[&[launch([0, 10], 1), kernel(7, [10, 1010], 1)], &waits[..]].concat());
    assert_eq!([1000, 100, 3000].map(|time| span_with(&program, |_, _| time)), [1125, 225, 3125]);
}

#[test]
fn a_wait_for_one_stream_leaves_another_running() {
    let program = program_of(&[
        launch([0, 10], 1),
        kernel(7, [10, 5010], 1),
        launch([10, 20], 2),
        kernel(8, [20, 120], 2),
        call("cudaStreamSynchronize", 1, [20, 120], 3),
        call("cudaMalloc", 1, [1110, 1120], 4),
    ]);
    // The host's 1,000 us follow the short kernel, and hide behind the long one.
    assert_eq!(span_with(&program, |number, time| if number == 0 { 2 * time } else { time }), 10_010);
    assert_eq!(span_with(&program, |number, time| if number == 1 { 9000 } else { time }), 10_020);
}

#[test]
fn a_stream_that_started_late_waited_for_the_other() {
    let events = [launch([0, 10], 1), kernel(7, [10, 1010], 1), launch([10, 20], 2), kernel(8, [1010, 1110], 2)];
    assert_eq!(span_with(&program_of(&events), |_, time| 2 * time), 2210);
}

#[test]
fn work_follows_a_copy_that_was_long_done_after_a_fence_or_if_it_is_an_upload_and_no_waits_are_recorded() {
    let span = |direction: &str, between: &str| {
        let first = copy(&format!("Memcpy {direction} (Pinned -> Pinned)"), 8, [10, 110], 1);
        let issued = [call("cudaMemcpyAsync", 1, [0, 10], 1), first, call(between, 1, [490, 500], 2)];
        let program = program_of(&[&issued[..], &[launch([500, 510], 3), kernel(7, [510, 610], 3)]].concat());
        span_with(&program, |number, time| if number == 0 { 2000 } else { time })
    };
    assert_eq!(span("HtoD", "cudaGetDevice"), 2110);
    assert_eq!(span("DtoH", "cudaGetDevice"), 2010);
    assert_eq!(span("DtoH", "cudaStreamWaitEvent"), 2110);
}

#[test]
fn a_prefetched_batch_holds_up_the_next_step_and_not_its_own() {
    // Each step fences the last upload, starts the next, and runs two kernels of 500 us.
    let step = |at: u64, id: u32| {
        [
            call("cudaStreamWaitEvent", 1, [at, at], id),
            call("cudaMemcpyAsync", 1, [at, at], id + 1),
            copy("Memcpy HtoD (Pinned -> Device)", 8, [at, at + 100], id + 1),
            launch([at, at], id + 2),
            kernel(7, [at, at + 500], id + 2),
            launch([at, at], id + 3),
            kernel(7, [at + 500, at + 1000], id + 3),
        ]
    };
    let program = program_of(&[step(0, 1), step(1000, 5)].concat());
    let with_first_upload = |upload| span_with(&program, |number, time| if number == 0 { upload } else { time });
    assert_eq!([900, 1700].map(with_first_upload), [2000, 2700]);
}

#[test]
fn a_wait_that_ends_with_one_stream_is_not_for_another() {
    let program = program_of(&[
        call("cudaMemcpyAsync", 1, [0, 0], 1),
        copy("Memcpy DtoH (Device -> Pinned)", 8, [0, 100], 1),
        launch([0, 0], 2),
        kernel(7, [0, 1000], 2),
        call("cudaStreamSynchronize", 1, [0, 1000], 3),
        call("cudaMalloc", 1, [3000, 3000], 4),
    ]);
    assert_eq!(span_with(&program, |number, time| if number == 0 { 2500 } else { time }), 3000);
}

#[test]
fn a_wait_after_a_fence_is_also_for_the_other_stream() {
    let program = program_of(&[
        call("cudaMemcpyAsync", 1, [0, 0], 1),
        copy("Memcpy DtoH (Device -> Pinned)", 8, [0, 100], 1),
        launch([0, 0], 2),
        kernel(7, [0, 1000], 2),
        call("cudaStreamWaitEvent", 1, [0, 0], 3),
        call("cudaStreamSynchronize", 1, [0, 1000], 4),
        call("cudaMalloc", 1, [3000, 3000], 5),
    ]);
    assert_eq!(span_with(&program, |number, time| if number == 0 { 2500 } else { time }), 4500);
}

#[test]
fn a_copy_blocks_though_another_thread_calls_during_it() {
    let program = program_of(&[
        call("cudaLaunchKernel", 2, [0, 0], 1),
        kernel(8, [0, 10], 1),
        call("cudaMemcpy", 1, [100, 1100], 2),
        copy("Memcpy DtoH (Device -> Pageable)", 7, [100, 1100], 2),
        call("cudaGetDevice", 2, [200, 200], 3),
        call("cudaMalloc", 1, [3000, 3000], 4),
    ]);
    assert_eq!(
        [500, 5000].map(|copy| span_with(&program, |number, time| if number == 1 { copy } else { time })),
        [2500, 7000]
    );
}

#[test]
fn a_loader_holds_up_only_its_next_copy() {
    // In each step of 1,000 us a second thread copies for 200 us, while the first goes on launching.
    let step = |at: u64| {
        let id = at as u32 + 1;
        let launches = (0..10).flat_map(move |k| {
            let (at, id) = (at + 100 * k, id + 1 + k as u32);
            [launch([at, at], id), kernel(7, [at, at + 100], id)]
        });
        let time = [at + 150, at + 350];
        launches.chain([call("cudaMemcpy", 2, time, id), copy("Memcpy HtoD (Pinned -> Device)", 8, time, id)])
    };
    let end = call("cudaDeviceSynchronize", 1, [2000, 2000], 9999);
    let program = program_of(&step(0).chain(step(1000)).chain([end]).collect::<Vec<_>>());
    let first = program.work().iter().position(|work| work.kind == WorkKind::Upload).unwrap();
    let span = |copy| span_with(&program, |number, time| if number == first { copy } else { time });
    // The second copy's call returns at 1,350, and the rest follows 650 us later.
    assert_eq!(span(1000), 2000);
    assert!(span(5000).abs_diff(5150 + 650) <= 100, "{}", span(5000));
}

#[test]
fn a_loop_of_queries_that_ends_with_the_work_is_one_wait() {
    // The event is after a kernel of 1,000 us, which another follows. 2,000 us on the host follow the loop.
    let polled = |queries: u64| {
        let work = [launch([0, 0], 1), kernel(7, [0, 1000], 1), call("cudaEventRecord", 1, [0, 0], 2)];
        let more = [launch([0, 0], 3), kernel(7, [1000, 1100], 3), call("cudaMalloc", 1, [3000, 3000], 4)];
        let asks = (0..queries).flat_map(|at| ["cudaEventQuery", "cudaGetDevice"].map(|name| (name, 100 * at)));
        let asks: Vec<_> = asks.zip(5..).map(|((name, at), id)| call(name, 1, [at, at], id)).collect();
        let program = program_of(&[&work[..], &more, &asks].concat());
        let first_taking = |first| span_with(&program, |number, time| if number == 0 { first } else { time });
        (program.totals().queries, [500, 1000, 1500].map(first_taking))
    };
    assert_eq!(polled(11), (1, [2500, 3000, 3500]));
    // This loop gives up before the kernel ends.
    assert_eq!(polled(7), (7, [3000; 3]));
}

#[test]
fn threads_that_work_side_by_side_get_a_warning_and_those_in_turns_none() {
    let warns = |thread: fn(u64) -> u64| {
        let events = (0..40).flat_map(|at| {
            let id = at as u32 + 1;
            [call("cudaLaunchKernel", thread(at) as u32, [100 * at; 2], id), kernel(7, [100 * at, 100 * at + 50], id)]
        });
        let app = read(trace(&events.collect::<Vec<_>>())).into_app(Treatment::default()).unwrap();
        app.cautions().any(|caution| caution.contains("side by side"))
    };
    assert!(warns(|at| at % 2) && !warns(|at| at / 20));
}

#[test]
fn a_copy_blocks_by_its_call_or_its_memory() {
    let kind = |function: &str, name: &str, end: u64| {
        program_of(&[call(function, 1, [0, end], 1), copy(name, 7, [5, 105], 1)]).calls()[0].kind
    };
    assert_eq!(kind("cudaMemcpy", "Memcpy HtoD (Pinned -> Device)", 110), CallKind::Blocking);
    assert_eq!(kind("cudaMemcpy", "Memcpy DtoD (Device -> Device)", 10), CallKind::Async);
    assert_eq!(kind("cudaMemcpyAsync", "Memcpy HtoD (Pinned -> Device)", 10), CallKind::Async);
    assert_eq!(kind("cudaMemcpyAsync", "Memcpy HtoD (Pageable -> Device)", 100), CallKind::Blocking);
    assert_eq!(kind("cudaMemcpyAsync", "Memcpy DtoH (Device -> Pageable)", 110), CallKind::Blocking);
}

#[test]
fn a_launch_that_waits_for_room_in_the_queue_is_no_host_time() {
    // 200 kernels of 1 ms are queued at once, and each further launch returns as one ends.
    let launched = |number: u64| if number < 200 { number + 1 } else { 1 + 1000 * (number - 199) };
    let events = (0..400).flat_map(|number| {
        let (from, id) = (if number == 0 { 0 } else { launched(number - 1) }, number as u32 + 1);
        [launch([from, launched(number)], id), kernel(7, [1 + 1000 * number, 1001 + 1000 * number], id)]
    });
    let program = program_of(&events.collect::<Vec<_>>());
    assert_eq!([1000, 10].map(|time| span_with(&program, |_, _| time)), [400_001, 4001]);
}

#[test]
fn a_thread_that_only_polls_is_left_out_and_an_unknown_call_blocks() {
    let work = [launch([0, 10], 1), kernel(7, [10, 110], 1)];
    let calls = [call("cudaEventQuery", 2, [20, 21], 2), call("cudaEventQuery", 1, [30, 31], 3)];
    let sequence = sequence(&[&work[..], &calls, &[call("cudaNovelty", 1, [40, 41], 4)]].concat());
    assert_eq!(kinds(&sequence.program().unwrap()), [CallKind::Async, CallKind::Query, CallKind::Blocking]);
    let mut file = Vec::new();
    sequence.write(&mut file).unwrap();
    assert!(sequence.merged.background_calls == 1 && String::from_utf8(file).unwrap().contains(",cudaNovelty\n"));
}

#[test]
fn what_no_work_explains_is_a_stall_and_is_reported() {
    let events = [launch([0, 10], 1), kernel(7, [10, 110], 1), launch([10, 20], 2), kernel(7, [910, 1010], 2)];
    let app = |stalls| read(trace(&events)).into_app(Treatment { stalls, ..Treatment::default() }).unwrap();
    let [(span, totals), (explained, _)] =
        [true, false].map(|stalls| app(Stalls::Delays).sequence.time(stalls).unwrap());
    assert_eq!([span, explained, totals.kernel], [1010, 210, 200].map(micros));
    assert!(app(Stalls::Delays).cautions().any(|caution| caution.contains("79.2 % of its time a stream stalls")));
    assert_eq!(app(Stalls::Kernels).sequence.time(true).unwrap().1.kernel, micros(1000));
}

#[test]
fn work_from_before_the_trace_is_a_backlog() {
    let events = [kernel(7, [0, 500], 1), kernel(7, [500, 1000], 2), launch([90, 100], 9), kernel(7, [1000, 1100], 9)];
    assert_eq!(span_with(&program_of(&events), |_, time| time / 2), 550);
}

#[test]
fn without_calls_copies_block_and_the_host_has_the_idle_time() {
    let events = [
        copy("Memcpy HtoD (Pageable -> Device)", 7, [0, 100], 1),
        kernel(7, [150, 350], 2),
        kernel(7, [350, 550], 3),
        copy("Memcpy DtoH (Device -> Pageable)", 7, [580, 680], 4),
    ];
    let program = program_of(&events);
    let totals = program.totals();
    assert_eq!((totals.sync_calls, totals.async_calls, totals.host), (2, 2, micros(80)));
    assert_eq!(span_with(&program, |_, time| time / 2), 380);
}

/// Host time, then a launch of so long on a stream, a wait for that stream, or a wait for all.
type Action = (u64, u8, usize, u64);

/// Plays actions by CUDA's rules, with kernels `scale` times as long. Returns the trace and its span.
fn record(actions: &[Action], scale: u64) -> (Vec<String>, u64) {
    let (mut events, mut now, mut free) = (vec![launch([0, 1], 1), kernel(0, [1, 1 + scale], 1)], 1, [1 + scale, 0, 0]);
    for (&(host, action, stream, time), id) in actions.iter().zip(2..) {
        let start = now + host;
        now = match action {
            0 => start.max(free[stream]),
            1 => free.into_iter().fold(start, u64::max),
            _ => start + 1,
        };
        let name = ["cudaStreamSynchronize", "cudaDeviceSynchronize", "cudaLaunchKernel"][usize::from(action.min(2))];
        events.push(call(name, 1, [start, now], id));
        if action > 1 {
            let from = now.max(free[stream]);
            free[stream] = from + scale * time;
            events.push(kernel(stream as u32, [from, free[stream]], id));
        }
    }
    (events, free.into_iter().fold(now, u64::max))
}

fn actions(streams: usize) -> impl Strategy<Value = Vec<Action>> {
    prop::collection::vec((1..300u64, 0..8u8, 0..streams, 10..500u64), 1..40)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn one_stream_on_a_slower_gpu_is_predicted_exactly(actions in actions(1)) {
        let program = program_of(&record(&actions, 1).0);
        prop_assert_eq!(span_with(&program, |_, time| 3 * time), record(&actions, 3).1);
    }

    #[test]
    fn several_streams_keep_their_span_and_lose_no_wait(actions in actions(3)) {
        let (events, span) = record(&actions, 1);
        let program = program_of(&events);
        prop_assert!(program.work().iter().all(|work| work.kind == WorkKind::Kernel));
        // Each wait may take in work that ends within the 5 us allowed for the clocks.
        prop_assert!(span_with(&program, |_, time| time).abs_diff(span) <= 5 * actions.len() as u64);
        prop_assert!(span_with(&program, |_, time| 3 * time) >= record(&actions, 3).1);
    }

    #[test]
    fn a_sequence_is_read_as_it_was_written(actions in actions(3)) {
        let events = [record(&actions, 1).0, vec![call(r#"=a,\"b"#, 1, [0, 0], 0)]].concat();
        let (sequence, mut file) = (sequence(&events), tempfile::NamedTempFile::new().unwrap());
        sequence.write(&mut file).unwrap();
        let read = read_sequence(file.path()).unwrap();
        prop_assert_eq!(&read, &sequence.program().unwrap());
        prop_assert_eq!((read.span(), read.totals()), sequence.time(true).unwrap());
    }
}
