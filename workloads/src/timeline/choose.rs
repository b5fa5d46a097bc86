//! Narrows a capture to one process on one device.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::Choice;
use super::capture::{Capture, Stream};
use super::cautions::Quirk;
use super::fault::Fault;
use super::numbers::list;
use super::recording::{Call, Recording, Work};

pub(super) struct Chosen {
    /// On the trace's clock until the window is cut.
    pub(super) recording: Recording,
    pub(super) device: u32,
    pub(super) device_name: Option<String>,
    pub(super) other_devices: Vec<u32>,
    /// Zero if the trace does not tell.
    pub(super) process: u64,
    pub(super) other_processes: Vec<u64>,
    pub(super) steps: BTreeMap<u64, Range<u64>>,
    pub(super) quirks: Vec<Quirk>,
}

pub(super) fn choose(mut capture: Capture, choice: &Choice) -> Result<Chosen, Fault> {
    let streams = &capture.streams.items;
    let devices: BTreeSet<u32> = streams.iter().map(|stream| stream.device).collect();
    let processes: BTreeSet<u64> = streams.iter().map(|stream| stream.process).collect();
    if let Some(device) = choice.device.filter(|device| !devices.contains(device)) {
        let help = format!("give --device one of these: {}", list(&devices));
        return Err(Fault::new(format!("device {device} has no GPU activity in this trace"), help));
    }
    let (device, process) = busiest(&capture, choice).ok_or_else(|| {
        let on_device = streams.iter().filter(|stream| choice.device.is_none_or(|device| device == stream.device));
        let known = on_device.map(|stream| stream.process).filter(|&process| process != 0);
        let help = match list(known.collect::<BTreeSet<_>>()) {
            known if known.is_empty() => "leave out --process: this trace names none".to_owned(),
            known => format!("give --process one of these: {known}"),
        };
        let place = choice.device.map_or("in this trace".to_owned(), |device| format!("on device {device}"));
        Fault::new(format!("process {} has no GPU activity {place}", choice.process.unwrap_or(0)), help)
    })?;
    keep(&mut capture, device, process);
    let steps = capture.steps.into_iter().filter(|((owner, _), _)| *owner == process);
    let quirks = capture.quirks.into_iter().filter(|&(place, _)| place == device).map(|(_, quirk)| quirk);
    Ok(Chosen {
        recording: capture.recording,
        device,
        device_name: capture.device_names.remove(&device),
        other_devices: devices.into_iter().filter(|&other| other != device).collect(),
        process,
        other_processes: processes.into_iter().filter(|&other| other != process).collect(),
        steps: steps.map(|((_, number), time)| (number, time)).collect(),
        quirks: quirks.chain(capture.has_lost_events.then_some(Quirk::LostEvents)).collect(),
    })
}

/// The lowest device that `choice` allows, and the allowed process whose work on it adds up to the most time.
fn busiest(capture: &Capture, choice: &Choice) -> Option<(u32, u64)> {
    let mut times = BTreeMap::<(u32, u64), u128>::new();
    for work in &capture.recording.work {
        let Stream { device, process, .. } = capture.streams.items[usize::from(work.stream)];
        if choice.device.is_none_or(|wanted| wanted == device) && choice.process.is_none_or(|wanted| wanted == process)
        {
            *times.entry((device, process)).or_default() += u128::from(work.end - work.start);
        }
    }
    times.into_iter().min_by_key(|&((device, _), time)| (device, Reverse(time))).map(|(key, _)| key)
}

fn keep(capture: &mut Capture, device: u32, process: u64) {
    let Capture { recording: Recording { calls, work, .. }, threads, streams, .. } = capture;
    let stream = |work: &Work| streams.items[usize::from(work.stream)];
    work.retain(|work| stream(work).process == process);
    calls.retain(|call| threads.items[usize::from(call.thread)].process == process);

    // Of the work of one call, that on our device comes first.
    work.sort_unstable_by_key(|work| (work.correlation, stream(work).device != device));
    let issues_here = |call: &Call| {
        let first = work.get(work.partition_point(|work| work.correlation < call.correlation))?;
        (first.correlation == call.correlation && call.correlation != 0).then(|| stream(first).device == device)
    };
    // For each thread: `None` if it issued no work, else whether any was for our device.
    let mut thread_issues_here = vec![None; threads.items.len()];
    calls.retain(|call| {
        let (here, so_far) = (issues_here(call), &mut thread_issues_here[usize::from(call.thread)]);
        *so_far = here.max(*so_far);
        here != Some(false)
    });
    calls.retain(|call| thread_issues_here[usize::from(call.thread)] != Some(false));
    work.retain(|work| stream(work).device == device);
}
