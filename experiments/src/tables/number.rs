//! Numbers as the tables have them. The digits are those of `Display`, at a fraction of its cost.

use rgpusim_sim::{Cpus, Time};

/// What a cell can hold besides text.
pub(crate) trait Number: Copy {
    fn append_to(self, cell: &mut Vec<u8>);
}

macro_rules! whole_numbers {
    ($($type:ty),*) => {$(
        impl Number for $type {
            fn append_to(self, cell: &mut Vec<u8>) {
                cell.extend_from_slice(itoa::Buffer::new().format(self).as_bytes());
            }
        }
    )*};
}

whole_numbers!(u8, u32, u64, usize);

/// `None` is an empty cell.
impl<T: Number> Number for Option<T> {
    fn append_to(self, cell: &mut Vec<u8>) {
        if let Some(number) = self {
            number.append_to(cell);
        }
    }
}

impl Number for Time {
    fn append_to(self, cell: &mut Vec<u8>) {
        append_decimal(self.nanos(), BILLION, cell);
    }
}

impl Number for Cpus {
    fn append_to(self, cell: &mut Vec<u8>) {
        append_decimal(self.milli(), 1000, cell);
    }
}

const BILLION: u64 = 1_000_000_000;

/// To nine decimals or twelve digits, which drops the noise of floating point and the sign of a zero.
impl Number for f64 {
    fn append_to(self, cell: &mut Vec<u8>) {
        let scale = if self.abs() < 1e3 { 1e9 } else { 10f64.powi(12 - self.abs().log10().ceil() as i32).max(1.0) };
        let units = (self * scale).round();
        // An `f64` keeps any 15 digits, so they are also the shortest that stand for it.
        if (0.0..1e15).contains(&units) {
            append_decimal(units as u64, scale as u64, cell);
        } else {
            cell.extend_from_slice((units / scale + 0.0).to_string().as_bytes());
        }
    }
}

/// `units / scale` with no trailing zeros. The scale is a power of ten.
#[inline(always)]
fn append_decimal(units: u64, scale: u64, cell: &mut Vec<u8>) {
    (units / scale).append_to(cell);
    let fraction = units % scale;
    if fraction > 0 {
        // The scale's leading 1 keeps the fraction's leading zeros, and then gives way to the point.
        let point = cell.len();
        (scale + fraction).append_to(cell);
        cell[point] = b'.';
        while cell.pop_if(|digit| *digit == b'0').is_some() {}
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn text(number: impl Number) -> String {
        let mut cell = Vec::new();
        number.append_to(&mut cell);
        String::from_utf8(cell).unwrap()
    }

    #[test]
    fn fractions_keep_nine_decimals_or_twelve_digits() {
        let cases = [
            (0.1 + 0.2, "0.3"),
            (1.0 / 3.0, "0.333333333"),
            (1e6 / 3.0, "333333.333333"),
            (1000.0, "1000"),
            (-1e-12, "0"),
            (-2.5, "-2.5"),
            (1e18, "1000000000000000000"),
            (f64::INFINITY, "inf"),
        ];
        for (number, expected) in cases {
            assert_eq!(text(number), expected);
        }
    }

    proptest! {
        #[test]
        fn a_time_has_the_digits_of_display(digits in any::<u64>(), shift in 0..64, zeros in 0..12u32) {
            let time = Time::from_nanos(digits >> shift).rounded_down(Time::from_nanos(10u64.pow(zeros)));
            prop_assert_eq!(text(time), time.to_string());
        }

        #[test]
        fn a_fraction_is_close_and_has_the_digits_of_display(mantissa in -10.0..10f64, exponent in -12..18) {
            let number: f64 = mantissa * 10f64.powi(exponent);
            let written: f64 = text(number).parse()?;
            prop_assert_eq!(text(number), written.to_string());
            prop_assert!((written - number).abs() <= f64::max(0.51e-9, 0.51e-11 * number.abs()));
        }
    }
}
