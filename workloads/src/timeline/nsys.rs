//! The SQLite export of Nsight Systems. It has a table only for the kinds of event that occurred.

use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use rgpusim_sim::Time;
use rusqlite::{Connection, ErrorCode, OpenFlags, Row};

use super::capture::{Activity, Capture, Route, Stream, Thread, step_number};
use super::collective::kernel_kind;
use super::fault::{COPY_AGAIN, Fault};
use super::quirk::Quirk;
use super::recording::WorkKind;

pub(super) const HOW_TO_RECORD: &str = "record with `nsys profile --trace=cuda,nvtx PROGRAM` while the program uses \
     the GPU, then run `nsys export --type sqlite` on the report";

const MAX_UNPACKED_GIB: u64 = 64;

/// For a file that SQLite cannot open where it lies.
pub(super) fn read_copy(content: impl Read) -> Result<Capture, Fault> {
    let no_room = |cause| {
        let help = "unpack the file yourself, or set TMPDIR to a folder with room for it";
        Fault::new(format!("cannot unpack it to a temporary file: {cause}"), help)
    };
    let mut copy = tempfile::NamedTempFile::new().map_err(no_room)?;
    let mut content = content.take(MAX_UNPACKED_GIB << 30);
    io::copy(&mut content, &mut copy).map_err(|error| match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => no_room(error),
        _ => error.into(),
    })?;
    if content.limit() == 0 {
        return Err(no_room(io::Error::other(format!("it is over the limit of {MAX_UNPACKED_GIB} GiB"))));
    }
    read(copy.path())
}

pub(super) fn read(path: &Path) -> Result<Capture, Fault> {
    let export = Export(Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?);
    export.check_length(path)?;
    if export.has("StringTable")? {
        let help =
            "run `nvprof --import-profile FILE --print-gpu-trace --csv --log-file trace.csv`, and give trace.csv";
        return Err(Fault::new("this is a database of nvprof's, which must be exported first", help));
    }
    if !export.has("StringIds")? {
        return Err(Fault::new("this SQLite file is not an export of Nsight Systems", HOW_TO_RECORD));
    }
    let mut capture = Capture::default();
    export.read_calls(&mut capture)?;
    export.read_work(&mut capture)?;
    export.read_steps(&mut capture)?;
    // The names are a courtesy, and their tables differ between versions.
    export.read_device_names(&mut capture).ok();
    Ok(capture)
}

struct Export(Connection);

impl Export {
    /// SQLite notices missing pages, but takes the missing end of the last page for zeros.
    fn check_length(&self, path: &Path) -> Result<(), Fault> {
        let page_bytes: u32 = self.0.pragma_query_value(None, "page_size", |row| row.get(0))?;
        if path.metadata()?.len().is_multiple_of(page_bytes.into()) { Ok(()) } else { Err(truncated()) }
    }

    fn has(&self, table: &str) -> Result<bool, Fault> {
        Ok(self.0.prepare("SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?")?.exists([table])?)
    }

    fn for_each_row(
        &self,
        table: &str,
        columns: &str,
        mut visit: impl FnMut(&Row<'_>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        if self.has(table)? {
            let mut statement = self.0.prepare(&format!("SELECT {columns} FROM {table}"))?;
            let mut rows = statement.query([])?;
            while let Some(row) = rows.next()? {
                visit(row)?;
            }
        }
        Ok(())
    }

    fn read_calls(&self, capture: &mut Capture) -> Result<(), Fault> {
        // The driver's calls are in this table too.
        let columns = format!("start, end, globalTid, correlationId, {}", string("nameId"));
        self.for_each_row("CUPTI_ACTIVITY_KIND_RUNTIME", &columns, |row| {
            let id = number(row, 2)?;
            capture.add_call(Thread { process: process(id), id }, time(row)?, number(row, 3)?, text(row, 4)?)
        })
    }

