//! Dates and clock-style durations, as logs write them.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::strtime;
use jiff::tz::Offset;
use rgpusim_sim::Time;

/// The time since 1970 of a date that starts with its year. One with no zone is taken as UTC, so no hour is skipped.
pub(crate) fn parse_date(text: &str) -> Result<Time, String> {
    let iso = text.trim_end_matches(" UTC").replace('/', "-");
    let instant = iso.parse().or_else(|_| Offset::UTC.to_timestamp(iso.parse::<DateTime>()?));
    // jiff also takes 20240131, which is more likely a count of seconds.
    match instant.ok().filter(|_| iso.get(4..5) == Some("-")) {
        Some(instant) => since_1970(instant, text),
        None => Err(format!("`{text}` is not a date such as 2024-01-31 23:59:00, with the year first")),
    }
}

/// As [`parse_date`], for a date spelt by a `strftime` pattern.
pub(crate) fn parse_date_as(text: &str, pattern: &str) -> Result<Time, String> {
    let parts = strtime::parse(pattern, text);
    let instant = parts.and_then(|parts| parts.offset().unwrap_or(Offset::UTC).to_timestamp(parts.to_datetime()?));
    since_1970(instant.map_err(|_| format!("`{text}` is not a date of the form {pattern}"))?, text)
}

fn since_1970(instant: Timestamp, text: &str) -> Result<Time, String> {
    let time = u64::try_from(instant.as_nanosecond()).ok().map(Time::from_nanos);
    time.filter(|&time| time <= Time::INPUT_LIMIT).ok_or_else(|| format!("`{text}` is not from 1970 to 2069"))
}

/// The date of a time since 1970.
pub(crate) fn date(time: Time) -> String {
    Timestamp::from_nanosecond(time.nanos().into()).unwrap_or_default().strftime("%F %T").to_string()
}

/// `[days-]hours:minutes:seconds`.
pub(crate) fn parse_clock(text: &str) -> Result<Time, String> {
    let (days, clock) = text.split_once('-').unwrap_or(("0", text));
    let parts: Vec<_> = [days].into_iter().chain(clock.split(':')).map(Time::parse_seconds).collect();
    match parts[..] {
        [Ok(days), Ok(hours), Ok(minutes), Ok(seconds)] => {
            let time = days.scaled(86_400.0) + hours.scaled(3600.0) + minutes.scaled(60.0) + seconds;
            if time <= Time::INPUT_LIMIT { Ok(time) } else { Err(format!("`{text}` is over the limit of 100 years")) }
        }
        _ => Err(format!("`{text}` is not a time such as 2-03:15:00 or 03:15:00")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spellings_of_one_moment_agree() {
        // 2001-09-09 01:46:40 UTC is second 1,000,000,000.
        let moment = Ok(Time::from_seconds(1e9));
        for text in ["2001-09-09 01:46:40", "2001/09/09T01:46:40.000Z", "2001-09-09T03:46:40+02:00"] {
            assert_eq!(parse_date(text), moment, "{text}");
        }
        assert_eq!(parse_date_as("09.09.2001 01:46:40", "%d.%m.%Y %T"), moment);
        for text in ["09/09/2001 01:46", "20010909", "2001-02-30 00:00", "1969-12-31 00:00"] {
            assert!(parse_date(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_clock_needs_all_three_parts() {
        assert_eq!(parse_clock("1-01:01:01.5"), Ok(Time::from_seconds(90_061.5)));
        assert!(parse_clock("10:00").is_err());
    }
}
