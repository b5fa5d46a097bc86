//! Small traces, written here, through [`Timeline::read`].

mod choosing;
mod faults;
mod kineto;
mod misreads;
mod nsys;
mod nvprof;
mod sequence;

use std::io::Write;

use rgpusim_files::Result;
use rgpusim_sim::Time;

use super::numbers::share;
use super::recording::WorkKind::{DeviceCopy, Download, Exchange, Memset, Upload};
use super::sums::{COLLECTIVES, KERNELS};
use super::{Census, Choice, Timeline};

fn read_with(content: impl AsRef<[u8]>, choice: &Choice) -> Result<Timeline> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace");
    std::fs::write(&path, content).unwrap();
    Timeline::read(&path, choice)
}

fn read(content: impl AsRef<[u8]>) -> Timeline {
    read_with(content, &Choice::default()).unwrap()
}

#[track_caller]
fn assert_refused_with(content: impl AsRef<[u8]>, choice: &Choice, words: &[&str]) {
    let message = read_with(content, choice).unwrap_err().to_string();
    assert!(message.contains("\nhelp: ") && words.iter().all(|word| message.contains(word)), "{message}");
}

#[track_caller]
fn assert_refused(content: impl AsRef<[u8]>, words: &[&str]) {
    assert_refused_with(content, &Choice::default(), words);
}

fn warns(census: &Census, words: &str) -> bool {
    census.cautions.iter().any(|caution| caution.contains(words))
}

fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn micros(count: u64) -> Time {
    Time::from_nanos(1000 * count)
}

/// Kineto's JSON, with the first event on line 2.
fn trace(events: &[String]) -> String {
    format!("{{\"traceEvents\": [\n{}\n]}}", events.join(",\n"))
}

/// An event of process 9, from and to so many microseconds.
fn event(category: &str, name: &str, thread: u32, [start, end]: [u64; 2], args: &str) -> String {
    let place = format!(r#""pid": 9, "tid": {thread}, "ts": {start}, "dur": {}"#, end - start);
    format!(r#"{{"ph": "X", "cat": "{category}", "name": "{name}", {place}, "args": {{{args}}}}}"#)
}

fn call(name: &str, thread: u32, time: [u64; 2], correlation: u32) -> String {
    event("cuda_runtime", name, thread, time, &format!(r#""correlation": {correlation}"#))
}

fn kernel(device: u32, time: [u64; 2], correlation: u32) -> String {
    event("kernel", "gemm", 7, time, &format!(r#""device": {device}, "stream": 7, "correlation": {correlation}"#))
}

fn copy(name: &str, time: [u64; 2], bytes: u64) -> String {
    event("gpu_memcpy", name, 8, time, &format!(r#""device": 0, "stream": 8, "bytes": {bytes}"#))
}
