//! Delimited tables as users save them: any common separator, letter case and spacing, with titles and empty rows.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fmt::Display;

use csv::StringRecord;

use crate::{InputError, Result, Text, decimal};

const SEPARATORS: [u8; 5] = *b",;\t| ";
const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];
const HEADER_SEARCH_LINES: usize = 100;

/// The columns of one file format.
#[derive(Debug)]
pub struct Layout {
    /// Columns without which the file is refused.
    pub required: &'static [&'static str],
    /// Columns that may be left out.
    pub optional: &'static [&'static str],
}

/// A layout whose names may be a user's.
#[derive(Clone)]
struct Names {
    required: Vec<String>,
    optional: Vec<String>,
}

/// A named column, which the file may lack if it is optional.
#[derive(Debug, Clone, Copy)]
pub struct Column {
    name: &'static str,
    index: Option<usize>,
}

/// A table whose header has been found.
pub struct Table<'a> {
    text: &'a Text,
    layout: Names,
    layout_index: usize,
    separator: u8,
    header: Vec<String>,
    header_line: usize,
    body: &'a str,
    decimal_mark: OnceCell<Option<char>>,
}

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
        let layouts = Names::of(layouts).into_iter().enumerate().rev();
        let (layout_index, layout) =
            layouts.max_by_key(|(_, layout)| layout.score(header)).unwrap_or((0, Names::new(&[], &[])));
        let table = Self { layout_index, header: header.to_vec(), ..Self::headless(text, layout) };
        table.check_header().map_err(|cause| InputError::new(text.name(), format!("by the names given, {cause}")))?;
        Ok(table)
    }

    /// Opens a file that has no header. Its columns are named `1`, `2` and so on, and it must have those of `names`.
    pub fn by_position(text: &'a Text, names: &[&str]) -> Result<Self> {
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

    /// Which of the layouts given to [`Table::open`] the file has.
    pub fn layout_index(&self) -> usize {
        self.layout_index
    }

    /// A fault of the header.
    pub fn error(&self, cause: impl Display) -> InputError {
        self.text.error_on_line(self.header_line, cause)
    }

    /// The column of that name.
    pub fn column(&self, name: &'static str) -> Column {
        Column { name, index: position(&self.header, name) }
    }

    /// The column of a name that the user gave. Messages call it `label`.
    pub fn column_as(&self, label: &'static str, name: &str) -> Column {
        Column { name: label, index: position(&self.header, name) }
    }

    /// The file's columns that its layout does not name.
    pub fn ignored_columns(&self) -> impl Iterator<Item = &str> {
        let is_known = |cell: &str| self.layout.names().any(|name| fold(name) == fold(cell));
        self.header.iter().map(String::as_str).filter(move |cell| !cell.is_empty() && !is_known(cell))
    }

    /// Visits every row but empty ones and `#` comments. A row that is shorter or longer than the header is an error.
    pub fn for_each_row(&self, mut visit: impl FnMut(&Row<'_>) -> Result<()>) -> Result<()> {
        let width = self.header.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        let mut reader = reader(self.body, self.separator);
        let mut record = StringRecord::new();
        let header = if self.header_line == 0 { "each row" } else { "the header" };
        let (mut line, mut counted) = (self.header_line + 1, 0);
        while reader.read_record(&mut record).map_err(|cause| self.text.error_on_line(line, cause))? {
            let from = record.position().map_or(counted, |position| position.byte() as usize);
            let start = self.body.len() - self.body[from..].trim_start_matches('\n').len();
            line += self.body[counted..start].matches('\n').count();
            counted = start;
            let mut row = Row { table: self, cells: Vec::with_capacity(record.len()), line };
            row.cells.extend(cells(record.iter(), self.separator));
            let filled = row.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
            if record.as_slice().contains('\n') {
                return Err(row.error("a quoted cell runs past the end of the line; is a closing quote missing?"));
            }
            if filled == 0 || (row.cells[0].starts_with('#') && !row.has_number()) {
                continue;
            }
            if self.body[start..].trim_start_matches(' ').starts_with('#') {
                return Err(row.error("this may be a comment or a row; delete it, or put its first cell in quotes"));
            }
            if row.cells.len() < width || filled > self.header.len() {
                return Err(row.error(format!("the row has {} cells, and {header} has {width}", row.cells.len())));
            }
            let is_last = || !self.body[reader.position().byte() as usize..].contains(char::is_alphanumeric);
            if TOTALS.iter().any(|total| row.cells[0].eq_ignore_ascii_case(total)) && is_last() {
                return Err(row.error("the last row looks like a spreadsheet's totals; remove it, or rename it"));
            }
            visit(&row)?;
        }
        Ok(())
    }

    fn decimal_mark(&self) -> Option<char> {
        *self.decimal_mark.get_or_init(|| {
            // The first required column holds names, in which `7.1` says nothing about numbers.
            let columns: Vec<usize> =
                self.layout.names().skip(1).filter_map(|name| position(&self.header, name)).collect();
            let marks = reader(self.body, self.separator).into_records().flatten().flat_map(|record| {
                let cells: Vec<&str> = cells(record.iter(), self.separator).collect();
                columns.iter().filter_map(|&index| decimal::mark(cells.get(index)?)).collect::<Vec<_>>()
            });
            decimal::file_mark(marks, self.separator)
        })
    }
}

impl Names {
    fn new(required: &[&str], optional: &[&str]) -> Self {
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        Self { required: owned(required), optional: owned(optional) }
    }

    fn of(layouts: &[&Layout]) -> Vec<Self> {
        layouts.iter().map(|layout| Self::new(layout.required, layout.optional)).collect()
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.required.iter().chain(&self.optional).map(String::as_str)
    }

    fn score(&self, header: &[String]) -> usize {
        self.names().filter(|name| position(header, name).is_some()).count()
    }
}

impl Column {
    /// Whether the file has it.
    pub fn is_present(self) -> bool {
        self.index.is_some()
    }
}

/// One row of a [`Table`].
pub struct Row<'a> {
    table: &'a Table<'a>,
    cells: Vec<&'a str>,
    line: usize,
}

