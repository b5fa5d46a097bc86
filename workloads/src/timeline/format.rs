//! Tells a trace's format by its content, and hands it to its reader.

use std::io::{Cursor, Read};
use std::path::Path;

use rgpusim_files::Decoded;

use super::capture::Capture;
use super::fault::{COPY_AGAIN, Fault};
use super::{kineto, nsys, nvprof};

/// A program's own output may stand above nvprof's header.
const HEAD_BYTES: u64 = 1 << 20;
const SQLITE_MAGIC: &str = "SQLite format 3\0";
const NSYS_REPORT_MAGIC: &str = "NVIDIA Tegra Profiler Report";

/// The format's name, and a capture that has GPU work.
pub(super) fn read(path: &Path) -> Result<(&'static str, Capture), Fault> {
    let mut source = Decoded::open(path)?;
    let is_plain_file = source.is_plain_file();
    let mut head = Vec::new();
    source.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    let text = String::from_utf8_lossy(&head).into_owned();
    let content = Cursor::new(head).chain(source);

    let (format, how_to_record, capture) = if text.starts_with(SQLITE_MAGIC) {
        let capture = if is_plain_file { nsys::read(path) } else { nsys::read_copy(content) };
        ("Nsight Systems SQLite", nsys::HOW_TO_RECORD, capture?)
    } else if is_json(&text) {
        ("Kineto JSON", kineto::HOW_TO_RECORD, kineto::read(content)?)
    } else if let Some(separator) = nvprof::separator(&text) {
        ("nvprof GPU trace", nvprof::HOW_TO_RECORD, nvprof::read(content, separator)?)
    } else {
        return Err(unreadable(path, &text));
    };
    if capture.recording.work.is_empty() {
        return Err(no_gpu_activity(how_to_record));
    }
    Ok((format, capture))
}

/// A bracket alone is not enough: CUDA's samples print their names in brackets.
fn is_json(text: &str) -> bool {
    match text.trim_start().strip_prefix('[').map(str::trim_start) {
        Some(rest) => rest.is_empty() || rest.starts_with(['{', ']']),
        None => text.trim_start().starts_with('{'),
    }
}

fn no_gpu_activity(how_to_record: &str) -> Fault {
    Fault::new("the trace has no GPU activity: no kernel, copy or memset", how_to_record)
}

fn unreadable(path: &Path, text: &str) -> Fault {
    let name = path.display().to_string();
    let name = name.trim_end_matches(".gz");
    let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
    if text.trim().is_empty() {
        Fault::new("the file is empty", COPY_AGAIN)
    } else if text.starts_with(NSYS_REPORT_MAGIC) || name.ends_with(".nsys-rep") || name.ends_with(".qdrep") {
        let help = format!("run `nsys export --type sqlite {name}`, and give the .sqlite file that it writes");
        Fault::new("this is a report of Nsight Systems, which must be exported first", help)
    } else if has(&["No kernels were profiled", "No CUDA application was profiled"]) {
        no_gpu_activity(nvprof::HOW_TO_RECORD)
    } else if has(&["Time(%)"]) {
        Fault::new("this is nvprof's summary, which has no timeline", nvprof::HOW_TO_RECORD)
    } else if has(&["== Profiling result", "== NVPROF is profiling"]) {
        Fault::new("this is nvprof's output, but it has no GPU trace in CSV", nvprof::HOW_TO_RECORD)
    } else {
        let help = "give the JSON of torch.profiler's `export_chrome_trace`, the output of \
                    `nsys export --type sqlite`, or that of `nvprof --print-gpu-trace --csv`";
        Fault::new("this is not a profiler's trace in a known format", help)
    }
}
