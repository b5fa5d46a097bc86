//! Cuts a recording to the chosen steps and times, and moves its clock to their start.

use std::ops::Range;

use rgpusim_sim::{Coverage, Time};

use super::Choice;
use super::choose::Chosen;
use super::fault::Fault;
use super::numbers::{duration, runs};
use super::recording::{Call, Recording, Work};

const MAX_SPAN_DAYS: u64 = 30;
/// The ratios between the work that steps issue and that which runs during them, from which to warn and to refuse.
const LEAD_LIMITS: [f64; 2] = [1.1, 2.0];

/// A part of a trace.
pub(super) struct Window {
    /// From the first call or GPU activity.
    pub(super) time: Range<Time>,
    /// The GPU-busy time of the whole trace.
    pub(super) whole_busy: Time,
    /// A caution, if the GPU ran other work in the chosen steps than they issued.
    pub(super) lead: Option<String>,
}

/// Leaves the work in the order of its start. The result is `None` if no window was asked for.
pub(super) fn cut(chosen: &mut Chosen, choice: &Choice) -> Result<Option<Window>, Fault> {
    let widen = |range: &mut Range<u64>, start, end| *range = range.start.min(start)..range.end.max(end);
    let mut gpu = Range { start: u64::MAX, end: 0 };
    chosen.recording.work.for_each(|work| widen(&mut gpu, work.start, work.end))?;
    let mut whole = gpu.clone();
    chosen.recording.calls.for_each(|call| widen(&mut whole, call.start, call.end))?;

    let is_asked = choice.steps.is_some() || choice.from.is_some() || choice.to.is_some();
    let kept = bounds(chosen, choice, &whole)?;
    if kept.end.saturating_sub(kept.start) > MAX_SPAN_DAYS * 86_400 * Time::SECOND.nanos() {
        let cause =
            format!("the trace spans more than the limit of {MAX_SPAN_DAYS} days, so some of its times are wrong");
        return Err(Fault::new(cause, "record the run again, or choose a sound part with --step, or --from and --to"));
    }
    let is_empty = is_asked && kept.is_empty();
    let is_whole_steps = choice.steps.is_some() && choice.from.is_none() && choice.to.is_none();
    let lead = if is_whole_steps && !is_empty { check_lead(&mut chosen.recording, &kept)? } else { None };
    chosen.recording.work.sort_by_key(|work| (work.start, work.end, work.stream))?;
    let mut whole_busy = Coverage::default();
    if is_asked {
        chosen.recording.work.for_each(|work| work.cover(&mut whole_busy))?;
    }
    if !is_empty {
        clip(&mut chosen.recording, &kept, whole.end)?;
    }
    if is_empty || chosen.recording.work.is_empty() {
        let [from, to] = [gpu.start, gpu.end].map(|time| duration(time - whole.start));
        let help = format!("the GPU works from {from} to {to}; choose --step, or --from and --to, to overlap that");
        return Err(Fault::new(format!("device {} has no GPU activity in the chosen window", chosen.device), help));
    }
    let [from, to] = [kept.start, kept.end].map(|time| Time::from_nanos(time - whole.start));
    Ok(is_asked.then_some(Window { time: from..to, whole_busy: whole_busy.total(), lead }))
}

