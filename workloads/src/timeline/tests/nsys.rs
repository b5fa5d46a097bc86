use super::*;
use crate::timeline::recording::HostMemory;

/// Processes 5 and 6 share device 0 and their correlation ids. There is no table of memsets.
const EXPORT: &str = "
    CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value);
    INSERT INTO StringIds VALUES (1, 'cudaLaunchKernel_v7000'), (2, 'gemm'), (3, 'ncclDevKernel_AllReduce'),
        (4, 'ProfilerStep#2');
    CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId);
    INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (0, 10, (5 << 24) + 1, 1, 1), (100, 110, (6 << 24) + 1, 1, 1);
    CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, globalPid, correlationId, deviceId, streamId, shortName);
    INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (20, 30, 5 << 24, 1, 0, 7, 2), (120, 200, 6 << 24, 1, 0, 7, 3);
    CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (start, end, globalPid, correlationId, deviceId, streamId);
    INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE VALUES (200, 220, 6 << 24, 2, 0, 7);
    CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY
        (start, end, globalPid, correlationId, deviceId, streamId, copyKind, bytes, srcKind, dstKind);
    INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (300, 310, 6 << 24, 3, 0, 7, 1, 64, 1, 2),
        (310, 320, 6 << 24, NULL, 0, 7, 12, 4096, NULL, NULL), (390, 400, 6 << 24, 4, 0, 7, 10, 8, 2, 2);
    CREATE TABLE NVTX_EVENTS (start, end, globalTid, text, textId);
    INSERT INTO NVTX_EVENTS VALUES (-5, 250, 6 << 24, 'ProfilerStep#1, seq = 0', NULL), (250, 400, 6 << 24, NULL, 4),
        (400, NULL, 6 << 24, 'ProfilerStep#3', NULL), (0, 9, 5 << 24, NULL, NULL);
    CREATE TABLE TARGET_INFO_GPU (id, name);
    INSERT INTO TARGET_INFO_GPU VALUES (0, 'hidden'), (1, 'NVIDIA H100');
    CREATE TABLE TARGET_INFO_CUDA_DEVICE (gpuId, cudaId);
    INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (1, 0);";

fn database(sql: &str) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let sql = format!("PRAGMA synchronous = OFF; {sql}");
    rusqlite::Connection::open(file.path()).unwrap().execute_batch(&sql).unwrap();
    std::fs::read(file.path()).unwrap()
}

#[test]
fn the_busiest_process_of_an_export_is_read() {
    let Timeline { recording, census } = read(database(EXPORT));
    assert_eq!(read(gzip(database(EXPORT))).census, census);
    assert_eq!((census.process, &census.other_processes, &census.steps), (Some(6), &vec![5], &vec![1, 2]));
    assert_eq!(census.device_name.as_deref(), Some("NVIDIA H100"));
    assert_eq!(
        (
            census.asynchronous_calls,
            census.sums.count(KERNELS),
            census.sums.count(COLLECTIVES),
            census.sums.count(&[Memset])
        ),
        (1, 2, 1, 0)
    );
    assert_eq!([Upload, Download, DeviceCopy].map(|kind| census.sums.bytes(kind)), [64, 4096, 8]);
    // 80 ns of NCCL, 20 of a graph, and three copies of 10.
    assert_eq!([census.sums.kernels.total(), census.sums.busy.total(), census.span].map(Time::nanos), [100, 130, 300]);
    assert!(["CUDA graph", "managed memory", "between GPUs"].iter().all(|words| warns(&census, words)));
    assert!(recording.work.to_vec().iter().any(|work| work.memory == HostMemory::Pinned));
}

#[test]
fn another_process_or_an_nvtx_step_can_be_chosen() {
    let census = |choice| read_with(database(EXPORT), &choice).unwrap().census;
    let other = census(Choice { process: Some(5), ..Choice::default() });
    assert_eq!((other.calls, other.sums.count(KERNELS), other.span.nanos()), (1, 1, 30));
    let step = census(Choice { steps: Some(2..=2), ..Choice::default() });
    assert_eq!((step.sums.count(KERNELS), step.sums.count(&[Upload]), step.span.nanos()), (0, 1, 150));
}

#[test]
fn a_truncated_export_is_refused() {
    let whole = database(EXPORT);
    for length in [20, 4096, 3 * 4096, whole.len() - 1] {
        assert_refused(&whole[..length], &["truncated"]);
    }
}

#[test]
fn other_databases_are_told_apart() {
    assert_refused(database("CREATE TABLE StringIds (id, value)"), &["no GPU activity", "nsys profile --trace=cuda"]);
    assert_refused(database("CREATE TABLE StringTable (_id_, value)"), &["nvprof --import-profile"]);
    assert_refused(database("CREATE TABLE people (name)"), &["not an export of Nsight Systems"]);
    assert_refused(database(&EXPORT.replace("shortName", "name")), &["shortName"]);
}

#[test]
fn impossible_times_in_an_export_are_refused() {
    assert_refused(database(&EXPORT.replace("(20, 30,", "(-20, 30,")), &["negative"]);
    assert_refused(database(&EXPORT.replace("(20, 30,", "(20, 3,")), &["ends before it starts"]);
}
