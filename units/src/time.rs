//! The clock's unit.

use std::fmt;
use std::ops::{Add, Sub};

use crate::{QuantityError, parse_amount};

const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// An instant or a duration in whole nanoseconds. Arithmetic saturates at zero and at [`Time::MAX`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(u64);

impl Time {
    /// The start of the clock, or no time at all.
    pub const ZERO: Self = Self(0);
    /// One second.
    pub const SECOND: Self = Self(NANOS_PER_SECOND);
    /// The end of the clock, after 584 years.
    pub const MAX: Self = Self(u64::MAX);
    /// The longest time that input may state: 100 years, which leaves room for Unix time stamps.
    pub const INPUT_LIMIT: Self = Self(36_525 * 86_400 * NANOS_PER_SECOND);

    /// A time of so many nanoseconds.
    pub const fn from_nanos(nanos: u64) -> Self {
        Self(nanos)
    }

    /// The nearest time to so many seconds.
    #[inline]
    pub fn from_seconds(seconds: f64) -> Self {
        // The same, but signed conversions are single instructions.
        if (0.0..1e9).contains(&seconds) {
            let whole = seconds as i64;
            return Self((whole * NANOS_PER_SECOND as i64 + ((seconds - whole as f64) * 1e9 + 0.5) as i64) as u64);
        }
        let whole = seconds as u64;
        Self(whole.saturating_mul(NANOS_PER_SECOND)) + Self(((seconds - whole as f64) * 1e9 + 0.5) as u64)
    }

    /// Parses a number of seconds, keeping the nanoseconds that an `f64` would lose on a Unix time stamp.
    pub fn parse_seconds(text: &str) -> Result<Self, QuantityError> {
        let rounded = Self::within_limit(parse_amount(text)?, text)?;
        let exact = text.find('.').filter(|_| !text.contains(['e', 'E'])).and_then(|point| {
            Some(Self::from_seconds(text[..point].parse().ok()?) + Self::from_seconds(text[point..].parse().ok()?))
        });
        Ok(exact.unwrap_or(rounded))
    }

    pub(crate) fn within_limit(seconds: f64, text: &str) -> Result<Self, QuantityError> {
        let time = Self::from_seconds(seconds);
        if time <= Self::INPUT_LIMIT {
            Ok(time)
        } else {
            Err(QuantityError::new(text, "is over the limit of 100 years"))
        }
    }

    /// The time in nanoseconds.
    pub const fn nanos(self) -> u64 {
        self.0
    }

    /// The time in seconds.
    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1e9
    }

    /// This duration times `factor`, exactly itself if that is 1.
    #[must_use]
    pub fn scaled(self, factor: f64) -> Self {
        if factor == 1.0 { self } else { Self((self.0 as f64 * factor + 0.5) as u64) }
    }

    /// The last multiple of `step`, or this time if the step is zero.
    #[must_use]
    pub fn rounded_down(self, step: Self) -> Self {
        Self(self.0 - self.0.checked_rem(step.0).unwrap_or(0))
    }
}

impl Add for Time {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Time {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

/// Exact seconds, with no unit and no trailing zeros.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (whole, mut fraction, mut digits) = (self.0 / NANOS_PER_SECOND, self.0 % NANOS_PER_SECOND, 9);
        if fraction == 0 {
            return write!(f, "{whole}");
        }
        while fraction.is_multiple_of(10) {
            (fraction, digits) = (fraction / 10, digits - 1);
        }
        write!(f, "{whole}.{fraction:0digits$}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimal_seconds_add_exactly() {
        let time = |text| Time::parse_seconds(text).unwrap();
        assert_eq!(time("1700000000.1") + time("0.2"), time("1700000000.3"));
        assert_eq!(time("1.5e3"), time("1500"));
    }

    #[test]
    fn seconds_print_as_they_were_written() {
        for text in ["0", "12", "0.000000001", "104.02", "1700000000.123456789"] {
            assert_eq!(Time::parse_seconds(text).unwrap().to_string(), text);
        }
    }
}
