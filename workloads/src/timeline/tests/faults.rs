use super::*;

fn sound() -> String {
    trace(&[call("cudaLaunchKernel", 1, [0, 1], 1), kernel(0, [22, 25], 1), copy("Memcpy HtoD", [30, 31], 64)])
}

#[test]
fn json_or_gzip_cut_anywhere_is_truncated() {
    for whole in [sound().into_bytes(), gzip(sound())] {
        for length in 2..whole.len() {
            assert_refused(&whole[..length], &["truncated", "copy the file again"]);
        }
    }
}

#[test]
fn a_trace_of_the_cpu_alone_is_told_how_to_record() {
    for text in [trace(&[call("cudaMalloc", 1, [0, 1], 1)]), "[]".into()] {
        assert_refused(text, &["no GPU activity", "ProfilerActivity.CUDA"]);
    }
}

#[test]
fn an_unexported_report_is_known_by_content_or_name() {
    assert_refused(b"NVIDIA Tegra Profiler Report 2025\xff", &["nsys export --type sqlite"]);
    let file = tempfile::Builder::new().suffix(".qdrep").tempfile().unwrap();
    std::fs::write(file.path(), b"\x01\x02").unwrap();
    let message = Timeline::read(file.path(), &Choice::default()).unwrap_err().to_string();
    assert!(message.contains(&format!("nsys export --type sqlite {}", file.path().display())), "{message}");
}

#[test]
fn other_files_are_refused() {
    assert_refused(" \n", &["empty"]);
    assert_refused(gzip(""), &["empty"]);
    assert_refused(b"\x89PNG\0", &["not a profiler's trace"]);
    assert_refused(r#"{"jobs": []}"#, &["no `traceEvents`"]);
    assert_refused(sound().replace("\"gemm\"", "gemm"), &["trace:3:", "not valid JSON"]);
    assert!(
        Timeline::read("no/such/file".as_ref(), &Choice::default()).unwrap_err().to_string().contains("cannot read")
    );
}

#[test]
fn impossible_numbers_are_refused_with_their_line() {
    for (time, cause) in
        [("-22", "negative"), ("1e30", "100 years"), ("99999999999999999", "100 years"), ("\"x\"", "not a number")]
    {
        assert_refused(sound().replace("\"ts\": 22", &format!("\"ts\": {time}")), &["trace:3:", "`ts`", cause]);
    }
    assert_refused(sound().replace("\"dur\": 3", "\"dur\": null"), &["trace:3:", "lacks"]);
    assert_refused(sound().replace("64", "-64"), &["trace:4:", "not a size"]);
    assert_refused(sound().replace("\"ts\": 22", "\"ts\": 1700000000000000"), &["30 days"]);
}

#[test]
fn the_limits_hold() {
    assert_refused(sound().replace("gemm", &"a".repeat(17 << 20)), &["limit of 16 MiB"]);
    assert_refused(format!("Start,Duration,Device,Stream,Name\n{}", "a".repeat(17 << 20)), &["limit of 16 MiB"]);
    assert_refused(sound().replace("cudaLaunchKernel", &"a".repeat(300)), &["limit of 256 bytes"]);
    let threads: Vec<String> = (0..=65_535).map(|thread| call("cudaFree", thread, [0, 1], 0)).collect();
    assert_refused(trace(&threads), &["limit of 65535 threads"]);
}
