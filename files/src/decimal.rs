//! Decimal points and decimal commas.

/// The separator in a number, and whether it could as well stand between thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Mark {
    pub(crate) symbol: char,
    pub(crate) could_group_thousands: bool,
}

/// The mark of a number such as `1.5`, `1,5` or `1,5E+03`; `None` for any other cell.
pub(crate) fn mark(cell: &str) -> Option<Mark> {
    let at = cell.find(['.', ','])?;
    let (whole, fraction) = (cell[..at].trim_start_matches(['+', '-']), &cell[at + 1..]);
    let is_number = is_digits(whole) && (is_digits(fraction) || format!("0.{fraction}").parse::<f64>().is_ok());
    is_number.then(|| Mark {
        symbol: char::from(cell.as_bytes()[at]),
        could_group_thousands: (1..=3).contains(&whole.len())
            && !whole.starts_with('0')
            && fraction.len() == 3
            && is_digits(fraction),
    })
}

pub(crate) fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The file's decimal mark: the one that its unambiguous numbers use, else the usual one for its separator.
/// Semicolons suggest a locale in which either mark may group thousands, so they have no usual one.
pub(crate) fn file_mark(marks: impl Iterator<Item = Mark>, separator: u8) -> Option<char> {
    let mut certain = marks.filter(|mark| !mark.could_group_thousands).map(|mark| mark.symbol);
    match certain.next() {
        Some(first) => certain.all(|symbol| symbol == first).then_some(first),
        None => (separator != b';').then_some('.'),
    }
}

/// Whether a cell with no [`mark`] is a number in groups, such as `12,345.6` or `12 345`.
pub(crate) fn is_grouped(cell: &str) -> bool {
    let mut groups = cell.split(|c: char| matches!(c, '.' | ',' | '\'') || c.is_whitespace());
    groups.clone().nth(1).is_some_and(|second| second.len() == 3)
        && groups.all(|group| !group.is_empty() && is_digits(group))
}