    fn read_work(&self, capture: &mut Capture) -> Result<(), Fault> {
        const EXTRA: usize = 6;
        let mut read = |table: &str, extra: &str, activity: fn(&Row<'_>) -> Result<Option<Activity>, Fault>| {
            let columns = format!("start, end, globalPid, correlationId, deviceId, streamId, {extra}");
            self.for_each_row(&format!("CUPTI_ACTIVITY_KIND_{table}"), &columns, |row| {
                let stream = Stream { process: process(number(row, 2)?), device: row.get(4)?, id: number(row, 5)? };
                capture.add_work(stream, time(row)?, number(row, 3)?, activity(row)?)
            })
        };
        read("KERNEL", &string("shortName"), |row| Ok(Some(Activity::of(kernel_kind(text(row, EXTRA)?)))))?;
        read("GRAPH_TRACE", "0", |_| Ok(Some(Activity::of(WorkKind::Kernel).with(Quirk::WholeGraph))))?;
        read("MEMSET", "0", |_| Ok(Some(Activity::of(WorkKind::Memset))))?;
        read("MEMCPY", "copyKind, bytes, srcKind, dstKind", |row| {
            Ok(copy(number(row, EXTRA)?, number(row, EXTRA + 1)?, [row.get(EXTRA + 2)?, row.get(EXTRA + 3)?]))
        })
    }

    fn read_steps(&self, capture: &mut Capture) -> Result<(), Fault> {
        // A range may have begun before the capture. A mark, or a range that never closed, has no end.
        let columns = format!("max(start, 0), max(end, 0), globalTid, coalesce(text, {})", string("textId"));
        self.for_each_row("NVTX_EVENTS", &columns, |row| match (step_number(text(row, 3)?), row.get(1)?) {
            (Some(step), Some::<i64>(_)) => capture.add_step(process(number(row, 2)?), step, time(row)?),
            _ => Ok(()),
        })
    }

    /// Work bears CUDA's number for its device, which `CUDA_VISIBLE_DEVICES` can make differ from the machine's.
    fn read_device_names(&self, capture: &mut Capture) -> Result<(), Fault> {
        let mut name = |row: &Row<'_>| {
            if let (Some(device), Some::<String>(name)) = (row.get(0)?, row.get(1)?) {
                capture.name_device(device, &name);
            }
            Ok(())
        };
        let columns = "cudaId, (SELECT name FROM TARGET_INFO_GPU WHERE id = gpuId)";
        self.for_each_row("TARGET_INFO_CUDA_DEVICE", columns, &mut name)?;
        self.for_each_row("TARGET_INFO_GPU", "cuDevice, name", name)
    }
}

/// By the export's own tables `ENUM_CUDA_MEMCPY_OPER` and `ENUM_CUDA_MEM_KIND`.
fn copy(kind: u64, bytes: u64, ends: [Option<i64>; 2]) -> Option<Activity> {
    let route = match kind {
        1 | 3 | 11 => Route::HostToDevice,
        2 | 4 | 12 => Route::DeviceToHost,
        5..=8 => Route::WithinDevice,
        9 => Route::WithinHost,
        10 | 13 => Route::BetweenDevices,
        _ => Route::Unknown,
    };
    let ends = ends.map(|memory| match memory {
        Some(0) => "Pageable",
        Some(1) => "Pinned",
        _ => "",
    });
    Activity::copy(route, bytes, ends)
        .map(|copy| if matches!(kind, 11 | 12) { copy.with(Quirk::Migration) } else { copy })
}

/// The SQL for the text that `column` refers to.
fn string(column: &str) -> String {
    format!("(SELECT value FROM StringIds WHERE id = {column})")
}

/// A global id holds 24 bits of process above 24 bits of thread.
fn process(global_id: u64) -> u64 {
    global_id >> 24 & 0xff_ffff
}

fn number(row: &Row<'_>, column: usize) -> Result<u64, Fault> {
    Ok(row.get::<_, Option<i64>>(column)?.unwrap_or(0).cast_unsigned())
}

fn text<'a>(row: &'a Row<'_>, column: usize) -> Result<&'a str, Fault> {
    Ok(row.get_ref(column)?.as_str().unwrap_or_default())
}

/// From the first two columns.
fn time(row: &Row<'_>) -> Result<Range<u64>, Fault> {
    let (start, end): (i64, i64) = (row.get(0)?, row.get(1)?);
    let cause = match (u64::try_from(start), u64::try_from(end)) {
        (Ok(start), Ok(end)) if start <= end && end <= Time::INPUT_LIMIT.nanos() => return Ok(start..end),
        _ if start < 0 => "has a negative time",
        _ if end < start => "ends before it starts",
        _ => "is over the limit of 100 years",
    };
    Err(Fault::malformed(format!("the event from {start} ns to {end} ns {cause}")))
}

fn truncated() -> Fault {
    Fault::new("the SQLite file is truncated or damaged", COPY_AGAIN)
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => truncated(),
            _ => Self::new(
                format!("cannot read it as an export of Nsight Systems: {error}"),
                "export the report again with `nsys export --type sqlite`, and let that finish",
            ),
        }
    }
}
