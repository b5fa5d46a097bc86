//! Quantities as text: a number and a unit whose case tells bits from bytes.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserialize, Deserializer, Visitor};

use crate::{Bytes, Power, QuantityError, Rate, Time, parse_amount};

/// Spellings of one unit, the usual one first, and its size in the base unit.
type Unit = (&'static [&'static str], f64);

const SECONDS: &[Unit] = &[
    (&["ns"], 1e-9),
    (&["us", "µs", "μs"], 1e-6),
    (&["ms"], 1e-3),
    (&["s", "sec", "second", "seconds"], 1.0),
    (&["min", "minute", "minutes"], 60.0),
    (&["h", "hour", "hours"], 3600.0),
    (&["d", "day", "days"], 86400.0),
];

const BYTES: &[Unit] = &[
    (&["B"], 1.0),
    (&["kB", "KB"], 1e3),
    (&["MB"], 1e6),
    (&["GB"], 1e9),
    (&["TB"], 1e12),
    (&["KiB"], (1u64 << 10) as f64),
    (&["MiB"], (1u64 << 20) as f64),
    (&["GiB"], (1u64 << 30) as f64),
    (&["TiB"], (1u64 << 40) as f64),
];

const BYTES_PER_SECOND: &[Unit] = &[
    (&["B/s"], 1.0),
    (&["kB/s", "KB/s"], 1e3),
    (&["MB/s"], 1e6),
    (&["GB/s"], 1e9),
    (&["TB/s"], 1e12),
    (&["MiB/s"], (1u64 << 20) as f64),
    (&["GiB/s"], (1u64 << 30) as f64),
    (&["kb/s", "kbit/s", "kbps"], 1e3 / 8.0),
    (&["Mb/s", "Mbit/s", "Mbps"], 1e6 / 8.0),
    (&["Gb/s", "Gbit/s", "Gbps"], 1e9 / 8.0),
    (&["Tb/s", "Tbit/s", "Tbps"], 1e12 / 8.0),
];

const WATTS: &[Unit] = &[(&["W"], 1.0), (&["kW"], 1e3)];

/// What a unit measures, as its base unit, and its size in that.
pub fn kind_and_size(unit: &str) -> Option<(&'static str, f64)> {
    let kinds = [("s", SECONDS), ("B", BYTES), ("B/s", BYTES_PER_SECOND), ("W", WATTS)];
    kinds.into_iter().find_map(|(kind, units)| Some((kind, units.iter().find(|(names, _)| names.contains(&unit))?.1)))
}

fn in_base_unit(text: &str, kind: &str, units: &[Unit]) -> Result<f64, QuantityError> {
    let trimmed = text.trim();
    let number = trimmed.rsplit_once(' ').map_or_else(
        || trimmed.trim_end_matches(|c: char| c.is_alphabetic() || c == '/'),
        |(number, _)| number.trim_end(),
    );
    let unit = trimmed[number.len()..].trim_start();
    let Some((_, size)) = units.iter().find(|(spellings, _)| spellings.contains(&unit)) else {
        let list: Vec<&str> = units.iter().map(|(spellings, _)| spellings[0]).collect();
        return Err(QuantityError::new(text, format!("needs a unit of {kind}: {}", list.join(", "))));
    };
    let number = parse_amount(number).map_err(|error| QuantityError::new(text, error.cause))?;
    Ok(number * size)
}

impl FromStr for Time {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        Self::within_limit(in_base_unit(text, "time", SECONDS)?, text)
    }
}

impl FromStr for Bytes {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        Self::within_limit(in_base_unit(text, "size", BYTES)?, text)
    }
}

impl FromStr for Rate {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        match in_base_unit(text, "bandwidth", BYTES_PER_SECOND)? {
            0.0 => Err(QuantityError::new(text, "is zero, and a bandwidth must be positive")),
            rate => {
                Self::new(rate).ok_or_else(|| QuantityError::new(text, "is outside the limits of 1 B/s and 1e21 B/s"))
            }
        }
    }
}

impl FromStr for Power {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let watts = in_base_unit(text, "power", WATTS)?;
        if watts <= 1e9 { Ok(Self(watts)) } else { Err(QuantityError::new(text, "is over the limit of 1e9 W")) }
    }
}

struct QuantityVisitor<T>(&'static str, PhantomData<T>);

impl<T: FromStr<Err = QuantityError>> Visitor<'_> for QuantityVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a string with a unit, such as \"{}\"", self.0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }
}

macro_rules! deserialize_from_text {
    ($($quantity:ty: $example:literal),*) => {$(
        impl<'de> Deserialize<'de> for $quantity {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str(QuantityVisitor($example, PhantomData))
            }
        }

        impl JsonSchema for $quantity {
            fn schema_name() -> Cow<'static, str> {
                stringify!($quantity).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": "string", "examples": [$example] })
            }
        }
    )*};
}

deserialize_from_text!(Time: "1.5 us", Bytes: "16 GiB", Rate: "56 Gb/s", Power: "225 W");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bits_are_not_bytes() {
        assert_eq!("56 Gb/s".parse::<Rate>().unwrap().bytes_per_second(), 7e9);
        assert_eq!("56GB/s".parse::<Rate>().unwrap().bytes_per_second(), 56e9);
        assert!("56 gb/s".parse::<Rate>().is_err());
        assert!("56 Gb".parse::<Bytes>().is_err());
    }

    #[test]
    fn units_scale() {
        assert_eq!("1.5 us".parse(), Ok(Time::from_nanos(1500)));
        assert_eq!("2e1min".parse(), Ok(Time::from_nanos(1_200_000_000_000)));
        assert_eq!("5 GiB".parse::<Bytes>().unwrap().get(), 5 << 30);
    }

    #[test]
    fn a_bad_time_says_why() {
        let causes =
            [("5", "unit"), ("5 m", "unit"), ("-1 s", "negative"), ("NaN s", "finite"), ("1e30 s", "100 years")];
        for (text, cause) in causes {
            assert!(text.parse::<Time>().unwrap_err().to_string().contains(cause), "{text}");
        }
    }
}