impl Row<'_> {
    /// The row's line in the file, counted from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// A fault of this row.
    pub fn error(&self, cause: impl Display) -> InputError {
        self.table.text.error_on_line(self.line, cause)
    }

    /// The cell's text; `None` if it is empty or the file lacks the column.
    pub fn optional_text(&self, column: Column) -> Option<&str> {
        self.cells.get(column.index?).copied().filter(|cell| !cell.is_empty())
    }

    /// The text of a cell that must be filled.
    pub fn text(&self, column: Column) -> Result<&str> {
        self.optional_text(column).ok_or_else(|| self.empty(column))
    }

    /// The text of a cell that must be filled, as `parse` reads it.
    pub fn parsed<T, E: Display>(
        &self,
        column: Column,
        parse: impl FnOnce(&str) -> std::result::Result<T, E>,
    ) -> Result<T> {
        parse(self.text(column)?).map_err(|cause| self.error(format!("`{}`: {cause}", column.name)))
    }

    /// The cell's number, handed to `parse` with a decimal point.
    pub fn optional_number<T, E: Display>(
        &self,
        column: Column,
        parse: impl FnOnce(&str) -> std::result::Result<T, E>,
    ) -> Result<Option<T>> {
        let Some(cell) = self.optional_text(column) else { return Ok(None) };
        let number: Cow<'_, str> = match decimal::mark(cell) {
            None if decimal::is_digits(cell) => cell.into(),
            Some(mark) if mark.could_group_thousands && self.table.decimal_mark() != Some(mark.symbol) => {
                let (name, thousands) = (column.name, cell.replace(mark.symbol, ""));
                return Err(self.error(format!(
                    "`{name}`: `{cell}` is ambiguous; write {thousands} for thousands, or {cell}0 for a decimal"
                )));
            }
            Some(mark) if mark.symbol == ',' => cell.replace(',', ".").into(),
            None if decimal::is_grouped(cell) => {
                return Err(self.error(format!("`{}`: write `{cell}` without separators of thousands", column.name)));
            }
            _ => cell.into(),
        };
        parse(&number).map(Some).map_err(|cause| self.error(format!("`{}`: {cause}", column.name)))
    }

    /// As [`Row::optional_number`], for a cell that must be filled.
    pub fn number<T, E: Display>(
        &self,
        column: Column,
        parse: impl FnOnce(&str) -> std::result::Result<T, E>,
    ) -> Result<T> {
        self.optional_number(column, parse)?.ok_or_else(|| self.empty(column))
    }

    fn empty(&self, column: Column) -> InputError {
        self.error(format!("`{}` is empty", column.name))
    }

    fn has_number(&self) -> bool {
        self.cells.iter().any(|cell| cell.parse::<f64>().is_ok())
    }
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

fn cells<'r>(record: impl Iterator<Item = &'r str>, separator: u8) -> impl Iterator<Item = &'r str> {
    // The parser keeps the quotes of a cell that follows a space.
    let trimmed = record.map(str::trim);
    let unquoted = trimmed.map(|cell| cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell));
    unquoted.filter(move |cell| separator != b' ' || !cell.is_empty())
}

fn split(line: &str, separator: u8) -> Vec<String> {
    // A parser takes far longer to build than a line to split.
    if !line.contains('"') {
        return cells(line.split(char::from(separator)), separator).map(str::to_owned).collect();
    }
    let record = reader(line, separator).into_records().flatten().next().unwrap_or_default();
    cells(record.iter(), separator).map(str::to_owned).collect()
}

/// Makes `Wall Time`, `wall_time` and `walltime` one name.
fn fold(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn position(header: &[String], name: &str) -> Option<usize> {
    let name = fold(name);
    header.iter().position(|cell| fold(cell) == name)
}
