//! Numbers, durations and users' text as people read them.

pub use rgpusim_files::printable;

use crate::interval::{Estimate, NoInterval};

/// Three significant digits, and every digit before the point.
pub fn number(value: f64) -> String {
    let scientific = format!("{value:.2e}");
    match scientific.split_once('e').and_then(|(_, exponent)| exponent.parse::<i32>().ok()) {
        _ if value == 0.0 => "0".into(),
        Some(exponent @ -4..) => format!("{value:.*}", (2 - exponent).max(0) as usize),
        _ => scientific,
    }
}

/// A count of jobs, or a mean of such counts.
pub(crate) fn count(value: f64) -> String {
    if value.fract() == 0.0 { value.to_string() } else { number(value) }
}

/// A fraction as a percentage. `0 %` and `100 %` are kept for none and all.
pub(crate) fn percent(share: f64) -> String {
    match (share * 100.0).round() {
        0.0 if share > 1e-9 => "<1 %".into(),
        100.0 if share < 1.0 - 1e-9 => ">99 %".into(),
        rounded => format!("{rounded} %"),
    }
}

/// As [`percent`], with a decimal.
pub(crate) fn fine_percent(share: f64) -> String {
    match (share * 1000.0).round() {
        0.0 if share > 1e-9 => "<0.1 %".into(),
        1000.0 if share < 1.0 - 1e-9 => ">99.9 %".into(),
        rounded => format!("{:.1} %", rounded / 10.0),
    }
}

/// A relative change as a signed percentage, with a decimal while it is small.
pub(crate) fn change(fraction: f64) -> String {
    match fraction * 100.0 {
        percent if percent.abs() < 0.05 => "0.0 %".into(),
        // A whole -100 % would claim that nothing is left.
        percent if percent.abs() < 9.95 || (percent > -100.0 && percent <= -99.5) => format!("{percent:+.1} %"),
        percent => format!("{percent:+.0} %"),
    }
}

/// A relative change with any interval, such as `+19 % [17, 21]`.
pub(crate) fn change_within(estimate: Estimate) -> String {
    let value = change(estimate.value);
    match estimate.interval.map(|ends| ends.map(|end| 100.0 * end)) {
        Ok([low, high]) => {
            // With enough decimals that the ends differ from each other and from zero.
            let least = (high - low).min(low.abs()).min(high.abs());
            let decimals =
                (usize::from(value.contains('.'))..3).find(|&at| least >= 0.1f64.powi(at as i32)).unwrap_or(3);
            format!("{value} [{low:.decimals$}, {high:.decimals$}]")
        }
        Err(NoInterval::Unbounded) => format!("{value} [unbounded]"),
        Err(_) => value,
    }
}

/// Nine significant digits, which drops the noise of floating point and the sign of a zero.
pub fn digits(number: f64) -> String {
    (format!("{number:.8e}").parse().unwrap_or(number) + 0.0).to_string()
}

/// Seconds in the two largest units that matter.
pub fn duration(seconds: f64) -> String {
    let [whole, minutes, hours] = [1.0, 60.0, 3600.0].map(|unit| (seconds / unit).round() as u64);
    match seconds {
        0.0 => "0 s".into(),
        ..0.9995 => format!("{} ms", number(seconds * 1000.0)),
        ..9.95 => format!("{seconds:.1} s"),
        _ if whole < 60 => format!("{whole} s"),
        _ if whole < 3600 => format!("{} min {:02}", whole / 60, whole % 60),
        _ if minutes < 48 * 60 => format!("{} h {:02}", minutes / 60, minutes % 60),
        _ => format!("{} d {} h", hours / 24, hours % 24),
    }
}

/// The items without repeats, in the order of their first appearance.
pub(crate) fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}

/// The first few distinct items, and how many more there are.
pub(crate) fn list(items: impl IntoIterator<Item = String>) -> String {
    const SHOWN: usize = 6;
    let items = distinct(items);
    let separator = if items.iter().any(|item| item.contains(',')) { "; " } else { ", " };
    let shown = items[..items.len().min(SHOWN)].join(separator);
    if items.len() > SHOWN { format!("{shown} and {} more", items.len() - SHOWN) } else { shown }
}

/// Breaks text at spaces into lines that `fit`. A word that is too long keeps a line of its own.
pub(crate) fn wrap(text: &str, fit: impl Fn(&str) -> bool) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if fit(&format!("{line} {word}")) => *line += &format!(" {word}"),
            _ => lines.push(word.into()),
        }
    }
    lines
}

/// An offered load.
pub(crate) fn load(load: f64) -> String {
    if load < 0.1 { number(load) } else { format!("{load:.2}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_carry_when_they_round_up() {
        let seconds = [0.0, 0.25, 4.26, 42.0, 59.6, 190.0, 3599.7, 11_400.0, 7190.0, 273_600.0];
        let words = ["0 s", "250 ms", "4.3 s", "42 s", "1 min 00", "3 min 10", "1 h 00", "3 h 10", "2 h 00", "3 d 4 h"];
        assert_eq!(seconds.map(duration), words);
    }

    #[test]
    fn numbers_keep_three_digits() {
        assert_eq!([41.23, 9.996, 12_345.6, 0.01234, 2e-7].map(number), ["41.2", "10.0", "12346", "0.0123", "2.00e-7"]);
    }

    #[test]
    fn a_little_is_not_none_and_most_is_not_all() {
        assert_eq!([0.0, 0.004, 0.48, 0.996, 1.0].map(percent), ["0 %", "<1 %", "48 %", ">99 %", "100 %"]);
        assert_eq!([0.0004, 0.9254, 0.9996, 1.0].map(fine_percent), ["<0.1 %", "92.5 %", ">99.9 %", "100.0 %"]);
        assert_eq!([0.19, -0.021, -0.0001, -0.997].map(change), ["+19 %", "-2.1 %", "0.0 %", "-99.7 %"]);
    }

    #[test]
    fn control_characters_are_not_printed() {
        assert_eq!(printable("a\nb\u{1b}[2J\u{ffff}"), "a b\u{fffd}[2J\u{fffd}");
    }
}
