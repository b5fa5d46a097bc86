//! The columns of an export, from its header or from the names that the experiment gives.

use super::fields::{Field, Kind, NAMES, REQUIRED};

const SEARCH_LINES: usize = 100;

pub(super) struct Header<'a> {
    pub(super) delimiter: &'a str,
    /// `--parsable` ends each line with the delimiter, which makes one more column.
    pub(super) kinds: Vec<Kind>,
    pub(super) unused: Vec<&'a str>,
}

impl<'a> Header<'a> {
    fn new(delimiter: &'a str, names: impl Iterator<Item = &'a str> + Clone) -> Self {
        let unused = names.clone().filter(|name| !name.is_empty() && Kind::of(name) == Kind::Unused).collect();
        Self { delimiter, kinds: names.map(Kind::of).collect(), unused }
    }

    /// `None` if the line is no header of sacct's.
    pub(super) fn parse(line: &'a str) -> Option<Self> {
        let in_name = |c: char| c.is_ascii_alphabetic() || " _\"".contains(c);
        let after_name = line.trim_start_matches(in_name);
        let delimiter = &after_name[..after_name.find(in_name)?];
        // Every row has a digit, so rows leave here at little cost.
        if line.contains(|c: char| c.is_ascii_digit()) && !line.contains("JobID") {
            return None;
        }
        let names = line.split(delimiter).map(|name| name.trim_matches([' ', '"']));
        let is_native = names.clone().any(|name| name.eq_ignore_ascii_case("runtime"));
        Some(Self::new(delimiter, names)).filter(|header| !is_native && is_sacct(&header.kinds))
    }

    /// The first header of a text, and its line.
    pub(super) fn find(content: &'a str) -> Option<(usize, Self)> {
        (1..).zip(content.lines()).take(SEARCH_LINES).find_map(|(number, line)| Some((number, Self::parse(line)?)))
    }

    /// For a text that has no header.
    pub(super) fn named(names: &'a [String], content: &'a str) -> Result<Self, String> {
        let mut rows = content.lines().filter(|line| !is_blank(line));
        let first = rows.clone().next().unwrap_or_default();
        let others = first.matches(|c: char| c.is_ascii_punctuation() && !"-:.=/_\"".contains(c)).take(SEARCH_LINES);
        let gaps = names.len().saturating_sub(1);
        let delimiter = match first.matches('|').count() {
            bars if bars * 2 > gaps => "|",
            _ => ["\t", ";"].into_iter().chain(others).find(|mark| first.matches(mark).count() >= gaps).ok_or_else(
                || {
                    format!(
                        "the row does not have the {} fields of `workload.columns`; export with --parsable2",
                        names.len()
                    )
                },
            )?,
        };
        let mut header = Self::new(delimiter, names.iter().map(String::as_str));
        if first.ends_with(delimiter) && rows.all(|row| row.matches(delimiter).count() != gaps) {
            header.kinds.push(Kind::Unused);
        }
        Ok(header)
    }

    pub(super) fn has(&self, field: Field) -> bool {
        self.kinds.contains(&Kind::Used(field))
    }

    pub(super) fn check(&self) -> Result<(), String> {
        let missing = REQUIRED.iter().filter(|choices| !choices.iter().any(|&field| self.has(field)));
        let mut names: Vec<&str> = missing.map(|choices| choices[0].name()).collect();
        names.dedup();
        if !names.is_empty() {
            return Err(format!("the export lacks `{}`; add that to sacct's --format", names.join("`, `")));
        }
        let times = |field| self.kinds.iter().filter(|&&kind| kind == Kind::Used(field)).count();
        NAMES
            .iter()
            .find(|(field, _)| times(*field) > 1)
            .map_or(Ok(()), |(_, name)| Err(format!("`{name}` names two columns")))
    }
}

pub(super) fn is_sacct(kinds: &[Kind]) -> bool {
    let has = |test: fn(Field) -> bool| kinds.iter().any(|kind| matches!(kind, &Kind::Used(field) if test(field)));
    has(|field| matches!(field, Field::JobId | Field::JobIdRaw)) && has(Field::is_telling)
}

pub(super) fn is_blank(line: &str) -> bool {
    !line.contains(char::is_alphanumeric) || line.starts_with("# ")
}

/// The line of the header that sacct prints by default, with dashes below it.
pub(super) fn fixed_width(content: &str) -> Option<usize> {
    let mut pairs = content.lines().zip(content.lines().skip(1)).take(SEARCH_LINES);
    let is_header = |line: &str| line.split_whitespace().any(|name| name.starts_with("JobID"));
    pairs.position(|(line, below)| below.starts_with("---") && is_header(line)).map(|index| index + 1)
}

/// Whether the text starts with what looks like a row of `sacct --parsable2`.
pub(super) fn lacks_header(content: &str) -> bool {
    let cells = content.lines().find(|line| !is_blank(line)).unwrap_or_default().split(['|', ';', '\t']);
    let is_date = |cell: &str| cell.get(10..11) == Some("T") && Field::Submit.fits(cell);
    let is_state = |cell: &str| ["COMPLETED", "FAILED", "RUNNING", "TIMEOUT"].contains(&cell);
    cells.clone().count() > 3 && cells.into_iter().any(|cell| is_date(cell) || is_state(cell) || cell.contains("cpu="))
}
