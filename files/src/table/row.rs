//! A row's cells as text and numbers.

use std::borrow::Cow;
use std::fmt::Display;

use super::{Column, Table};
use crate::{InputError, Result, decimal};

/// One row of a [`Table`].
pub struct Row<'a> {
    pub(super) table: &'a Table<'a>,
    pub(super) cells: Vec<&'a str>,
    pub(super) line: usize,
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

    pub(super) fn has_number(&self) -> bool {
        self.cells.iter().any(|cell| cell.parse::<f64>().is_ok())
    }
}
