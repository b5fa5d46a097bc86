//! What one event means.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::FxBuildHasher;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Reader;
use super::link::{Annotation, AskedCopy};
use crate::timeline::capture::{Activity, Route, Stream, Thread, step_number};
use crate::timeline::collective::{Operation, kernel_kind, tensor_bytes};
use crate::timeline::fault::Fault;
use crate::timeline::numbers::interval;
use crate::timeline::recording::WorkKind;

/// Times are in microseconds.
const UNIT_DIGITS: u32 = 3;

#[derive(Deserialize, Default)]
#[serde(default)]
pub(super) struct Event {
    ph: Option<String>,
    cat: Option<String>,
    name: Option<String>,
    pid: Value,
    tid: Value,
    ts: Option<Box<RawValue>>,
    dur: Option<Box<RawValue>>,
    /// Parsed only for the events that matter, since the others may put anything here.
    args: Option<Box<RawValue>>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Args {
    correlation: Value,
    device: Value,
    stream: Value,
    bytes: Value,
    /// Of a copy, on HIP's call.
    size: Value,
    /// Likewise its `hipMemcpyKind`.
    kind: Value,
    #[serde(rename = "Collective name")]
    collective: Value,
    #[serde(rename = "In msg nelems")]
    elements: Value,
    dtype: Value,
    #[serde(rename = "Group size")]
    group_size: Value,
    #[serde(rename = "Input Dims")]
    input_dimensions: Value,
    #[serde(rename = "Input type")]
    input_types: Value,
}

impl Event {
    pub(super) fn add_to(mut self, reader: &mut Reader) -> Result<(), Fault> {
        if self.ph.as_deref().is_some_and(|phase| phase != "X") {
            return Ok(());
        }
        let mut category = self.cat.take().unwrap_or_default();
        category.make_ascii_lowercase();
        let name = self.name.as_deref().unwrap_or_default();
        match category.as_str() {
            "cuda_runtime" | "cuda_driver" | "runtime" | "driver" => self.add_call(name, reader),
            "kernel" => self.add_work(reader, |args| Ok(Some(kernel(name, args)))),
            "gpu_memset" | "memset" => self.add_work(reader, |_| Ok(Some(Activity::of(WorkKind::Memset)))),
            "gpu_memcpy" | "memcpy" => self.add_work(reader, |args| copy(name, args)),
            // These repeat the host's ranges on the GPU's rows.
            "gpu_user_annotation" => Ok(()),
            _ => self.add_range(name, reader),
        }
    }

    fn add_call(&self, name: &str, reader: &mut Reader) -> Result<(), Fault> {
        let args = self.args()?;
        let correlation = whole(&args.correlation).unwrap_or(0);
        reader.capture.add_call(self.thread(), self.time()?, correlation, name)?;
        if name.starts_with("hip") && name.contains("Memcpy") {
            let route = match whole(&args.kind) {
                Some(1) => Route::HostToDevice,
                Some(2) => Route::DeviceToHost,
                Some(3) => Route::WithinDevice,
                _ => Route::in_name(name),
            };
            let bytes = whole(&args.size).or(whole(&args.bytes)).unwrap_or(0);
            reader.links.copies.push(((self.thread().process, correlation as u32), AskedCopy { route, bytes }));
        }
        Ok(())
    }

    fn add_work(
        &self,
        reader: &mut Reader,
        activity: impl FnOnce(&Args) -> Result<Option<Activity>, Fault>,
    ) -> Result<(), Fault> {
        let args = self.args()?;
        // On the GPU's rows, `pid` is the device and `tid` the stream.
        let device = whole(&args.device).or_else(|| whole(&self.pid)).and_then(|device| device.try_into().ok());
        let device = device.ok_or_else(|| Fault::malformed("this GPU activity has no number in `args.device`"))?;
        let id = identity(if args.stream.is_null() { &self.tid } else { &args.stream });
        let correlation = whole(&args.correlation).unwrap_or(0);
        reader.capture.add_work(Stream { process: 0, device, id }, self.time()?, correlation, activity(&args)?)
    }

    fn add_range(&self, name: &str, reader: &mut Reader) -> Result<(), Fault> {
        if let Some(number) = step_number(name) {
            reader.capture.add_step(self.thread().process, number, self.time()?)?;
        } else if let Some(operation) = name.strip_prefix("nccl:").and_then(Operation::named)
            && let Some(input) = input_bytes(&self.args()?)
        {
            let thread = reader.capture.threads.number(self.thread(), "threads")?;
            reader.links.add_annotation(Annotation { thread, time: self.time()?, operation, input })?;
        }
        Ok(())
    }

    fn thread(&self) -> Thread {
        Thread { process: identity(&self.pid), id: identity(&self.tid) }
    }

    fn time(&self) -> Result<Range<u64>, Fault> {
        let (Some(start), Some(duration)) = (&self.ts, &self.dur) else {
            return Err(Fault::malformed("this event lacks `ts` or `dur`"));
        };
        interval([("ts", start), ("dur", duration)].map(|(key, raw)| (key, raw.get().trim_matches('"'), UNIT_DIGITS)))
    }

    fn args(&self) -> Result<Args, Fault> {
        let Some(args) = &self.args else { return Ok(Args::default()) };
        serde_json::from_str(args.get()).map_err(|_| Fault::malformed("`args` is not an object with distinct keys"))
    }
}

fn kernel(name: &str, args: &Args) -> Activity {
    let sent = || {
        let input = tensor_bytes(whole(&args.elements)?, args.dtype.as_str()?)?;
        Operation::named(args.collective.as_str()?)?.sent(input, whole(&args.group_size)?.try_into().ok()?)
    };
    match (kernel_kind(name), sent()) {
        (WorkKind::Collective, Some(bytes)) => Activity { bytes, ..Activity::of(WorkKind::Exchange) },
        (kind, _) => Activity::of(kind),
    }
}

/// From a name such as `Memcpy HtoD (Pinned -> Device)`.
fn copy(name: &str, args: &Args) -> Result<Option<Activity>, Fault> {
    let bytes = if args.bytes.is_null() { Some(0) } else { whole(&args.bytes) };
    let bytes = bytes.ok_or_else(|| Fault::malformed(format!("`bytes`: `{}` is not a size", args.bytes)))?;
    Ok(Activity::copy(Route::in_name(name), bytes, name.split_once("->").unwrap_or_default().into()))
}

/// The size of all the tensors that an annotation lists.
fn input_bytes(args: &Args) -> Option<u64> {
    let tensors = args.input_dimensions.as_array()?.iter().zip(args.input_types.as_array()?);
    let sizes = tensors.map(|(dimensions, element_type)| {
        let elements = dimensions.as_array()?.iter().try_fold(1, |count, side| whole(side)?.checked_mul(count))?;
        tensor_bytes(elements, element_type.as_str()?)
    });
    sizes.reduce(|sum, size| sum?.checked_add(size?))?
}

/// Tools that rewrite a trace turn `7` into `7.0` or `"7"`.
pub(super) fn whole(value: &Value) -> Option<u64> {
    let from_float =
        || value.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0).map(|number| number as u64);
    value.as_u64().or_else(from_float).or_else(|| value.as_str()?.parse().ok())
}

/// A number for an id, which may also be negative, or text such as `stream 7`.
fn identity(value: &Value) -> u64 {
    whole(value).unwrap_or_else(|| if value.is_null() { 0 } else { FxBuildHasher.hash_one(value) })
}
