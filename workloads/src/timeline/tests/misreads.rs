//! What profilers really write, where taking it at its word gives a wrong app.

use rgpusim_sim::CallKind;

use super::*;
use crate::Treatment;
use crate::timeline::collective::kernel_kind;
use crate::timeline::recording::WorkKind;

fn program(events: &[String]) -> rgpusim_sim::Program {
    read(trace(events)).into_app(Treatment::default()).unwrap().sequence.program().unwrap()
}

#[test]
fn the_kernels_of_any_library_that_communicate_are_collectives() {
    let collectives = [
        "ncclDevKernel_Generic(ncclDevComm*)",
        "void vllm::cross_device_reduce_2stage<half, 4>()",
        "void deep_ep::internode::combine<8>()",
        "void (anonymous namespace)::one_shot_all_reduce_kernel<float>()",
        "void tensorrt_llm::kernels::oneShotAllReduceKernel<half>()",
        "nvshmemi_proxy_rma_entrypoint",
    ];
    let others = [
        "void at::native::reduce_kernel<512, 1>()",
        "void deep_ep::layout::get_dispatch_layout<256>()",
        "triton_poi_fused_all_reduce_3",
        "void scale<float>(ncclDevComm*)",
    ];
    assert_eq!(collectives.map(kernel_kind), [WorkKind::Collective; 6]);
    assert_eq!(others.map(kernel_kind), [WorkKind::Kernel; 4]);
}

#[test]
fn a_copy_of_hips_goes_the_way_that_its_call_says() {
    let copy = |id: u64, name, kind: &str, category| {
        let asked = format!(r#""correlation": {id}, "size": "{id}000" {kind}"#);
        let done = format!(r#""device": 0, "stream": 7, "correlation": {id}"#);
        [
            event("cuda_runtime", name, 1, [10 * id, 10 * id + 9], &asked),
            event(category, "Memcpy DtoD (Device -> Device)", 7, [10 * id + 1, 10 * id + 8], &done),
        ]
    };
    let mut events = [
        copy(1, "hipMemcpyAsync", r#", "kind": "1""#, "gpu_memcpy"),
        copy(2, "hipMemcpyDtoH", "", "gpu_memcpy"),
        copy(4, "hipMemcpy", r#", "kind": 3"#, "gpu_memcpy"),
        copy(8, "hipMemcpyWithStream", r#", "kind": 1"#, "kernel"),
    ]
    .concat();
    let census = read(trace(&events)).census;
    assert_eq!([Upload, Download, DeviceCopy].map(|kind| census.sums.bytes(kind)), [9000, 2000, 4000]);
    assert!(!warns(&census, "unknown direction"));
    // `hipMemcpyDefault` leaves it open.
    events.extend(copy(9, "hipMemcpy", r#", "kind": 4"#, "gpu_memcpy"));
    assert!(warns(&read(trace(&events)).census, "unknown direction"));
}

#[test]
fn ranks_that_are_merged_in_step_are_refused() {
    let rank = [call("cudaLaunchKernel", 1, [10, 12], 1), kernel(0, [20, 30], 1)];
    let other = rank.clone().map(|event| event.replace(r#""pid": 9"#, r#""pid": "[rank 1] 9""#));
    assert_refused(trace(&[rank, other].concat()), &["several ranks", "one rank"]);
}

#[test]
fn an_event_without_a_time_stamp_does_not_stretch_the_span() {
    const BOOT: u64 = 3_600_000_000;
    let timed = [call("cudaLaunchKernel", 1, [BOOT, BOOT + 2], 1), kernel(0, [BOOT + 10, BOOT + 50], 1)];
    for untimed in [kernel(0, [0, 0], 2), kernel(0, [0, BOOT + 20], 2), call("cudaMalloc", 1, [0, 0], 2)] {
        let census = read(trace(&[&timed[..], &[untimed]].concat())).census;
        assert_eq!((census.span, census.sums.kernels.total()), (micros(50), micros(40)));
        assert!(warns(&census, "time stamp of zero"));
    }
    assert_refused(trace(&[timed[0].clone(), kernel(0, [0, 0], 1)]), &["time stamp of zero"]);
}

#[test]
fn kernels_that_overlap_in_a_stream_take_the_time_that_they_cover() {
    let launches = (1..=3).map(|id| call("cudaLaunchKernel", 1, [id.into(), 10], id));
    let kernels = [kernel(0, [10, 110], 1), kernel(0, [60, 210], 2), kernel(0, [70, 90], 3)];
    let times: Vec<_> =
        program(&launches.chain(kernels).collect::<Vec<_>>()).work().iter().map(|work| work.time).collect();
    assert_eq!(times, [100, 100, 0].map(micros));
}

#[test]
fn a_call_that_returns_as_the_gpu_runs_dry_has_waited_for_it() {
    let around =
        |name, end| [call("cudaLaunchKernel", 1, [0, 10], 1), kernel(0, [10, 5000], 1), call(name, 1, [20, end], 2)];
    for name in ["cudaFreeHost", "cudaHostUnregister", "hipHostFree", "cudaHostAlloc", "cudaMalloc"] {
        let program = program(&around(name, 5010));
        assert_eq!((program.calls()[1].kind, program.awaited_by(1)), (CallKind::Blocking, &[0][..]), "{name}");
    }
    // Pinning memory may just be slow.
    for end in [3000, 9000] {
        let program = program(&around("cudaHostAlloc", end));
        assert_eq!((program.calls()[1].kind, program.awaited_by(1).len()), (CallKind::Local, 0));
    }
}

#[test]
fn a_frames_name_may_hold_any_byte() {
    let events =
        [event("python_function", "NAME", 1, [0, 9], ""), copy(r"Memcpy HtoD (Pinned -\u003e Device)", [1, 3], 500)];
    let whole = trace(&events);
    let (before, after) = whole.split_once("NAME").unwrap();
    for name in [&br"C:\users\me\lib\x.py"[..], br"\u12\ud800", b"\x01\x1b\t\n", b"caf\xe9", br#"a \"b\" \\"#] {
        let timeline = read([before.as_bytes(), name, after.as_bytes()].concat());
        assert_eq!(timeline.census.sums.bytes(Upload), 500);
        assert_eq!(timeline.recording.work.to_vec()[0].memory, crate::timeline::recording::HostMemory::Pinned);
    }
}