/// A step is a range on the host's clock, so it stands for the program only if the GPU is as far behind at both ends.
fn check_lead(recording: &mut Recording, steps: &Range<u64>) -> Result<Option<String>, Fault> {
    let (mut issued, mut called, mut uncalled) = (Time::ZERO, Time::ZERO, Time::ZERO);
    recording.sort_by_correlation()?;
    recording.pair(|work, call| {
        let ran = if call.is_some() { &mut called } else { &mut uncalled };
        *ran = *ran + Time::from_nanos(work.end.min(steps.end).saturating_sub(work.start.max(steps.start)));
        if call.is_some_and(|call| steps.contains(&call.start)) {
            issued = issued + Time::from_nanos(work.end - work.start);
        }
        Ok(())
    })?;
    // Work without a call may or may not stand for what the steps leave behind.
    let (issued, ran) = (issued.nanos(), issued.clamp(called, called + uncalled).nanos());
    let ratio = issued.max(ran) as f64 / issued.min(ran).max(1) as f64;
    let (issued, ran) = (duration(issued), duration(ran));
    let cause =
        format!("the host runs ahead of the GPU: these steps issue {issued} of work, and {ran} runs during them");
    if ratio > LEAD_LIMITS[1] {
        return Err(Fault::new(cause, "choose more steps, or leave out --step; --from and --to cut by time alone"));
    }
    Ok((ratio > LEAD_LIMITS[0]).then(|| format!("{cause}; more steps would even that out")))
}

/// On the trace's clock. It may be empty or reversed.
fn bounds(chosen: &Chosen, choice: &Choice, whole: &Range<u64>) -> Result<Range<u64>, Fault> {
    if let (Some(from), Some(to)) = (choice.from, choice.to)
        && from >= to
    {
        let cause = format!("--from {} is not before --to {}", duration(from.nanos()), duration(to.nanos()));
        return Err(Fault::new(cause, "give the window's start to --from, and its end to --to"));
    }
    let on_clock = |time: Time| whole.start.saturating_add(time.nanos());
    let mut kept = choice.from.map_or(whole.start, on_clock)..choice.to.map_or(whole.end, on_clock).min(whole.end);
    if let Some(steps) = &choice.steps {
        let help = || match runs(chosen.steps.keys().copied()) {
            known if known.is_empty() => {
                "it has no ranges named `ProfilerStep#N`; choose a window with --from and --to".to_owned()
            }
            known => format!("give --step some of these: {known}"),
        };
        let step = |number| {
            chosen.steps.get(number).ok_or_else(|| Fault::new(format!("the trace has no step {number}"), help()))
        };
        if steps.is_empty() {
            return Err(Fault::new(format!("step {} comes after step {}", steps.start(), steps.end()), help()));
        }
        kept = kept.start.max(step(steps.start())?.start)..kept.end.min(step(steps.end())?.end);
    }
    Ok(kept)
}

fn clip(recording: &mut Recording, window: &Range<u64>, trace_end: u64) -> Result<(), Fault> {
    let clip = |start: &mut u64, end: &mut u64| {
        // An instant on the edge between two windows belongs to the later one.
        let is_instant_inside = start == end && (window.contains(start) || *start == trace_end && *start == window.end);
        let overlaps = *start < window.end && *end > window.start;
        [*start, *end] = [*start, *end].map(|time| time.clamp(window.start, window.end) - window.start);
        overlaps || is_instant_inside
    };
    let (mut thread, mut stream) = (renumbering(), renumbering());
    recording.calls = recording.calls.filter_map(|mut call| {
        clip(&mut call.start, &mut call.end).then(|| Call { thread: thread(call.thread), ..call })
    })?;
    recording.work = recording.work.filter_map(|mut work| {
        let Work { start, end, bytes, .. } = work;
        let is_kept = clip(&mut work.start, &mut work.end);
        if let Some(part) = (u128::from(bytes) * u128::from(work.end - work.start)).checked_div((end - start).into()) {
            // Zero would say that the size is unknown.
            work.bytes = (part as u64).max(bytes.min(1));
        }
        is_kept.then(|| Work { stream: stream(work.stream), ..work })
    })?;
    recording.span = window.end - window.start;
    Ok(())
}

/// Closes the gaps that dropped threads or streams left.
fn renumbering() -> impl FnMut(u16) -> u16 {
    let (mut new_numbers, mut count) = (vec![None; 1 << u16::BITS], 0);
    move |number| {
        *new_numbers[usize::from(number)].get_or_insert_with(|| {
            count += 1;
            count - 1
        })
    }
}
