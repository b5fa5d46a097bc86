use super::*;
use crate::timeline::recording::HostMemory;

const TRACE: &str = r#"[Vector addition]
==77== Profiling result:
"Start","Duration","Size","SrcMemType","DstMemType","Device","Context","Stream","Name"
s,us,KB,,,,,,
1.000000,10.500000,1.500000,"Pinned","Device","Tesla K40m (0)","1","7","[CUDA memcpy HtoD]"
1.000020,30.000000,,,,"Tesla K40m (0)","1","7","add(float*, int) [12]"
1.000020,99.000000,,,,"Tesla K80 (1)","2","17","add(float*, int) [13]"
1.000050,1.000000,4.000000,"Device",,"Tesla K40m (0)","1","7","[CUDA memset]"
1.000060,5.000000,,,,"Tesla K40m (0)",,,"[Unified Memory GPU page faults]"
1.000090,10.000000,0.003906,"Device","Pageable","Tesla K40m (0)","1","7","[CUDA memcpy DtoH]"
"#;

#[test]
fn each_column_has_its_own_unit() {
    let Timeline { recording, census } = read(TRACE);
    assert_eq!((census.device_name.as_deref(), census.process), (Some("Tesla K40m"), Some(77)));
    assert_eq!((census.sums.count(KERNELS), census.sums.count(&[Memset]), &census.other_devices), (1, 1, &vec![1]));
    assert_eq!([census.sums.bytes(Upload), census.sums.bytes(Download)], [1536, 4]);
    assert_eq!([census.sums.busy.total().nanos(), census.span.nanos()], [51_500, 100_000]);
    assert_eq!(
        [recording.work.to_vec()[0].memory, recording.work.to_vec()[3].memory],
        [HostMemory::Pinned, HostMemory::Pageable]
    );
    assert!(warns(&census, "no API calls"));
    assert_eq!(read(TRACE.replace("KB", "MB")).census.sums.bytes(Upload), 3 << 19);
}

#[test]
fn a_spreadsheet_may_save_it_again() {
    let semicolons = TRACE
        .replace(", int", "")
        .replace(',', ";")
        .replace('.', ",")
        .replace('"', "")
        .replace('\n', "\r\n;;;\r\n\r\n");
    let tabs = TRACE.replace(',', "\t").replace("0.003906", "3.906E-03");
    for text in [format!("\u{feff}{semicolons}"), tabs, TRACE.trim_end().to_owned()] {
        assert_eq!(read(text).census, read(TRACE).census);
    }
}

#[test]
fn each_process_has_its_own_part() {
    let second = TRACE.replace("[Vector addition]\n==77", "==78").replace("s,us", "s,ms");
    let census = read(format!("{TRACE}\n{second}")).census;
    assert_eq!(
        (census.process, census.other_processes, census.sums.kernels.total()),
        (Some(78), vec![77], micros(30_000))
    );
}

#[test]
fn calls_and_migrations_may_stand_among_the_rows() {
    let text = "Start,Duration,Device,Stream,Unified Memory,Name,Correlation_ID\nus,us,,,KB,,\n\
                0,2,,,,cudaLaunchKernel (add),12\n3,4,K40 (0),7,,add,12\n\
                3,1,K40 (0),,4,[Unified Memory Memcpy HtoD],\n";
    let census = read(text).census;
    assert_eq!((census.asynchronous_calls, census.sums.count(KERNELS), census.sums.bytes(Upload)), (1, 1, 4096));
    assert!(warns(&census, "managed memory") && warns(&census, "call of 1 of its 2"));
}

#[test]
fn a_row_cut_anywhere_is_refused_with_its_line() {
    let last_row = TRACE.rfind("1.000090").unwrap();
    for length in last_row + 1..TRACE.len() - 1 {
        assert_refused(&TRACE[..length], &["trace:10:", "truncated"]);
    }
}

#[test]
fn faulty_cells_are_named() {
    let crlf = TRACE.replace('\n', "\r\n");
    assert_refused(crlf.replace("30.000000", "-30"), &["trace:6:", "`Duration`", "negative"]);
    assert_refused(TRACE.replace("s,us,KB,,,,,,\n", ""), &["trace:4:", "row of units"]);
    assert_refused(TRACE.replace("K80 (1)", "K80"), &["trace:7:", "`Device`"]);
}

#[test]
fn other_output_of_nvprof_is_told_how_to_record() {
    let outputs = [
        ("==1== Profiling result:\n\"Type\",\"Time(%)\",\"Time\"\n", "summary"),
        ("==1== Profiling result:\n   Start  Duration   Grid Size\n", "no GPU trace in CSV"),
        ("==1== Profiling result:\nNo kernels were profiled.\n", "no GPU activity"),
        ("\"Start\",\"Duration\",\"Name\"\nms,ms,\n1,2,\"cuInit\"\n", "lacks `Device`"),
        (&TRACE[..TRACE.find("1.000000").unwrap()], "no GPU activity"),
    ];
    for (text, cause) in outputs {
        assert_refused(text, &[cause, "nvprof --print-gpu-trace --csv"]);
    }
}
