//! Numbers and tables as people read them.

/// Three significant digits, and every digit before the point.
pub fn number(value: f64) -> String {
    let scientific = format!("{value:.2e}");
    match scientific.split_once('e').and_then(|(_, exponent)| exponent.parse::<i32>().ok()) {
        _ if value == 0.0 => "0".into(),
        Some(exponent @ -4..) => format!("{value:.*}", (2 - exponent).max(0) as usize),
        _ => scientific,
    }
}

/// A [`number`] without the zeros that end it.
pub fn figure(value: f64) -> String {
    let text = number(value);
    if text.contains('.') && !text.contains('e') {
        text.trim_end_matches('0').trim_end_matches('.').into()
    } else {
        text
    }
}

/// Nine significant digits, which drops the noise of floating point and the sign of a zero.
pub fn digits(number: f64) -> String {
    (format!("{number:.8e}").parse().unwrap_or(number) + 0.0).to_string()
}

/// `1 job`, `2 jobs`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few items, and how many more there are: `a, b and 7 more`.
pub fn some_of(items: impl IntoIterator<Item = impl ToString>, most: usize, separator: &str) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(separator);
    match items.count() {
        0 => shown,
        more => format!("{shown}{}and {more} more", if separator == "\n" { separator } else { " " }),
    }
}

/// A fraction as a percentage, with a decimal. `0 %` and `100 %` are kept for none and all.
pub fn percent(share: f64) -> String {
    percentage(share, usize::from(share.abs().min((share - 1.0).abs()) > 1e-9))
}

/// The same with no decimal.
pub fn whole_percent(share: f64) -> String {
    percentage(share, 0)
}

/// A relative change as a signed percentage, with a decimal while it is small.
pub fn change(fraction: f64) -> String {
    match fraction * 100.0 {
        percent if percent.abs() < 0.05 => "0.0 %".into(),
        // A whole -100 % would claim that nothing is left.
        percent if percent.abs() < 9.95 || (percent > -100.0 && percent <= -99.5) => format!("{percent:+.1} %"),
        percent => format!("{percent:+.0} %"),
    }
}

fn percentage(share: f64, decimals: usize) -> String {
    let step = 0.1f64.powi(decimals as i32);
    let (sign, shown) = match (share * 100.0 / step).round() * step {
        0.0 if share > 1e-9 => ("<", step),
        rounded if rounded > 100.0 - step / 2.0 && share < 1.0 - 1e-9 => (">", 100.0 - step),
        rounded => ("", rounded + 0.0),
    };
    format!("{sign}{shown:.decimals$} %")
}

/// Three digits up to a minute, and then the two largest units that matter.
pub fn duration(seconds: f64) -> String {
    let [whole, minutes, hours] = [1.0, 60.0, 3600.0].map(|unit| (seconds / unit).round() as u64);
    let with = |large: String, rest: u64| if rest == 0 { large } else { format!("{large} {rest:02}") };
    match seconds {
        0.0 => "0 s".into(),
        ..59.95 => scaled(seconds * 1e9, &["ns", "us", "ms", "s"]),
        _ if whole < 3600 => with(format!("{} min", whole / 60), whole % 60),
        _ if minutes < 48 * 60 => with(format!("{} h", minutes / 60), minutes % 60),
        _ if hours.is_multiple_of(24) => format!("{} d", hours / 24),
        _ => format!("{} d {} h", hours / 24, hours % 24),
    }
}

/// Bytes to three digits.
pub fn size(bytes: u64) -> String {
    scaled(bytes as f64, &["B", "kB", "MB", "GB", "TB"])
}

/// In the largest of `units` that is reached. Each is a thousand of the one before.
fn scaled(count: f64, units: &[&str]) -> String {
    let step = (1..units.len()).take_while(|&step| count >= 0.9995 * 1000f64.powi(step as i32)).count();
    format!("{} {}", figure(count / 1000f64.powi(step as i32)), units[step])
}

/// A line for each row, with two spaces between columns. The columns that are `flush_left` are so, and the others right.
pub fn aligned(rows: &[impl AsRef<[String]>], flush_left: impl Fn(usize) -> bool) -> Vec<String> {
    let mut widths = Vec::new();
    for row in rows.iter().map(AsRef::as_ref) {
        widths.resize(widths.len().max(row.len()), 0);
        widths.iter_mut().zip(row).for_each(|(width, cell)| *width = cell.chars().count().max(*width));
    }
    let cell = |(column, cell): (usize, &String)| match widths[column] {
        width if flush_left(column) => format!("{cell:<width$}  "),
        width => format!("{cell:>width$}  "),
    };
    rows.iter().map(|row| row.as_ref().iter().enumerate().map(cell).collect::<String>().trim_end().into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_carry_when_they_round_up() {
        let seconds = [0.0, 1.5e-6, 0.25, 0.99996, 42.34, 59.96, 190.0, 3599.7, 11_400.0, 7190.0, 273_600.0, 259_100.0];
        let words =
            ["0 s", "1.5 us", "250 ms", "1 s", "42.3 s", "1 min", "3 min 10", "1 h", "3 h 10", "2 h", "3 d 4 h", "3 d"];
        assert_eq!(seconds.map(duration), words);
    }

    #[test]
    fn numbers_keep_three_digits() {
        assert_eq!([41.23, 9.996, 12_345.6, 0.01234, 2e-7].map(number), ["41.2", "10.0", "12346", "0.0123", "2.00e-7"]);
        assert_eq!([9.996, 1200.0, 0.5, 2e-10].map(figure), ["10", "1200", "0.5", "2.00e-10"]);
    }

    #[test]
    fn a_little_is_not_none_and_most_is_not_all() {
        assert_eq!([0.0, 0.004, 0.48, 0.996, 1.0].map(whole_percent), ["0 %", "<1 %", "48 %", ">99 %", "100 %"]);
        let words = ["<0.1 %", "92.5 %", "50.0 %", ">99.9 %", "100 %", "250.0 %"];
        assert_eq!([0.0004, 0.9254, 0.5001, 0.9996, 1.0, 2.5].map(percent), words);
    }

    #[test]
    fn a_small_change_keeps_a_decimal() {
        assert_eq!([0.19, -0.021, -0.0001, -0.997].map(change), ["+19 %", "-2.1 %", "0.0 %", "-99.7 %"]);
    }

    #[test]
    fn columns_line_up_by_characters() {
        let rows = [["µs", "1", "a"], ["total", "100", ""]].map(|row| row.map(String::from));
        assert_eq!(aligned(&rows, |column| column != 1), ["µs       1  a", "total  100"]);
    }
}
