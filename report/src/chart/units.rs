//! Swept values with a unit, as numbers on one scale.

use rgpusim_units::kind_and_size;

use crate::plain_csv::LARGEST;

/// The values in the unit of the largest, and that unit; `None` unless all are amounts of one kind. A word that is no
/// known unit, as in `12 nodes`, is a kind of its own.
pub(super) fn in_one_unit<'a>(values: &[&'a str]) -> Option<(Vec<f64>, &'a str)> {
    let amounts: Vec<Amount<'a>> = values.iter().map(|value| Amount::parse(value)).collect::<Option<_>>()?;
    let largest = amounts.iter().max_by(|a, b| a.in_base_unit.total_cmp(&b.in_base_unit))?;
    let place = |amount: &Amount<'_>| (amount.kind == largest.kind).then_some(amount.in_base_unit / largest.unit_size);
    Some((amounts.iter().map(place).collect::<Option<_>>()?, largest.unit))
}

struct Amount<'a> {
    in_base_unit: f64,
    kind: &'a str,
    unit: &'a str,
    unit_size: f64,
}

impl<'a> Amount<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let text = text.trim();
        let number = text.trim_end_matches(|c: char| c.is_alphabetic() || c == '/');
        let unit = &text[number.len()..];
        let (kind, unit_size) = kind_and_size(unit).or_else(|| number.ends_with(' ').then_some((unit, 1.0)))?;
        let number = number.trim_end().parse::<f64>().ok().filter(|number| (0.0..LARGEST).contains(number))?;
        Some(Self { in_base_unit: number * unit_size, kind, unit, unit_size })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_of_one_kind_take_the_unit_of_the_largest() {
        assert_eq!(in_one_unit(&["2 GB/s", "8 Gb/s", "500MB/s"]), Some((vec![2.0, 1.0, 0.5], "GB/s")));
        assert_eq!(in_one_unit(&["0 B", "256 MiB", "1 GiB"]), Some((vec![0.0, 0.25, 1.0], "GiB")));
        assert_eq!(in_one_unit(&["90 s", "2 min"]), Some((vec![1.5, 2.0], "min")));
        assert_eq!(in_one_unit(&["12 nodes", "24 nodes"]), Some((vec![12.0, 24.0], "nodes")));
    }

    #[test]
    fn names_and_mixed_kinds_are_no_amounts() {
        for values in [["1 GB", "1 GB/s"], ["W1", "W2"], ["2 racks", "3 rows"], ["1st", "2st"], ["1 s", "2"]] {
            assert_eq!(in_one_unit(&values), None);
        }
    }
}
