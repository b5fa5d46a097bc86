use super::*;
use crate::timeline::api::{Role, role};
use crate::timeline::recording::{Call, HostMemory, Work, WorkKind};

fn a_little_of_everything() -> Vec<String> {
    vec![
        call("cudaLaunchKernel", 1, [100, 102], 1),
        event("cuda_driver", "cuLaunchKernel", 1, [103, 104], r#""correlation": 2"#),
        call("cudaEventQuery", 1, [105, 106], 3),
        call("cudaGetDevice", 1, [106, 107], 4),
        call("INVALID", 1, [107, 108], 5),
        call("cudaStreamSynchronize", 1, [108, 200], 6),
        kernel(0, [110, 140], 1),
        kernel(0, [130, 150], 2),
        copy("Memcpy HtoD (Pinned -> Device)", [145, 160], 3000),
        copy("Memcpy DtoH (Device -> Pageable)", [170, 180], 20),
        copy("Memcpy DtoD (Device -> Device)", [180, 185], 500),
        event("gpu_memset", "Memset (Device)", 7, [185, 190], r#""device": 0, "bytes": 64"#),
        event("cpu_op", "aten::mm", 1, [0, 900], r#""device": "cuda:0", "bytes": [1]"#),
        r#"{"ph": "M", "name": "process_name", "pid": "Spans"}"#.into(),
    ]
}

#[test]
fn the_census_counts_overlapping_work_once() {
    // Kernels cover 110 to 150. All work covers 110 to 160 and 170 to 190. Operators do not lengthen the span.
    let expected = "\
format         Kineto JSON
device         0
process        9
span           100 us
GPU busy       70 us, 70.0 % of the span
calls          6: 1 blocking, 2 asynchronous, 1 queries, 1 answered by the client
unknown calls  1 INVALID
kernels        2, running for 40 us
collectives    0, 0 % of the time in kernels
memsets        1
uploads        1, moving 3 kB (3000 B)
downloads      1, moving 20 B
device copies  1, moving 500 B
";
    let Timeline { recording, census } = read(trace(&a_little_of_everything()));
    assert_eq!(census.to_string(), expected);
    assert!(warns(&census, "lacks the call of 4 of its 6"));
    assert!(warns(&census, "calls CUDA's driver"));
    assert_eq!(census.cautions.len(), 2);
    let memory = |kind| recording.work.to_vec().iter().find(|work| work.kind == kind).unwrap().memory;
    assert_eq!([WorkKind::Upload, WorkKind::Download].map(memory), [HostMemory::Pinned, HostMemory::Pageable]);
}

#[test]
fn old_categories_a_bare_array_and_gzip_change_nothing() {
    let events = a_little_of_everything();
    let new = trace(&events);
    let old =
        [("cuda_runtime", "Runtime"), ("\"kernel", "\"Kernel"), ("gpu_mem", "Mem"), ("\"pid\": 9", "\"pid\": \"9\"")]
            .iter()
            .fold(new.replace("\"tid\": 7", "\"tid\": \"stream 7\""), |text, (from, to)| text.replace(from, to));
    let rewritten = new.replace("\"device\": 0", "\"device\": 0.0").replace("3000", "3000.0");
    for content in
        [old.into_bytes(), rewritten.into_bytes(), format!("\u{feff}[{}]", events.join(",")).into_bytes(), gzip(&new)]
    {
        assert_eq!(read(content).census, read(&new).census);
    }
}

#[test]
fn a_unix_time_stamp_keeps_its_nanoseconds() {
    let text = trace(&[call("cudaLaunchKernel_ptsz", 1, [11, 12], 5), kernel(0, [22, 24], 5)])
        .replace("\"ts\": 11", "\"ts\": 1700000000000000.001")
        .replace("\"ts\": 22, \"dur\": 2", "\"ts\": 1700000000000002.0035, \"dur\": 1.5e-2");
    let recording = read(text).recording;
    assert_eq!(recording.names, ["cudaLaunchKernel"]);
    assert_eq!(recording.calls.to_vec(), [Call { start: 0, end: 1000, correlation: 5, name: 0, thread: 0 }]);
    let (kind, memory) = (WorkKind::Kernel, HostMemory::Unknown);
    assert_eq!(
        recording.work.to_vec(),
        [Work { start: 2003, end: 2018, bytes: 0, correlation: 5, stream: 0, kind, memory }]
    );
}

#[test]
fn hip_gives_the_size_of_a_copy_on_its_call() {
    let upload = |id: u32| {
        event("gpu_memcpy", "Memcpy HtoD (Host -> Device)", 0, [5, 6], &format!(r#""device": 2, "correlation": {id}"#))
    };
    let call = event("cuda_runtime", "hipMemcpyWithStream", 1, [0, 9], r#""correlation": 3, "size": "4096""#);
    let census = read(trace(&[upload(3), upload(4), call])).census;
    assert_eq!((census.device, census.sums.count(&[Upload]), census.sums.bytes(Upload)), (2, 2, 4096));
    assert!(warns(&census, "no size for 1 of 2 copies") && warns(&census, "only launches"));
}

#[test]
fn a_collective_sends_its_share_of_a_ring() {
    // 100 floats are 400 B, and there are 4 ranks. An all-gather's whole buffer is 1600 B.
    let sent = [
        ("allreduce", 600),
        ("_allgather_base", 1200),
        ("_reduce_scatter_base", 300),
        ("all_to_allv", 300),
        ("broadcast", 400),
        ("reduce", 400),
        ("send", 400),
    ];
    for (name, bytes) in sent {
        let args = format!(r#""Collective name": "{name}", "In msg nelems": 100, "dtype": "Float", "Group size": 4"#);
        let collective = event("kernel", "ncclDevKernel_Generic", 7, [0, 10], &format!(r#""device": 0, {args}"#));
        let census = read(trace(&[collective, kernel(0, [5, 40], 0)])).census;
        assert_eq!(
            (census.sums.count(KERNELS), census.sums.count(&[Exchange]), census.sums.bytes(Exchange)),
            (2, 1, bytes),
            "{name}"
        );
        assert_eq!(share(census.sums.collectives.total(), census.sums.kernels.total()), 0.25);
    }
}

#[test]
fn an_annotation_sizes_the_collectives_launched_within_it() {
    let nccl = |id| kernel(0, [50, 60], id).replace("gemm", "ncclKernel_SendRecv");
    let events = [
        event("user_annotation", "nccl:all_reduce", 1, [10, 20], r#""Input Dims": [[5, 10]], "Input type": ["long"]"#),
        call("cudaLaunchKernel", 1, [11, 12], 1),
        call("cudaLaunchKernel", 1, [13, 14], 2),
        // On another thread, and after the annotation.
        call("cudaLaunchKernel", 2, [11, 12], 3),
        call("cudaLaunchKernel", 1, [21, 22], 4),
    ];
    let text = trace(&[&events[..], &[1, 2, 3, 4].map(nccl)].concat());
    assert_eq!(read(&text).census.sums.count(&[Exchange]), 0);
    // 2 × 7/8 of 400 B, shared by two kernels.
    let census = read(text.replace("\n]}", r#"], "distributedInfo": {"world_size": 8}}"#)).census;
    assert_eq!(
        (census.sums.count(COLLECTIVES), census.sums.count(&[Exchange]), census.sums.bytes(Exchange)),
        (4, 2, 700)
    );
    assert!(warns(&census, "all 8 ranks") && warns(&census, "no size for 2 of 4 collectives"));
}

#[test]
fn odd_copies_and_an_idle_gpu_get_cautions() {
    // 2 MB in 4 ms.
    let slow = copy("Memcpy HtoD", [0, 4000], 2_000_000);
    let census = read(trace(&[slow, copy("Memcpy PtoP", [99_999, 100_000], 7), copy("Memcpy HtoH", [0, 1], 9)])).census;
    assert_eq!(census.sums.bytes(DeviceCopy), 7);
    for words in ["only 500 MB/s", "only 4.0 % of the span", "between GPUs", "host to host", "no API calls"] {
        assert!(warns(&census, words), "{words}");
    }
}

#[test]
fn names_from_the_trace_cannot_steer_the_terminal() {
    let text = trace(&[call(r"a\u001b[2J", 1, [0, 1], 0), kernel(0, [0, 1], 0)]).replacen(
        '{',
        r#"{"deviceProperties": [{"id": 0, "name": "A100\n\u0007"}],"#,
        1,
    );
    let shown = read(text).census.to_string();
    assert!(shown.contains("(A100 \u{fffd})") && shown.contains("1 a\u{fffd}[2J"), "{shown}");
}

#[test]
fn one_table_serves_the_runtime_the_driver_and_hip() {
    let roles = [
        (Some(Role::Local), "cudaGetDevice cuCtxGetCurrent hipGetDevicePropertiesR0600 __hipPushCallConfiguration"),
        (Some(Role::Query), "cudaEventQuery cuStreamQuery"),
        (
            Some(Role::Async),
            "cudaMemcpyAsync cuMemcpyHtoDAsync_v2_ptsz cudaMemset cudaFreeAsync hipExtModuleLaunchKernel",
        ),
        (Some(Role::Fence), "cudaStreamWaitEvent_ptsz_v7000 hipStreamWaitEvent"),
        (Some(Role::Reply), "cudaMalloc cuMemAlloc_v2 cudaEventElapsedTime cudaGetSymbolAddress"),
        (Some(Role::Copy), "cudaMemcpy cudaMemcpy2D_ptds cuMemcpyDtoH_v2 hipMemcpyWithStream"),
        (Some(Role::Release), "cudaFree cuMemFree_v2"),
        (Some(Role::Wait), "cudaStreamSynchronize hipEventSynchronize"),
        (Some(Role::WaitAll), "cudaDeviceSynchronize cuCtxSynchronize"),
        (None, "INVALID cublasSgemm Malloc cuda"),
    ];
    for (expected, names) in roles {
        for name in names.split(' ') {
            assert_eq!(role(name), expected, "{name}");
        }
    }
}
