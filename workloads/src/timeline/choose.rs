//! Narrows a capture to one process on one device.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::Choice;
use super::capture::{Capture, Stream};
use super::fault::Fault;
use super::numbers::list;
use super::quirk::Quirk;
use super::recording::{Recording, Work};
use super::tape::Tape;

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

/// In nanoseconds. An event at zero, this long before all others, has lost its time stamp.
const UNTIMED_GAP: u64 = 1_000_000_000;

pub(super) fn choose(mut capture: Capture, choice: &Choice) -> Result<Chosen, Fault> {
    let untimed = drop_untimed(&mut capture.recording)?;
    let streams = &capture.streams.items;
    let devices: BTreeSet<u32> = streams.iter().map(|stream| stream.device).collect();
    let processes: BTreeSet<u64> = streams.iter().map(|stream| stream.process).collect();
    if let Some(device) = choice.device.filter(|device| !devices.contains(device)) {
        let help = format!("give --device one of these: {}", list(&devices));
        return Err(Fault::new(format!("device {device} has no GPU activity in this trace"), help));
    }
    let (device, process) = busiest(&capture, choice)?.ok_or_else(|| {
        let on_device = streams.iter().filter(|stream| choice.device.is_none_or(|device| device == stream.device));
        let known = on_device.map(|stream| stream.process).filter(|&process| process != 0);
        let help = match list(known.collect::<BTreeSet<_>>()) {
            known if known.is_empty() => "leave out --process: this trace names none".to_owned(),
            known => format!("give --process one of these: {known}"),
        };
        let place = choice.device.map_or("in this trace".to_owned(), |device| format!("on device {device}"));
        Fault::new(format!("process {} has no GPU activity {place}", choice.process.unwrap_or(0)), help)
    })?;
    if devices.len() > 1 || processes.len() > 1 || capture.threads.items.iter().any(|thread| thread.process != process)
    {
        keep(&mut capture, device, process)?;
    }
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
        quirks: quirks.chain(capture.has_lost_events.then_some(Quirk::LostEvents)).chain(untimed).collect(),
    })
}

fn drop_untimed(Recording { calls, work, .. }: &mut Recording) -> Result<Option<Quirk>, Fault> {
    let (mut count, mut first) = (0, None::<u64>);
    let mut see = |start: u64| match start {
        0 => count += 1,
        _ => first = Some(first.map_or(start, |first| first.min(start))),
    };
    calls.for_each(|call| see(call.start))?;
    work.for_each(|work| see(work.start))?;
    if count == 0 || first < Some(UNTIMED_GAP) {
        return Ok(None);
    }
    *calls = calls.filter_map(|call| (call.start > 0).then_some(call))?;
    *work = work.filter_map(|work| (work.start > 0).then_some(work))?;
    if work.is_empty() {
        return Err(Fault::new("every GPU activity has a time stamp of zero", "record again"));
    }
    Ok(Some(Quirk::Untimed(count)))
}

/// The lowest device that `choice` allows, and the allowed process whose work on it adds up to the most time.
fn busiest(capture: &Capture, choice: &Choice) -> Result<Option<(u32, u64)>, Fault> {
    let mut times = BTreeMap::<(u32, u64), u128>::new();
    capture.recording.work.for_each(|work| {
        let Stream { device, process, .. } = capture.streams.items[usize::from(work.stream)];
        if choice.device.is_none_or(|wanted| wanted == device) && choice.process.is_none_or(|wanted| wanted == process)
        {
            *times.entry((device, process)).or_default() += u128::from(work.end - work.start);
        }
    })?;
    Ok(times.into_iter().min_by_key(|&((device, _), time)| (device, Reverse(time))).map(|(key, _)| key))
}

fn keep(capture: &mut Capture, device: u32, process: u64) -> Result<(), Fault> {
    let Capture { recording: Recording { calls, work, .. }, threads, streams, .. } = capture;
    let stream = |work: &Work| streams.items[usize::from(work.stream)];
    *work = work.filter_map(|work| (stream(&work).process == process).then_some(work))?;
    *calls = calls.filter_map(|call| (threads.items[usize::from(call.thread)].process == process).then_some(call))?;

    // Of the work of one call, that on our device comes first.
    work.sort_by_key(|work| (work.correlation, stream(work).device != device))?;
    calls.sort_by_key(|call| call.correlation)?;
    // For each thread: `None` if it issued no work, else whether any was for our device.
    let (mut thread_issues_here, mut kept) = (vec![None; threads.items.len()], Tape::default());
    let (mut all_calls, mut all_work) = (calls.read()?, work.read()?);
    while let Some(call) = all_calls.next()? {
        while all_work.next_if(|work| work.correlation < call.correlation)?.is_some() {}
        let first = all_work.peek().filter(|work| work.correlation == call.correlation && call.correlation != 0);
        let (here, thread) = (first.map(|work| stream(work).device == device), usize::from(call.thread));
        thread_issues_here[thread] = here.max(thread_issues_here[thread]);
        if here != Some(false) {
            kept.push(call)?;
        }
    }
    *calls = kept.filter_map(|call| (thread_issues_here[usize::from(call.thread)] != Some(false)).then_some(call))?;
    *work = work.filter_map(|work| (stream(&work).device == device).then_some(work))?;
    Ok(())
}
