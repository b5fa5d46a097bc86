//! The output of perftest: `ib_{send,write,read}_{bw,lat}`.

use std::collections::BTreeSet;

use rgpusim_files::Result;

use super::log::{Line, Log};
use super::series::{BIDIRECTIONAL, GPU_MEMORY, Quantity, Reading, Sample, Test, Title, require_rows};

/// The columns that we can use, best first, and their units. perftest's MB has always been 2^20 bytes.
const RATE_COLUMNS: &[(&str, f64)] =
    &[("average[MB/sec]", 1_048_576.0), ("average[MiB/sec]", 1_048_576.0), ("average[Gb/sec]", 1e9 / 8.0)];
/// A run for a fixed duration has only the mean.
const TIME_COLUMNS: &[(&str, f64)] = &[("t_typical[usec]", 1e-6), ("t_avg[usec]", 1e-6)];
/// `-a` doubles the size from 2 B to 8 MiB.
const SIZES_IN_A_SWEEP: usize = 23;

struct Header {
    columns: usize,
    figure_column: usize,
    unit: f64,
}

/// Empty if the log is not from perftest.
pub(super) fn read(log: &Log) -> Result<Reading<'_>> {
    let mut reading = Reading::default();
    let (mut title, mut header, mut title_without_rows) = (None, None, None);
    let mut unclosed_rows = Vec::new();
    for line in log.lines() {
        if let Some(test) = title_of(line) {
            reading.unusable.extend(test.err().map(|why| (line, why)));
            (title, header, title_without_rows) = (Some(test), None, test.is_ok().then_some(line));
        } else if line.text.starts_with("#bytes") {
            let untitled = "this table has no title such as `RDMA_Write BW Test` above it, which tells one direction \
                            from both and half a round trip from a whole one; import the whole output";
            if let Ok(test) = title.ok_or_else(|| line.error(untitled))? {
                header = Some((test, Header::parse(line, test)?));
            }
        } else if line.text.starts_with("-----") {
            unclosed_rows.clear();
        } else if line.says("Dual-port : ON") {
            reading.warn("the test ran on two ports, so its rate is their sum");
        } else if line.says("GPU buffer") {
            reading.warn(GPU_MEMORY);
        } else if let Some((test, header)) = &header
            && let Some(cells) = line.cells(header.columns)?
        {
            let figure = line.figure(cells[header.figure_column])? * header.unit;
            let sample = Sample { size: line.size(cells[0])?, figure, line };
            reading.add(*test, sample);
            unclosed_rows.push(sample);
            title_without_rows = None;
        }
    }
    require_rows(title_without_rows)?;
    refuse_a_cut_sweep(&unclosed_rows)?;
    if is_loopback(log) {
        reading.warn("both ends were on one adapter, so no cable or switch was measured");
    }
    Ok(reading)
}

fn title_of(line: Line<'_>) -> Option<Title> {
    let words = line.words();
    let [verb, kind @ .., "Test"] = &words[..] else { return None };
    let (bandwidth, latency) = match *verb {
        "Send" | "Send_imm" => ("ib_send_bw", Test { name: "ib_send_lat", quantity: Quantity::OneWay }),
        "RDMA_Write" | "RDMA_Write_imm" => ("ib_write_bw", Test { name: "ib_write_lat", quantity: Quantity::OneWay }),
        // perftest halves the round trip of a send or a write, but not that of a read.
        "RDMA_Read" => ("ib_read_bw", Test { name: "ib_read_lat", quantity: Quantity::RoundTrip }),
        "Atomic" => return Some(Err("an atomic test moves no data; run ib_write_bw or ib_write_lat")),
        _ => return None,
    };
    Some(match kind {
        ["BW"] | ["Post", "List", "BW"] => Ok(Test { name: bandwidth, quantity: Quantity::Rate }),
        ["Latency"] => Ok(latency),
        ["Bidirectional", ..] => Err(BIDIRECTIONAL),
        _ => Err("this is no plain test between two nodes; run ib_write_bw or ib_write_lat"),
    })
}

impl Header {
    fn parse(line: Line<'_>, test: Test) -> Result<Self> {
        // A name may be several words, as in `BW peak[MB/sec]` and `tps average`; these are the last of each.
        let mut names = line.words();
        names.retain(|word| word.starts_with('#') || word.ends_with(']') || *word == "average");
        let known = if test.quantity == Quantity::Rate { RATE_COLUMNS } else { TIME_COLUMNS };
        let header = known.iter().find_map(|&(wanted, unit)| {
            Some(Self { columns: names.len(), figure_column: names.iter().position(|&name| name == wanted)?, unit })
        });
        header.ok_or_else(|| {
            let wanted: Vec<_> = known.iter().map(|(name, _)| *name).collect();
            line.error(format!("a table of {} needs one of the columns {}", test.name, wanted.join(", ")))
        })
    }
}

/// People leave out the closing rule when they copy a table, so only a sweep that also ends early is cut.
fn refuse_a_cut_sweep(unclosed_rows: &[Sample<'_>]) -> Result<()> {
    let is_sweep = || unclosed_rows.iter().zip(1..).all(|(row, power)| row.size.get() == 1 << power);
    match unclosed_rows {
        [_, .., last] if unclosed_rows.len() < SIZES_IN_A_SWEEP && is_sweep() => {
            Err(last.line.error("the log is cut short: this sweep ends before 8 MiB, with no closing rule"))
        }
        _ => Ok(()),
    }
}

/// Whether both ends have one address: the LID on InfiniBand, and on Ethernet, where every LID is zero, the GID.
fn is_loopback(log: &Log) -> bool {
    let addresses = |label: &str| -> BTreeSet<&str> {
        log.lines().filter_map(|line| line.words().into_iter().skip_while(|&word| word != label).nth(1)).collect()
    };
    let lids = addresses("LID");
    let ends = if lids.contains("0000") { addresses("GID:") } else { lids };
    ends.len() == 1 && log.lines().any(|line| line.says("remote address"))
}
