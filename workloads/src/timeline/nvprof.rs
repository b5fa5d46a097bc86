//! The output of `nvprof --print-gpu-trace --csv`, also as a spreadsheet saves it again.

use std::borrow::Cow;
use std::io::Read;

use csv::{ByteRecord, ReaderBuilder, Terminator};

use super::capture::{Activity, Capture, Route, Stream, Thread};
use super::collective::kernel_kind;
use super::fault::{COPY_AGAIN, Fault};
use super::metered::Meter;
use super::numbers::{amount, interval};
use super::quirk::Quirk;
use super::recording::WorkKind;

pub(super) const HOW_TO_RECORD: &str =
    "record with `nvprof --print-gpu-trace --csv --log-file trace.csv PROGRAM`, on a program that uses the GPU";

/// Powers of ten of a nanosecond.
const TIME_UNITS: [(&str, u32); 4] = [("ns", 0), ("us", 3), ("ms", 6), ("s", 9)];
/// Powers of two of a byte.
const SIZE_UNITS: [(&str, u32); 4] = [("B", 0), ("KB", 10), ("MB", 20), ("GB", 30)];

/// What separates the cells of the header, if `head` has one.
pub(super) fn separator(head: &str) -> Option<u8> {
    let is_header = |line: &str, separator: u8| {
        is_header(line.split(char::from(separator)).map(|cell| cell.trim().trim_matches('"')))
    };
    head.lines().find_map(|line| b",;\t".iter().copied().find(|&separator| is_header(line, separator)))
}

fn is_header<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> bool {
    ["Start", "Duration"].iter().all(|name| cells.clone().any(|cell| cell.eq_ignore_ascii_case(name)))
}

pub(super) fn read(content: impl Read, separator: u8) -> Result<Capture, Fault> {
    let meter = Meter::default();
    // With a line feed after every row, the parser's count of lines is exact, and a quote that is cut off shows.
    let mut rows = ReaderBuilder::new()
        .delimiter(separator)
        .terminator(Terminator::Any(b'\n'))
        .has_headers(false)
        .flexible(true)
        .from_reader(meter.watch(content).chain(&b"\n"[..]));
    let (mut reader, mut record) = (Reader::default(), ByteRecord::new());
    while rows.read_byte_record(&mut record).map_err(|error| unreadable(error).on_line(rows.position().line()))? {
        meter.reset();
        let breaks = record.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64;
        let texts: Vec<Cow<'_, str>> = record.iter().map(String::from_utf8_lossy).collect();
        let cells: Vec<&str> = texts.iter().map(|cell| cell.trim().trim_matches('"')).collect();
        let line = rows.position().line() - breaks.max(1);
        reader.take(&cells, breaks > 0).map_err(|fault| fault.on_line(line))?;
    }
    Ok(reader.capture)
}

fn unreadable(error: csv::Error) -> Fault {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error.into(),
        _ => Fault::malformed("this is not CSV"),
    }
}

/// Each process has a part of its own: remarks, a header, units and rows.
#[derive(Default)]
struct Reader {
    capture: Capture,
    process: u64,
    header: Vec<String>,
    units: Vec<String>,
}

impl Reader {
    fn take(&mut self, cells: &[&str], has_open_quote: bool) -> Result<(), Fault> {
        let Some(first) = cells.iter().find(|cell| !cell.is_empty()) else { return Ok(()) };
        let owned = || cells.iter().map(|&cell| cell.to_owned()).collect();
        if let Some(remark) = first.strip_prefix("==") {
            self.process = remark.split('=').next().and_then(|id| id.parse().ok()).unwrap_or(self.process);
            if remark.contains("invalid timestamps") {
                self.capture.has_lost_events = true;
            }
        } else if is_header(cells.iter().copied()) {
            (self.header, self.units) = (owned(), Vec::new());
            if let Some(name) = ["Device", "Stream", "Name"].iter().find(|name| self.column(name).is_none()) {
                return Err(Fault::new(format!("this is no GPU trace: the header lacks `{name}`"), HOW_TO_RECORD));
            }
        } else if self.header.is_empty() {
            // The program's own output.
        } else if has_open_quote
            || self.column("Name").is_some_and(|name| cells.len() <= name) && !self.units.is_empty()
        {
            return Err(cut_short());
        } else if self.units.is_empty() {
            self.units = owned();
            self.unit("Start", &TIME_UNITS)?;
        } else {
            self.add_row(cells)?;
        }
        Ok(())
    }

