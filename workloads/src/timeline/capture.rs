//! Everything that a reader found, for all processes and devices.
//!
//! Events are stored as a [`Recording`] holds them, but on the trace's clock. Their `thread` and `stream` lead to
//! their process and device, so choosing a part needs no second copy.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::api::plain_name;
use super::fault::{Fault, RECORD_LESS};
use super::quirk::Quirk;
use super::recording::{Call, HostMemory, Recording, Work, WorkKind};

const MAX_EVENTS: usize = 100_000_000;
const MAX_STEPS: usize = 1_000_000;
const MAX_NAME_BYTES: usize = 256;
const MAX_WORK_BYTES: u64 = 1 << 50;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Thread {
    pub(super) process: u64,
    pub(super) id: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Stream {
    /// Zero if the trace does not tell.
    pub(super) process: u64,
    pub(super) device: u32,
    pub(super) id: u64,
}

/// What a piece of GPU work was.
#[derive(Debug, Clone, Copy)]
pub(super) struct Activity {
    pub(super) kind: WorkKind,
    pub(super) bytes: u64,
    pub(super) memory: HostMemory,
    pub(super) quirk: Option<Quirk>,
}

/// The ends of a copy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    HostToDevice,
    DeviceToHost,
    WithinDevice,
    BetweenDevices,
    WithinHost,
    Unknown,
}

impl Route {
    /// From a name such as `Memcpy HtoD`, in which `A` is an array on the device, or ROCm's `CopyHostToDevice`.
    pub(super) fn in_name(name: &str) -> Self {
        const WORDS: [(Route, &[&str]); 5] = [
            (Route::HostToDevice, &["HtoD", "HtoA", "HostToDevice"]),
            (Route::DeviceToHost, &["DtoH", "AtoH", "DeviceToHost"]),
            (Route::WithinDevice, &["DtoD", "DtoA", "AtoD", "AtoA", "DeviceToDevice"]),
            (Route::BetweenDevices, &["PtoP"]),
            (Route::WithinHost, &["HtoH", "HostToHost"]),
        ];
        let found = WORDS.iter().find(|(_, words)| words.iter().any(|word| name.contains(word)));
        found.map_or(Self::Unknown, |&(route, _)| route)
    }
}

impl Activity {
    pub(super) fn of(kind: WorkKind) -> Self {
        Self { kind, bytes: 0, memory: HostMemory::Unknown, quirk: None }
    }

    /// `None` for a copy that does not involve the GPU. `ends` describe the source and the destination.
    pub(super) fn copy(route: Route, bytes: u64, ends: [&str; 2]) -> Option<Self> {
        let (kind, host, quirk) = match route {
            Route::HostToDevice => (WorkKind::Upload, ends[0], None),
            Route::DeviceToHost => (WorkKind::Download, ends[1], None),
            Route::WithinDevice => (WorkKind::DeviceCopy, "", None),
            Route::BetweenDevices => (WorkKind::DeviceCopy, "", Some(Quirk::PeerCopy)),
            Route::Unknown => (WorkKind::DeviceCopy, "", Some(Quirk::UnknownRoute)),
            Route::WithinHost => return None,
        };
        let memory = match host {
            _ if host.contains("Pinned") => HostMemory::Pinned,
            _ if host.contains("Pageable") => HostMemory::Pageable,
            _ => HostMemory::Unknown,
        };
        Some(Self { kind, bytes, memory, quirk })
    }

    pub(super) fn with(self, quirk: Quirk) -> Self {
        Self { quirk: Some(quirk), ..self }
    }
}

/// Numbers things from zero, in the order of their first appearance.
#[derive(Default)]
pub(super) struct Numbering<T> {
    pub(super) items: Vec<T>,
    numbers: FxHashMap<T, u16>,
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    pub(super) fn number(&mut self, item: T, plural: &str) -> Result<u16, Fault> {
        if let Some(&number) = self.numbers.get(&item) {
            return Ok(number);
        }
        check_room(self.items.len(), u16::MAX.into(), plural)?;
        let number = self.items.len() as u16;
        self.items.push(item.clone());
        self.numbers.insert(item, number);
        Ok(number)
    }
}

pub(super) fn check_room(count: usize, limit: usize, plural: &str) -> Result<(), Fault> {
    if count < limit {
        return Ok(());
    }
    Err(Fault::new(format!("the trace has more than the limit of {limit} {plural}"), RECORD_LESS))
}

#[derive(Default)]
pub(super) struct Capture {
    pub(super) recording: Recording,
    pub(super) threads: Numbering<Thread>,
    pub(super) streams: Numbering<Stream>,
    /// By process and number.
    pub(super) steps: BTreeMap<(u64, u64), Range<u64>>,
    pub(super) device_names: BTreeMap<u32, String>,
    /// By device.
    pub(super) quirks: BTreeSet<(u32, Quirk)>,
    /// The profiler says that it dropped some.
    pub(super) has_lost_events: bool,
    names: Numbering<String>,
}

impl Capture {
    /// Correlation ids keep their low 32 bits, which are all that CUPTI has.
    pub(super) fn add_call(
        &mut self,
        thread: Thread,
        time: Range<u64>,
        correlation: u64,
        name: &str,
    ) -> Result<(), Fault> {
        self.check_events()?;
        check_room(name.len(), MAX_NAME_BYTES, "bytes in the name of a call")?;
        let name = self.names.number(plain_name(name).to_owned(), "names of calls")?;
        self.recording.names.extend_from_slice(&self.names.items[self.recording.names.len()..]);
        let thread = self.threads.number(thread, "threads")?;
        let correlation = correlation as u32;
        self.recording.calls.push(Call { start: time.start, end: time.end, correlation, name, thread })
    }

    /// An `activity` of `None` is a copy within the host, which is only noted.
    pub(super) fn add_work(
        &mut self,
        stream: Stream,
        time: Range<u64>,
        correlation: u64,
        activity: Option<Activity>,
    ) -> Result<(), Fault> {
        let Some(Activity { kind, bytes, memory, quirk }) = activity else {
            self.quirks.insert((stream.device, Quirk::HostCopy));
            return Ok(());
        };
        self.check_events()?;
        if bytes > MAX_WORK_BYTES {
            return Err(Fault::malformed(format!("a size of {bytes} bytes is over the limit of 1,024 TiB")));
        }
        self.quirks.extend(quirk.map(|quirk| (stream.device, quirk)));
        let stream = self.streams.number(stream, "streams")?;
        let correlation = correlation as u32;
        self.recording.work.push(Work { start: time.start, end: time.end, bytes, correlation, stream, kind, memory })
    }

    pub(super) fn add_step(&mut self, process: u64, number: u64, time: Range<u64>) -> Result<(), Fault> {
        check_room(self.steps.len(), MAX_STEPS, "steps")?;
        let step = self.steps.entry((process, number)).or_insert(time.clone());
        *step = step.start.min(time.start)..step.end.max(time.end);
        Ok(())
    }

    pub(super) fn name_device(&mut self, device: u32, name: &str) {
        self.device_names.entry(device).or_insert_with(|| name[..name.floor_char_boundary(MAX_NAME_BYTES)].to_owned());
    }

    fn check_events(&self) -> Result<(), Fault> {
        check_room(self.recording.calls.len() + self.recording.work.len(), MAX_EVENTS, "calls and GPU activities")
    }
}

/// The number in `ProfilerStep#N`, after which PyTorch's NVTX ranges may say more.
pub(super) fn step_number(name: &str) -> Option<u64> {
    name.strip_prefix("ProfilerStep#")?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
