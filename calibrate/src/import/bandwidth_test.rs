//! The output of `bandwidthTest`, from the CUDA samples, as tables or with `--csv`.

use rgpusim_files::Result;
use rgpusim_sim::Bytes;

use super::copies::{Direction, Reading, Transfer};
use super::log::{Line, Log};

const GB: f64 = 1e9;
/// The versions that print MB/s divide by 2^20 bytes, but count 1,024 ms to the second.
const MB: f64 = 1_024_000.0;
/// Rates have one decimal, so that one below this may be off by more than an eighth.
const COARSE: f64 = 0.4;

/// What the lines above a row say of it.
#[derive(Clone, Copy)]
struct Heading {
    /// `None` within the device.
    direction: Option<Direction>,
    pinned: Option<bool>,
    unit: Option<f64>,
}

pub(super) fn read(log: &Log) -> Result<Reading<'_>> {
    let mut reading = Reading { benchmark: "bandwidthTest", ..Reading::default() };
    let (mut table, mut title_without_rows, mut unfinished_run) = (None::<Heading>, None, None);
    for line in log.lines() {
        if line.says("[CUDA Bandwidth Test]") {
            require_end(unfinished_run.replace(line), title_without_rows)?;
        } else if line.says("Result = FAIL") {
            return Err(line.error("bandwidthTest failed, so its figures mean nothing"));
        } else if line.says("Result = PASS") {
            (table, unfinished_run) = (None, None);
        } else if let ["Device", number, ..] = line.words()[..]
            && number.strip_suffix(':').is_some_and(|number| number.parse::<u32>().is_ok())
        {
            reading.devices.extend(line.text.split_once(':').map(|(_, name)| (name.trim().to_owned(), line)));
        } else if line.text.starts_with("bandwidthTest-") || line.says("NumDevsUsed") {
            reading.add_csv_row(line)?;
        } else if let Some(heading) = Heading::of_title(line)? {
            require_end(None, title_without_rows.replace(line))?;
            table = Some(heading);
        } else if line.says("Transfer Size (Bytes)") {
            // Under the title of the table before, copies within the device would pass for copies to the host.
            let heading = table.as_mut().filter(|heading| heading.unit.is_none());
            let untitled = || line.error("this table has no title such as `Host to Device Bandwidth, 1 Device(s)`");
            let symbol = line.text.rsplit('(').next().unwrap_or_default().trim_end_matches(')');
            heading.ok_or_else(untitled)?.unit = Some(unit(line, symbol)?);
        } else if let Some(heading) = &mut table {
            if line.says("Memory Transfers") {
                heading.pinned = is_pinned(line.text);
            } else if let Some(cells) = line.cells(2)? {
                reading.add_row(line, *heading, cells[0], cells[1])?;
                title_without_rows = None;
            }
        }
    }
    require_end(unfinished_run, title_without_rows)?;
    Ok(reading)
}

fn require_end(unfinished_run: Option<Line<'_>>, title_without_rows: Option<Line<'_>>) -> Result<()> {
    match (title_without_rows, unfinished_run) {
        (Some(title), _) => Err(title.error("this table has no rows; the log is cut short")),
        (_, Some(start)) => Err(start.error("this run has no `Result = PASS`; it failed, or the log is cut short")),
        _ => Ok(()),
    }
}

impl Heading {
    fn of_title(line: Line<'_>) -> Result<Option<Self>> {
        let words = line.words();
        let [from, "to", to, "Bandwidth,", devices, ..] = words[..] else { return Ok(None) };
        let direction = match (from, to) {
            ("Host", "Device") => Some(Direction::ToDevice),
            ("Device", "Host") => Some(Direction::ToHost),
            _ => None,
        };
        require_one_device(line, devices)?;
        Ok(Some(Self { direction, pinned: None, unit: None }))
    }
}

impl<'a> Reading<'a> {
    fn add_csv_row(&mut self, line: Line<'a>) -> Result<()> {
        let words: Vec<_> = line.words().into_iter().map(|word| word.trim_end_matches(',')).collect();
        let [test, "Bandwidth", "=", rate, symbol, .., "Size", "=", size, "bytes", "NumDevsUsed", "=", devices] =
            words[..]
        else {
            return Err(line.error("this row must go from `Bandwidth =` to `NumDevsUsed = 1`; it is cut or damaged"));
        };
        let direction = match test.split('-').nth(1) {
            Some("H2D") => Some(Direction::ToDevice),
            Some("D2H") => Some(Direction::ToHost),
            Some("D2D") => None,
            _ => return Err(line.error("the direction must be H2D, D2H or D2D")),
        };
        require_one_device(line, devices)?;
        let heading = Heading { direction, pinned: is_pinned(test), unit: Some(unit(line, symbol)?) };
        self.add_row(line, heading, size, rate)
    }

    fn add_row(&mut self, line: Line<'a>, heading: Heading, size: &str, rate: &str) -> Result<()> {
        let (size, rate) = (line.size(size)?, line.figure(rate)?);
        let Some(direction) = heading.direction else {
            self.rows_within_device += 1;
            return Ok(());
        };
        let (Some(pinned), Some(unit)) = (heading.pinned, heading.unit) else {
            return Err(line.error("nothing gives this row's unit, or says whether its memory was pinned"));
        };
        if size.get() == 0 || (rate == 0.0 && size >= Bytes::MIB) {
            return Err(line.error("a copy's size or rate cannot be zero"));
        }
        if unit == MB && self.warnings.is_empty() {
            self.warnings.push("its MB is taken for 1,024,000 B, which is how such versions compute it".to_owned());
        }
        if rate < COARSE {
            self.coarse_rows += 1;
        } else {
            self.transfers.push(Transfer { direction, pinned, size, bytes_per_second: rate * unit, line });
        }
        Ok(())
    }
}

fn is_pinned(text: &str) -> Option<bool> {
    let text = text.to_lowercase();
    (text.contains("pinned") || text.contains("page")).then(|| text.contains("pinned"))
}

fn unit(line: Line<'_>, symbol: &str) -> Result<f64> {
    match symbol {
        "GB/s" => Ok(GB),
        "MB/s" => Ok(MB),
        _ => Err(line.error(format!("bandwidthTest prints GB/s or MB/s, not `{symbol}`"))),
    }
}

fn require_one_device(line: Line<'_>, devices: &str) -> Result<()> {
    match devices {
        "1" => Ok(()),
        _ => Err(line.error(format!("this is the sum over {devices} GPUs; run bandwidthTest with `--device=0`"))),
    }
}
