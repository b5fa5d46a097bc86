//! The numbers of a trace: read exactly, and written for people.

use std::collections::BTreeSet;
use std::ops::Range;

use rgpusim_sim::{Time, parse_amount};

use rgpusim_units::words;
pub(super) use rgpusim_units::words::{percent, size};

use super::fault::Fault;

/// Nanoseconds from a decimal count of units of 10^`digits` ns. An `f64` would round a Unix time stamp to 256 ns.
pub(super) fn nanoseconds(field: &str, text: &str, digits: u32) -> Result<u64, Fault> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let unit = 10u64.pow(digits);
    let nanos = match whole.parse::<u64>() {
        Ok(whole) if fraction.bytes().all(|byte| byte.is_ascii_digit()) => {
            let padded = fraction.bytes().map(|byte| u64::from(byte - b'0')).chain(std::iter::repeat(0));
            let tenths = padded.take(digits as usize + 1).fold(0, |sum, digit| 10 * sum + digit);
            whole.saturating_mul(unit).saturating_add((tenths + 5) / 10)
        }
        _ => (amount(field, text)? * unit as f64).round() as u64,
    };
    if nanos > Time::INPUT_LIMIT.nanos() {
        return Err(Fault::malformed(format!("`{field}`: `{text}` is over the limit of 100 years")));
    }
    Ok(nanos)
}

/// From the texts of a start and a duration, each with its field's name and its unit as for [`nanoseconds`].
pub(super) fn interval(times: [(&str, &str, u32); 2]) -> Result<Range<u64>, Fault> {
    let [start, duration] = times.map(|(field, text, digits)| nanoseconds(field, text, digits));
    let start = start?;
    Ok(start..start + duration?)
}

pub(super) fn amount(field: &str, text: &str) -> Result<f64, Fault> {
    parse_amount(text).map_err(|cause| Fault::malformed(format!("`{field}`: {cause}")))
}

pub(super) fn duration(nanos: u64) -> String {
    words::duration(nanos as f64 / 1e9)
}

pub(super) fn share(part: Time, whole: Time) -> f64 {
    part.nanos() as f64 / whole.nanos().max(1) as f64
}

/// The first few items, and how many more there are.
pub(super) fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    words::some_of(items, 16, ", ")
}

/// Such as `1 to 4, 9`.
pub(super) fn runs(numbers: impl IntoIterator<Item = u64>) -> String {
    let numbers = Vec::from_iter(BTreeSet::from_iter(numbers));
    list(numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, _, .., last] => format!("{first} to {last}"),
        _ => list(run),
    }))
}