    fn add_row(&mut self, cells: &[&str]) -> Result<(), Fault> {
        let cell = |name: &str| self.cell(cells, name);
        let name = cell("Name");
        if name.is_empty() || name.starts_with('[') && !name.contains(']') {
            return Err(cut_short());
        }
        if cells.iter().skip(self.header.len()).any(|cell| !cell.is_empty()) {
            return Err(Fault::malformed("the row has more cells than the header"));
        }
        let activity = if !name.starts_with('[') {
            Some(Activity::of(kernel_kind(name)))
        } else if name.contains("memset") {
            Some(Activity::of(WorkKind::Memset))
        } else if !name.to_ascii_lowercase().contains("memcpy") {
            // Page faults, markers and ranges.
            return Ok(());
        } else if name.contains("Unified") {
            let bytes = self.size(cells, "Unified Memory").unwrap_or(0);
            Activity::copy(Route::in_name(name), bytes, ["", ""]).map(|copy| copy.with(Quirk::Migration))
        } else {
            Activity::copy(Route::in_name(name), self.size(cells, "Size")?, [cell("SrcMemType"), cell("DstMemType")])
        };
        let [start, duration] = ["Start", "Duration"].map(|name| cell(name).replace(',', "."));
        let time = interval([
            ("Start", &start, self.unit("Start", &TIME_UNITS)?),
            ("Duration", &duration, self.unit("Duration", &TIME_UNITS)?),
        ])?;
        let correlation = cell("Correlation_ID").parse().unwrap_or(0);
        if cell("Device").is_empty() && name.starts_with("cu") {
            // `--print-api-trace` adds these rows. They name no thread, and a launch may name its kernel.
            let name = name.split(' ').next().unwrap_or(name);
            return self.capture.add_call(Thread { process: self.process, id: 0 }, time, correlation, name);
        }
        let (device_name, device) = device(cell("Device"))?;
        let stream = Stream { process: self.process, device, id: cell("Stream").parse().unwrap_or(u64::MAX) };
        self.capture.add_work(stream, time, correlation, activity)?;
        self.capture.name_device(device, device_name);
        Ok(())
    }

    fn size(&self, cells: &[&str], column: &str) -> Result<u64, Fault> {
        let cell = self.cell(cells, column);
        if cell.is_empty() {
            return Ok(0);
        }
        let unit = f64::from(1 << self.unit(column, &SIZE_UNITS)?);
        Ok((amount(column, &cell.replace(',', "."))? * unit).round() as u64)
    }

    fn column(&self, name: &str) -> Option<usize> {
        self.header.iter().position(|cell| cell.eq_ignore_ascii_case(name))
    }

    fn cell<'a>(&self, cells: &[&'a str], column: &str) -> &'a str {
        self.column(column).and_then(|at| cells.get(at)).copied().unwrap_or_default()
    }

    fn unit(&self, column: &str, known: &[(&str, u32)]) -> Result<u32, Fault> {
        let unit = self.column(column).and_then(|at| self.units.get(at)).map_or("", String::as_str);
        known.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit)).map(|&(_, power)| power).ok_or_else(|| {
            let help = "keep the row of units that nvprof writes under the header";
            Fault::new(format!("`{unit}` is not a unit of `{column}`"), help)
        })
    }
}

/// From a cell such as `Tesla K40m (0)`.
fn device(cell: &str) -> Result<(&str, u32), Fault> {
    let parse = || {
        let (name, number) = cell.strip_suffix(')')?.rsplit_once('(')?;
        Some((name.trim(), number.parse().ok()?))
    };
    parse().ok_or_else(|| Fault::malformed(format!("`Device`: `{cell}` does not end in a number, such as `(0)`")))
}

fn cut_short() -> Fault {
    let help = format!("{COPY_AGAIN}; `--log-file` keeps the program's output apart");
    Fault::new("this row stops before its end: the file is truncated, or holds other text too", help)
}
