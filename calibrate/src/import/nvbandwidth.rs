//! The output of NVIDIA's `nvbandwidth`, as text or with `--json`. Its copies are pinned, and its GB is 10^9 bytes.

use rgpusim_files::Result;
use rgpusim_sim::Bytes;
use serde::Deserialize;

use super::copies::{Direction, Reading, Transfer};
use super::log::{Line, Log};
use super::{AGREEMENT, spread};
use crate::measure::median;

/// The one-way tests of the copy engines, which are what `cudaMemcpy` uses.
const TESTS: [(&str, Direction); 2] =
    [("host_to_device_memcpy_ce", Direction::ToDevice), ("device_to_host_memcpy_ce", Direction::ToHost)];
/// No output states the size. This is the least that a release has by default.
const BUFFER: Bytes = Bytes::new(64 << 20);

#[derive(Deserialize)]
struct Document {
    nvbandwidth: Run,
}

#[derive(Deserialize)]
struct Run {
    #[serde(rename = "GPU Device list", default)]
    devices: Vec<String>,
    #[serde(default)]
    testcases: Vec<Test>,
}

#[derive(Deserialize)]
struct Test {
    name: String,
    status: String,
    #[serde(default)]
    bandwidth_matrix: Vec<Vec<String>>,
}

pub(super) fn recognises(log: &Log) -> bool {
    log.lines().any(|line| {
        ["nvbandwidth Version", "\"nvbandwidth\"", "_memcpy_ce"].iter().any(|mark| line.text.contains(mark))
    })
}

pub(super) fn read(log: &Log) -> Result<Reading<'_>> {
    let mut reading = Reading { benchmark: "nvbandwidth", ..Reading::default() };
    let is_json = log.lines().any(|line| line.text.contains("\"nvbandwidth\""));
    match log.lines().find(|line| is_json && line.text.starts_with('{')) {
        Some(first) => read_json(first, &mut reading)?,
        None => read_text(log, &mut reading)?,
    }
    if reading.transfers.is_empty() {
        let tests = TESTS.map(|(name, _)| name).join(" ");
        return Err(log.error(format!("this has no one-way copies by the copy engines; run `nvbandwidth -t {tests}`")));
    }
    Ok(reading)
}

fn direction(test: &str) -> Option<Direction> {
    TESTS.iter().find(|(name, _)| *name == test).map(|&(_, direction)| direction)
}

/// The model in `0: NVIDIA L40S (00000000:17:00)`.
fn model(device: &str) -> Option<String> {
    let (number, rest) = device.split_once(':')?;
    number.parse::<u32>().is_ok().then(|| rest.split('(').next().unwrap_or_default().trim().to_owned())
}

fn read_text<'a>(log: &'a Log, reading: &mut Reading<'a>) -> Result<()> {
    // The test's direction and first line, the GPUs of its header, and its rates.
    let mut open: Option<(Direction, Line<'a>, usize, Vec<f64>)> = None;
    let unfinished = |start: Line<'_>| start.error("this test has no `SUM`; it failed, or the log is cut short");
    for line in log.lines() {
        match (&line.words()[..], &mut open) {
            (["Device", ..], None) => {
                reading.devices.extend(model(line.text["Device".len()..].trim()).map(|name| (name, line)))
            }
            (["Running", ..], Some((_, start, ..))) => return Err(unfinished(*start)),
            (["Running", test], None) => {
                open = direction(test.trim_end_matches('.')).map(|way| (way, line, 0, Vec::new()))
            }
            (["SUM", ..], Some((way, start, _, rates))) => {
                add(reading, *way, rates, *start)?;
                open = None;
            }
            (gpus @ ["0", ..], Some((_, _, columns @ 0, _))) => *columns = gpus.len(),
            ([node, cells @ ..], Some((.., columns @ 1.., rates))) if node.parse::<u32>().is_ok() => {
                if cells.len() != *columns {
                    return Err(line.error(format!("the header has {columns} GPUs and this row has {}", cells.len())));
                }
                rates.extend(figures(cells.iter().copied(), line)?);
            }
            _ => {}
        }
    }
    open.map_or(Ok(()), |(_, start, ..)| Err(unfinished(start)))
}

fn read_json<'a>(first: Line<'a>, reading: &mut Reading<'a>) -> Result<()> {
    let lines = || first.log.lines().skip_while(|line| !line.text.starts_with('{'));
    let text = lines().map(|line| line.text).collect::<Vec<_>>().join("\n");
    // Runs may follow one another.
    let mut documents = serde_json::Deserializer::from_str(&text).into_iter::<Document>();
    while text[documents.byte_offset()..].contains("\"nvbandwidth\"")
        && let Some(document) = documents.next()
    {
        let run = document
            .map_err(|error| {
                let line = lines().nth(error.line().saturating_sub(1)).unwrap_or(first);
                line.error(format!(
                    "this is not the whole JSON of nvbandwidth: {}",
                    error.to_string().split(" at line ").next().unwrap_or_default()
                ))
            })?
            .nvbandwidth;
        reading.devices.extend(run.devices.iter().filter_map(|device| Some((model(device)?, first))));
        for (test, way) in run.testcases.iter().filter_map(|test| Some((test, direction(&test.name)?))) {
            let line = lines().find(|line| line.text.contains(&test.name)).unwrap_or(first);
            if test.status != "Passed" {
                return Err(line.error(format!("the status of this test is `{}`, so it has no figures", test.status)));
            }
            add(reading, way, &figures(test.bandwidth_matrix.iter().flatten().map(String::as_str), line)?, line)?;
        }
    }
    Ok(())
}

fn figures<'c>(cells: impl Iterator<Item = &'c str>, line: Line<'_>) -> Result<Vec<f64>> {
    cells.filter(|&cell| cell != "N/A").map(|cell| Ok(line.figure(cell)? * 1e9)).collect()
}

/// The test copies to each GPU in turn, and their median counts.
fn add<'a>(reading: &mut Reading<'a>, direction: Direction, rates: &[f64], line: Line<'a>) -> Result<()> {
    if rates.is_empty() || rates.contains(&0.0) {
        return Err(line.error("this test lacks a rate, or has one of zero"));
    }
    let bytes_per_second = median(rates.iter().copied());
    if let Some(odd) = rates.iter().find(|&&rate| spread(rate, bytes_per_second) > AGREEMENT) {
        let (odd, median) = (odd / 1e9, bytes_per_second / 1e9);
        reading.warnings.push(format!("one GPU copies at {odd:.1} GB/s; their median of {median:.1} GB/s is taken"));
    }
    reading.transfers.push(Transfer { direction, pinned: true, size: BUFFER, bytes_per_second, line });
    Ok(())
}
