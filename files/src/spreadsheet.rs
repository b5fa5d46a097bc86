//! Keeps users' text from running as a formula when a result table is opened in a spreadsheet.

use std::borrow::Cow;

fn needs_guard(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err()
}

/// Puts an apostrophe before text that a spreadsheet would take for a formula.
pub fn guard_text(text: &str) -> Cow<'_, str> {
    if needs_guard(text) { format!("'{text}").into() } else { text.into() }
}

/// Undoes [`guard_text`].
pub fn unguard_text(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_guard(text)).unwrap_or(cell)
}

/// Whether a CSV cell of this text does.
#[inline]
pub fn needs_quotes(text: &str) -> bool {
    text.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\r' | b'\n'))
}

/// Text as a cell: guarded against spreadsheets, and quoted as in RFC 4180.
pub fn csv_cell(text: &str) -> String {
    let text = guard_text(text);
    if needs_quotes(&text) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text.into_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_are_guarded_and_come_back() {
        for (text, cell) in [("=1+1", "'=1+1"), ("'@a", "''@a"), ("-3", "-3"), ("'a", "'a"), ("job", "job")] {
            assert_eq!(guard_text(text), cell);
            assert_eq!(unguard_text(cell), text);
        }
    }
}
