//! The output of the OSU micro-benchmarks `osu_bw` and `osu_latency`.

use rgpusim_files::Result;

use super::log::{Line, Log};
use super::series::{BIDIRECTIONAL, GPU_MEMORY, Quantity, Reading, Sample, Test, Title, require_rows};

/// No adapter and cable are this quick, in seconds, but shared memory is.
const WITHIN_ONE_NODE: f64 = 0.5e-6;

/// Empty if the log is not from OSU.
pub(super) fn read(log: &Log) -> Result<Reading<'_>> {
    let mut reading = Reading::default();
    let (mut title, mut header, mut title_without_rows) = (None, None, None);
    for line in log.lines() {
        if let Some(test) = title_of(line) {
            require_rows(title_without_rows)?;
            // From OSU 7 on, only the title tells of GPU buffers.
            if line.says("OSU MPI-") && !log.lines().any(|line| line.says("Buffer on")) {
                reading.warn(GPU_MEMORY);
            }
            reading.unusable.extend(test.err().map(|why| (line, why)));
            (title, header, title_without_rows) = (Some(test), None, test.is_ok().then_some(line));
        } else if line.words().starts_with(&["#", "Size"]) {
            let untitled = "this table has no title such as `# OSU MPI Bandwidth Test` above it, and other tests print \
                            the same columns; import the whole output";
            if let Ok(test) = title.take().ok_or_else(|| line.error(untitled))? {
                // After the size, each column has a unit in brackets, but for the verdict of `-c`.
                let columns = 1 + line.text.matches('(').count() + usize::from(line.says("Validation"));
                header = Some((test, columns, unit(line, test)?));
            }
        } else if line.says("Buffer on DEVICE") || line.says("Buffer on MANAGED") {
            reading.warn(GPU_MEMORY);
        } else if let Some((test, columns, unit)) = header
            && let Some(cells) = line.cells(columns)?
        {
            if cells.contains(&"Fail") {
                return Err(line.error("the benchmark found its data damaged, so its figures mean nothing"));
            }
            let sample = Sample { size: line.size(cells[0])?, figure: line.figure(cells[1])? * unit, line };
            if test.quantity == Quantity::OneWay && sample.figure < WITHIN_ONE_NODE {
                reading.warn("a latency below 0.5 us suggests that both ranks were on one node, with no network");
            }
            reading.add(test, sample);
            title_without_rows = None;
        }
    }
    require_rows(title_without_rows)?;
    Ok(reading)
}

fn title_of(line: Line<'_>) -> Option<Title> {
    let words = line.words();
    let ["#", "OSU", library, kind @ ..] = &words[..] else { return None };
    // `MPI-CUDA` is two-sided too, and `MPI_Put` is not.
    let is_two_sided = *library == "MPI" || library.starts_with("MPI-");
    words.contains(&"Test").then_some(match kind {
        ["Bandwidth", "Test", ..] if is_two_sided => Ok(Test { name: "osu_bw", quantity: Quantity::Rate }),
        ["Latency", "Test", ..] if is_two_sided => Ok(Test { name: "osu_latency", quantity: Quantity::OneWay }),
        ["Bi-Directional", ..] => Err(BIDIRECTIONAL),
        _ => Err("of the OSU tests, only osu_bw and osu_latency measure one link"),
    })
}

/// That of the second column. OSU's MB is 10^6 bytes.
fn unit(header: Line<'_>, test: Test) -> Result<f64> {
    let (symbol, unit) = if test.quantity == Quantity::Rate { ("MB/s", 1e6) } else { ("us", 1e-6) };
    if header.text.split(['(', ')']).nth(1) == Some(symbol) {
        Ok(unit)
    } else {
        Err(header.error(format!("the second column of {} must be in `({symbol})`", test.name)))
    }
}
