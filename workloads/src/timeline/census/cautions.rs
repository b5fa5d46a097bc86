//! What a trace cannot tell, and what looks wrong with it.

use super::Census;
use crate::timeline::numbers::{percent, share, size};
use crate::timeline::quirk::Quirk;
use crate::timeline::recording::Recording;
use crate::timeline::recording::WorkKind::{Collective, DeviceCopy, Download, Upload};
use crate::timeline::sums::COLLECTIVES;

const MOSTLY_IDLE_SHARE: f64 = 0.05;
/// In bytes a second. The upper is about the most that PCIe 3 gives, which the default calibration has.
const USUAL_COPY_RATES: [f64; 2] = [1e9, 13e9];
/// Any window lacks the calls of a little work, which was queued before it.
const NOTABLE_WITHOUT_CALLS: f64 = 0.05;

pub(super) fn cautions(
    census: &Census,
    recording: &Recording,
    work_without_call: usize,
    quirks: &[Quirk],
) -> Vec<String> {
    let findings = [
        missing_calls(census, recording),
        work_without_calls(census, work_without_call, recording.work.len()),
        unsized_copies(census),
        unsized_collectives(census),
        slow_copies(census),
        mostly_idle(census),
    ];
    findings.into_iter().flatten().chain(quirks.iter().map(|quirk| quirk.caution())).collect()
}

/// The cautions that still hold once an import has replaced the copies' times, or has not.
pub(in crate::timeline) fn lasting(census: &Census, has_own_copy_rate: bool, is_figures_only: bool) -> Vec<String> {
    let mended = slow_copies(census).filter(|_| has_own_copy_rate || is_figures_only);
    let kept = census.cautions.iter().filter(|&caution| Some(caution) != mended.as_ref());
    kept.cloned().chain(fast_copies(census).filter(|_| is_figures_only)).collect()
}

fn missing_calls(census: &Census, recording: &Recording) -> Option<String> {
    let issues_work = |name: &String| ["Launch", "Memcpy", "Memset"].iter().any(|word| name.contains(word));
    if census.calls == 0 {
        Some("the trace has no API calls, so one is assumed for each kernel and copy; remoting will cost more".into())
    } else if recording.names.iter().all(issues_work) {
        Some("only launches, copies and memsets were recorded, so any waits and queries are missing".into())
    } else {
        None
    }
}

fn work_without_calls(census: &Census, count: usize, all: usize) -> Option<String> {
    let place = if census.window.is_some() { "window" } else { "trace" };
    (count as f64 > NOTABLE_WITHOUT_CALLS * all as f64).then(|| {
        format!("the {place} lacks the call of {count} of its {all} GPU activities; remoting is charged only for the calls that it has")
    })
}

fn unsized_copies(census: &Census) -> Option<String> {
    let (count, all) = (census.sums.unsized_copies, census.sums.count(&[Upload, Download, DeviceCopy]));
    (count > 0).then(|| format!("the trace gives no size for {count} of {all} copies, which count as 0 bytes"))
}

fn unsized_collectives(census: &Census) -> Option<String> {
    let (count, all) = (census.sums.count(&[Collective]), census.sums.count(COLLECTIVES));
    (count > 0).then(|| {
        format!(
            "the trace gives no size for {count} of {all} collectives, which count as plain kernels; torch.profiler \
             gives sizes with `record_shapes=True`"
        )
    })
}

/// In bytes a second.
fn copy_rate(census: &Census) -> Option<f64> {
    let [bytes, nanos] = census.sums.large_copies;
    (nanos > 0.0).then(|| 1e9 * bytes / nanos)
}

fn slow_copies(census: &Census) -> Option<String> {
    let rate = size(copy_rate(census).filter(|&rate| rate < USUAL_COPY_RATES[0])? as u64);
    Some(format!(
        "large copies ran at only {rate}/s, far below PCIe's usual rate, which hides what a link costs unless it is \
         imported with `--copy-rate`"
    ))
}

fn fast_copies(census: &Census) -> Option<String> {
    let rate = size(copy_rate(census).filter(|&rate| rate > USUAL_COPY_RATES[1])? as u64);
    Some(format!(
        "its copies ran at {rate}/s, but as figures they go at the calibration's PCIe rate; under a slower one, remoting \
         seems to cost it less"
    ))
}

fn mostly_idle(census: &Census) -> Option<String> {
    let busy = share(census.sums.busy.total(), census.span);
    (busy < MOSTLY_IDLE_SHARE).then(|| {
        format!(
            "the GPU is busy for only {} of the span; if the rest is start-up, choose a window with --step, or --from \
             and --to",
            percent(busy)
        )
    })
}
