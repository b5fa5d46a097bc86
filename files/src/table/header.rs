//! Opens a table: finds its header and separator, and checks the header against the layout.

use std::cell::OnceCell;

use super::cells::split;
use super::layout::{Names, fold, position};
use super::{Layout, Table};
use crate::{InputError, Result, Text};

const SEPARATORS: [u8; 5] = *b",;\t| ";
const HEADER_SEARCH_LINES: usize = 100;

impl<'a> Table<'a> {
    /// Finds the header, the separator and the one of `layouts` that fits best.
    pub fn open(text: &'a Text, layouts: &[&Layout]) -> Result<Self> {
        Self::find(text, &Names::of(layouts))
    }

    /// As [`Table::open`], for columns that the user names.
    pub fn with_columns(text: &'a Text, names: &[&str]) -> Result<Self> {
        Self::find(text, &[Names::new(names, &[])])
    }

    /// Opens a file that has no header as if it had this one.
    pub fn with_header(text: &'a Text, header: &[String], layouts: &[&Layout]) -> Result<Self> {
        text.check_lines()?;
        let layouts = Names::of(layouts).into_iter().enumerate().rev();
        let (layout_index, layout) =
            layouts.max_by_key(|(_, layout)| layout.score(header)).unwrap_or((0, Names::new(&[], &[])));
        let table = Self { layout_index, header: header.to_vec(), ..Self::headless(text, layout) };
        table.check_header().map_err(|cause| InputError::new(text.name(), format!("by the names given, {cause}")))?;
        Ok(table)
    }

    /// Opens a file that has no header. Its columns are named `1`, `2` and so on, and it must have those of `names`.
    pub fn by_position(text: &'a Text, names: &[&str]) -> Result<Self> {
        text.check_lines()?;
        let table = Self::headless(text, Names::new(names, &[]));
        if let Some(name) = table.missing(&table.layout.required).next() {
            let cause = format!("there is no column {name}; the first row has {}", table.header.len());
            return Err(InputError::new(text.name(), cause));
        }
        Ok(table)
    }

    /// Takes the separator and the width from the first row.
    fn headless(text: &'a Text, layout: Names) -> Self {
        let body = text.content();
        let first = body.lines().find(|line| line.contains(char::is_alphanumeric) && !line.starts_with('#'));
        let width = |separator: u8| split(first.unwrap_or_default(), separator).len();
        // Spaces separate only where nothing else does.
        let marks = SEPARATORS.into_iter().filter(|&separator| separator != b' ' && width(separator) > 1);
        let separator = marks.max_by_key(|&separator| width(separator)).unwrap_or(b' ');
        let header = (1..=width(separator)).map(|number| number.to_string()).collect();
        Self { text, layout, layout_index: 0, separator, header, header_line: 0, body, decimal_mark: OnceCell::new() }
    }

    fn find(text: &'a Text, layouts: &[Names]) -> Result<Self> {
        text.check_lines()?;
        let table = Self::best_header(text, layouts).ok_or_else(|| {
            let headers: Vec<String> = layouts.iter().take(2).map(|layout| layout.required.join(",")).collect();
            text.error_on_line(1, format!("no header found; expected the columns `{}`", headers.join("` or `")))
        })?;
        table.check_header().map_err(|cause| table.error(cause))?;
        table.check_titles()?;
        Ok(table)
    }

    fn best_header(text: &'a Text, layouts: &[Names]) -> Option<Self> {
        // One matching word may be chance.
        let (mut best, mut best_score) = (None, usize::from(layouts.iter().any(|layout| layout.names().count() > 1)));
        let mut offset = 0;
        let lines = text.content().split_inclusive('\n').enumerate().map(|(index, line)| {
            offset += line.len();
            (index + 1, line, offset)
        });
        for (header_line, line, end) in lines.filter(|(_, line, _)| !line.trim().is_empty()).take(HEADER_SEARCH_LINES) {
            for separator in SEPARATORS {
                let header = split(line, separator);
                for (layout_index, layout) in layouts.iter().enumerate() {
                    let score = layout.score(&header);
                    if score > best_score {
                        best_score = score;
                        let (header, body, decimal_mark) = (header.clone(), &text.content()[end..], OnceCell::new());
                        best = Some(Self {
                            text,
                            layout: layout.clone(),
                            layout_index,
                            separator,
                            header,
                            header_line,
                            body,
                            decimal_mark,
                        });
                    }
                }
            }
            if best.as_ref().is_some_and(|table| table.missing(&table.layout.required).next().is_none()) {
                break;
            }
        }
        best
    }

    fn missing<'n>(&self, names: &'n [String]) -> impl Iterator<Item = &'n str> {
        names.iter().map(String::as_str).filter(|name| position(&self.header, name).is_none())
    }

    fn check_header(&self) -> std::result::Result<(), String> {
        // A misspelt optional column would otherwise change the result without a word.
        for cell in self.ignored_columns() {
            let mut absent = self.missing(&self.layout.required).chain(self.missing(&self.layout.optional));
            let is_near = |name: &&str| strsim::damerau_levenshtein(&fold(cell), &fold(name)) <= (name.len() + 4) / 7;
            if let Some(name) = absent.find(is_near) {
                return Err(format!("unknown column `{cell}`; did you mean `{name}`?"));
            }
        }
        let missing: Vec<&str> = self.missing(&self.layout.required).collect();
        if !missing.is_empty() {
            return Err(format!("the header lacks `{}`", missing.join("`, `")));
        }
        let count = |name: &str| self.header.iter().filter(|cell| fold(cell) == fold(name)).count();
        self.layout
            .names()
            .find(|name| count(name) > 1)
            .map_or(Ok(()), |name| Err(format!("`{name}` heads two columns")))
    }

    /// A row of data above the header must not pass for a title.
    fn check_titles(&self) -> Result<()> {
        let is_data = |line: &str| {
            let cells = split(line, self.separator);
            let numbers = cells.iter().filter(|cell| cell.replace(',', ".").parse::<f64>().is_ok()).count();
            cells.len() == self.header.len() && numbers >= 3
        };
        match self.text.content().lines().take(self.header_line.saturating_sub(1)).position(is_data) {
            Some(index) => Err(self.text.error_on_line(index + 1, "a row of data stands above the header")),
            None => Ok(()),
        }
    }
}
