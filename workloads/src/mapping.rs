//! Any table, read through a mapping in the experiment from our keys to its columns and units.
//!
//! A key's value is a column's name, its position in a file with no header, `{ column = "mem", unit = "MiB" }`, or a
//! constant such as `{ value = 4 }`.

use std::fmt::Display;

use rgpusim_files::{Column, Count, Node, Result, Row, Table, Text, unknown};
use rgpusim_sim::{Bytes, Cpus, Time, parse_amount};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::dates::{parse_clock, parse_date, parse_date_as};

/// What a key holds, which decides its units.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Text,
    Count,
    /// Whole, or `milli`.
    Cpus,
    /// The unit must be given.
    Memory,
    /// Seconds, another unit of time, or `hh:mm:ss`.
    Duration,
    /// Seconds, another unit of time, `date`, or a `strftime` pattern.
    Moment,
}

/// What an amount is counted for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Per {
    Job,
    Node,
    Cpu,
    Gpu,
}

/// A key that a mapping may have.
pub(crate) struct Key {
    name: &'static str,
    kind: Kind,
    is_required: bool,
    per: &'static [Per],
}

impl Key {
    pub(crate) const fn optional(name: &'static str, kind: Kind) -> Self {
        Self { name, kind, is_required: false, per: &[] }
    }

    pub(crate) const fn required(name: &'static str, kind: Kind) -> Self {
        Self { is_required: true, ..Self::optional(name, kind) }
    }

    /// Lets it have one of these as its `per`.
    pub(crate) const fn per(self, per: &'static [Per]) -> Self {
        Self { per, ..self }
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(rename = "column")]
    _column: Option<IgnoredAny>,
    #[serde(rename = "value")]
    _value: Option<IgnoredAny>,
    unit: Option<String>,
    per: Option<Per>,
}

#[derive(Default)]
enum Unit {
    #[default]
    One,
    /// So many nanoseconds, bytes or thousandths of a CPU.
    Of(u64),
    Clock,
    Date,
    Pattern(String),
}

/// Where one key's values are. One that the mapping lacks has none, and neither has an empty cell.
#[derive(Default)]
pub(crate) struct Field {
    name: &'static str,
    column: Option<Column>,
    constant: Option<(String, Node)>,
    unit: Unit,
    pub(crate) per: Option<Per>,
}

/// Opens `text` through `mapping`, and gives a field for each of `keys`.
pub(crate) fn open<'a, const N: usize>(
    text: &'a Text,
    mapping: &Node,
    keys: &[Key; N],
) -> Result<(Table<'a>, [Field; N])> {
    let mut fields = std::array::from_fn(|index| Field { name: keys[index].name, ..Field::default() });
    let mut columns: Vec<(usize, String, bool)> = Vec::new();
    for (name, node) in mapping.entries().ok_or_else(|| mapping.error("expected a table of columns"))? {
        let index = keys.iter().position(|key| key.name == name);
        let index = index.ok_or_else(|| node.error(unknown("key", name, keys.iter().map(|key| key.name))))?;
        let Some(column) = fields[index].decode(node, &keys[index])? else { continue };
        let is_position = column.as_str().is_none();
        if columns.first().is_some_and(|first| first.2 != is_position) {
            return Err(column.error("give every column by its name, or every one by its position"));
        }
        let name = match column.as_str() {
            Some(name) => name.to_owned(),
            None => column.decode::<Count<1, 10_000>>()?.get().to_string(),
        };
        columns.push((index, name, is_position));
    }
    if let Some(key) = keys.iter().find(|key| key.is_required && mapping.child(key.name).is_none()) {
        return Err(mapping.error(format!("the key `{}` is missing", key.name)));
    }
    // A table looks for its decimal mark in all but the first.
    columns.sort_by_key(|column| keys[column.0].kind != Kind::Text);
    let names: Vec<&str> = columns.iter().map(|column| column.1.as_str()).collect();
    let table = match columns.first() {
        Some((.., true)) => Table::by_position(text, &names)?,
        Some(_) => Table::with_columns(text, &names)?,
        None => return Err(mapping.error("the mapping names no column")),
    };
    for (index, name, _) in &columns {
        fields[*index].column = Some(table.column_as(keys[*index].name, name));
    }
    Ok((table, fields))
}

impl Unit {
    fn new(kind: Kind, name: Option<&str>) -> std::result::Result<Self, String> {
        let Some(name) = name else {
            return if kind == Kind::Memory {
                Err("memory needs a `unit`, such as \"MiB\"".into())
            } else {
                Ok(Self::One)
            };
        };
        let (one, known) = (format!("1 {name}"), |list: &str| format!("unknown unit `{name}`; the choices are {list}"));
        let time = |others: &str| {
            let size = one.parse::<Time>().map(|unit| Self::Of(unit.nanos()));
            size.map_err(|_| known(&format!("ns, us, ms, s, min, h, d, {others}")))
        };
        match (kind, name) {
            (Kind::Text | Kind::Count, _) => Err("this key has no unit".into()),
            (Kind::Cpus, "milli") => Ok(Self::Of(1)),
            (Kind::Cpus, _) => Err(known("milli, or none")),
            (Kind::Memory, _) => (one.parse::<Bytes>().map(|unit| Self::Of(unit.get())))
                .map_err(|_| known("B, kB, MB, GB, TB, KiB, MiB, GiB, TiB")),
            (Kind::Duration, "hh:mm:ss") => Ok(Self::Clock),
            (Kind::Duration, _) => time("hh:mm:ss"),
            (Kind::Moment, "date") => Ok(Self::Date),
            (Kind::Moment, _) if name.contains('%') => Ok(Self::Pattern(name.to_owned())),
            (Kind::Moment, _) => time("date, or a pattern such as %d/%m/%Y %H:%M"),
        }
    }
}

