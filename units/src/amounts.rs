//! Bytes, CPUs, rates and power.

use std::fmt;

use schemars::JsonSchema;
use serde::de::{Deserialize, Deserializer, Error};

use crate::{QuantityError, parse_amount};

/// An amount of memory or data.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bytes(u64);

impl Bytes {
    /// 2^20 bytes.
    pub const MIB: Self = Self(1 << 20);
    /// 2^30 bytes.
    pub const GIB: Self = Self(1 << 30);

    /// So many bytes.
    pub const fn new(bytes: u64) -> Self {
        Self(bytes)
    }

    /// Parses a number of `unit`s.
    pub fn parse_in(text: &str, unit: Self) -> Result<Self, QuantityError> {
        Self::within_limit(parse_amount(text)? * unit.0 as f64, text)
    }

    pub(crate) fn within_limit(bytes: f64, text: &str) -> Result<Self, QuantityError> {
        if bytes > (1u64 << 50) as f64 {
            return Err(QuantityError::new(text, "is over the limit of 1,024 TiB"));
        }
        // Down, so that ten jobs of 1.6 GiB fit in 16 GiB; the nudge undoes the error of a decimal such as 4.35 MB.
        Ok(Self((bytes * (1.0 + 2.0 * f64::EPSILON)) as u64))
    }

    /// The number of bytes.
    pub const fn get(self) -> u64 {
        self.0
    }
}

/// In GiB, to three decimals.
impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} GiB", (self.0 as f64 / Self::GIB.0 as f64 * 1e3).round() / 1e3)
    }
}

/// A number of CPUs, in thousandths.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, JsonSchema)]
#[schemars(with = "f64")]
pub struct Cpus(u64);

impl Cpus {
    /// One CPU.
    pub const ONE: Self = Self(1000);
    /// A thousandth of a CPU.
    pub const MILLI: Self = Self(1);

    /// So many thousandths of a CPU.
    pub const fn from_milli(milli: u64) -> Self {
        Self(milli)
    }

    /// Parses a number of `unit`s, to the nearest thousandth of a CPU.
    pub fn parse_in(text: &str, unit: Self) -> Result<Self, QuantityError> {
        let milli = (parse_amount(text)? * unit.0 as f64).round();
        if milli <= 1e9 {
            Ok(Self(milli as u64))
        } else {
            Err(QuantityError::new(text, "is over the limit of 1,000,000 CPUs"))
        }
    }

    /// The thousandths of a CPU.
    pub const fn milli(self) -> u64 {
        self.0
    }

    /// The number of CPUs.
    pub fn count(self) -> f64 {
        self.0 as f64 / 1e3
    }
}

impl fmt::Display for Cpus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.count().fmt(f)
    }
}

impl<'de> Deserialize<'de> for Cpus {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse_in(&f64::deserialize(deserializer)?.to_string(), Self::ONE).map_err(D::Error::custom)
    }
}

/// A positive data rate.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Rate(f64);

impl Rate {
    /// So many bytes a second, if that is from 1 to 1e21.
    pub fn new(bytes_per_second: f64) -> Option<Self> {
        (1.0..=1e21).contains(&bytes_per_second).then_some(Self(bytes_per_second))
    }

    /// The rate in bytes a second.
    pub const fn bytes_per_second(self) -> f64 {
        self.0
    }
}

/// Electric power.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct Power(pub(crate) f64);

impl Power {
    /// The power in watts.
    pub const fn watts(self) -> f64 {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimal_sizes_are_exact_and_parts_fit_their_whole() {
        assert_eq!("4.35 MB".parse(), Ok(Bytes(4_350_000)));
        assert!(Bytes::parse_in("3.2", Bytes::GIB).unwrap().0 * 5 <= 16 << 30);
    }
}