impl Field {
    /// Takes the unit and any constant from a key's value, and returns what names its column.
    fn decode<'n>(&mut self, node: &'n Node, key: &Key) -> Result<Option<&'n Node>> {
        let is_table = node.entries().is_some();
        let Entry { mut unit, per, .. } = if is_table { node.decode()? } else { Entry::default() };
        let column = if is_table { node.child("column") } else { Some(node) };
        match (column, node.child("value")) {
            (Some(_), None) => {}
            (None, Some(value)) => {
                let mut text = value.as_str().map_or_else(|| value.to_value().to_string(), str::to_owned);
                // "64 GiB" brings its unit.
                if let Some(at) = text.find(char::is_alphabetic).filter(|_| key.kind != Kind::Text && unit.is_none()) {
                    unit = Some(text.split_off(at));
                }
                self.constant = Some((text.trim().to_owned(), value.clone()));
            }
            _ => return Err(node.error("give either `column` or `value`")),
        }
        if per.is_some_and(|per| !key.per.contains(&per)) {
            return Err(node.error_at("per", format!("`{}` cannot be counted in this way", key.name)));
        }
        self.per = per;
        self.unit = Unit::new(key.kind, unit.as_deref()).map_err(|cause| node.error_at("unit", cause))?;
        Ok(column)
    }

    pub(crate) fn is_mapped(&self) -> bool {
        self.column.is_some() || self.constant.is_some()
    }

    pub(crate) fn is_date(&self) -> bool {
        matches!(self.unit, Unit::Date | Unit::Pattern(_))
    }

    /// The value that one of the methods below gave, or an error if it gave none.
    pub(crate) fn needed<T>(&self, row: &Row<'_>, value: Option<T>) -> Result<T> {
        value.ok_or_else(|| row.error(format!("`{}` is empty", self.name)))
    }

    pub(crate) fn text<'r>(&'r self, row: &'r Row<'_>) -> Option<&'r str> {
        let cell = || row.optional_text(self.column?);
        self.constant.as_ref().map(|(text, _)| text.as_str()).or_else(cell)
    }

    /// `None` also for the words that programs write for a missing number.
    fn filled<'r>(&'r self, row: &'r Row<'_>) -> Option<&'r str> {
        const MISSING: [&str; 7] = ["nan", "nat", "na", "n/a", "null", "none", "unknown"];
        self.text(row).filter(|text| !MISSING.iter().any(|word| text.eq_ignore_ascii_case(word)))
    }

    /// The number as `parse` reads it, whatever the unit.
    pub(crate) fn number<T, E: Display>(
        &self,
        row: &Row<'_>,
        parse: impl FnOnce(&str) -> std::result::Result<T, E>,
    ) -> Result<Option<T>> {
        match (&self.constant, self.column) {
            (Some((text, node)), _) => parse(text).map(Some).map_err(|cause| node.error(cause)),
            (_, Some(column)) if self.filled(row).is_some() => row.optional_number(column, parse),
            _ => Ok(None),
        }
    }

    fn size_or(&self, one: u64) -> u64 {
        if let Unit::Of(size) = self.unit { size } else { one }
    }

    pub(crate) fn cpus(&self, row: &Row<'_>) -> Result<Option<Cpus>> {
        self.number(row, |text| Cpus::parse_in(text, Cpus::from_milli(self.size_or(1000))))
    }

    pub(crate) fn bytes(&self, row: &Row<'_>) -> Result<Option<Bytes>> {
        self.number(row, |text| Bytes::parse_in(text, Bytes::new(self.size_or(1))))
    }

    /// A date gives its time since 1970.
    pub(crate) fn time(&self, row: &Row<'_>) -> Result<Option<Time>> {
        let Some(text) = self.filled(row) else { return Ok(None) };
        let time = match &self.unit {
            Unit::One if text.contains(['-', '/']) && parse_date(text).is_ok() => {
                Err(format!("`{text}` is a date; add `unit = \"date\"`"))
            }
            Unit::One => return self.number(row, Time::parse_seconds),
            Unit::Of(nanos) => return self.number(row, |text| time_in(text, *nanos)),
            Unit::Clock => parse_clock(text),
            Unit::Date => parse_date(text),
            Unit::Pattern(pattern) => parse_date_as(text, pattern),
        };
        time.map(Some).map_err(|cause| row.error(format!("`{}`: {cause}", self.name)))
    }
}

/// A number of units of so many nanoseconds. A whole one stays exact, even if it counts nanoseconds since 1970.
pub(crate) fn time_in(text: &str, unit: u64) -> std::result::Result<Time, String> {
    let amount = parse_amount(text).map_err(|cause| cause.to_string())?;
    let whole = text.parse().unwrap_or(amount as u64);
    let time = Time::from_nanos(whole.saturating_mul(unit)) + Time::from_nanos(unit).scaled(amount.fract());
    if time <= Time::INPUT_LIMIT { Ok(time) } else { Err(format!("`{text}` is over the limit of 100 years")) }
}
