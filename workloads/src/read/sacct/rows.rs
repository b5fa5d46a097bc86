//! Lines to rows. sacct quotes nothing, so a name may hold the delimiter or a line break.

use rgpusim_files::{InputError, Result, Text};

use super::fields::{Field, Kind, NAMES};
use super::header::{Header, fixed_width, is_blank};
use crate::read::TraceFile;

const NO_HEADER: &str = "this has no header of sacct's; give the fields of its --format in order, such as \
                         `workload.columns = \"JobID,Submit,Start,End,AllocTRES\"`, or export without --noheader";

pub(super) struct Row<'a> {
    pub(super) text: &'a Text,
    pub(super) line: usize,
    pub(super) cells: [Option<&'a str>; NAMES.len()],
}

impl<'a> Row<'a> {
    /// Whether the export has the field, filled or not.
    pub(super) fn has(&self, field: Field) -> bool {
        self.cells[field as usize].is_some()
    }

    pub(super) fn text(&self, field: Field) -> Option<&'a str> {
        self.cells[field as usize].filter(|cell| !cell.is_empty())
    }

    /// The value of the first of `fields` that is filled.
    pub(super) fn value<T>(
        &self,
        fields: &[Field],
        parse: impl FnOnce(&'a str) -> std::result::Result<T, String>,
    ) -> Result<Option<T>> {
        let found = fields.iter().find_map(|&field| Some((field, self.text(field)?)));
        found
            .map(|(field, cell)| parse(cell).map_err(|cause| self.error(format!("`{}`: {cause}", field.name()))))
            .transpose()
    }

    pub(super) fn error(&self, cause: impl std::fmt::Display) -> InputError {
        self.text.error_on_line(self.line, cause)
    }
}

/// Visits every row, and returns the names of the unused columns. Exports that were joined may each have a header.
pub(super) fn for_each_row<'a>(
    source: &'a TraceFile<'_>,
    mut visit: impl FnMut(&Row<'a>) -> Result<()>,
) -> Result<Vec<&'a str>> {
    let (text, content) = (source.text, source.text.content());
    let (mut header, titles) = first_header(source)?;
    let mut offset = 0;
    let spans = content.split_inclusive('\n').map(|line| {
        offset += line.len();
        (offset - line.len(), line.trim_end_matches('\n'))
    });
    let mut lines = (1..).zip(spans).skip(titles).peekable();
    while let Some((line, (start, first))) = lines.next() {
        if let Some(next) = Header::parse(first) {
            next.check().map_err(|cause| text.error_on_line(line, cause))?;
            header = next;
        } else if !is_blank(first) {
            let (mut end, mut gaps) = (start + first.len(), first.matches(header.delimiter).count());
            while let Some((_, (from, rest))) = lines.next_if(|(_, (_, rest))| continues(&header, gaps, rest)) {
                (end, gaps) = (from + rest.len(), gaps + rest.matches(header.delimiter).count());
            }
            let cells = cells(&header, &content[start..end]).map_err(|cause| text.error_on_line(line, cause))?;
            visit(&Row { text, line, cells })?;
        }
    }
    Ok(header.unused)
}

/// With the number of lines that stand above it.
fn first_header<'a>(source: &'a TraceFile<'_>) -> Result<(Header<'a>, usize)> {
    let (text, content) = (source.text, source.text.content());
    if let Some(line) = fixed_width(content) {
        return Err(text.error_on_line(line, "sacct's default layout cuts long values; export with --parsable2"));
    }
    let first_row = || content.lines().position(|line| !is_blank(line)).unwrap_or(0) + 1;
    let found = Header::find(content).filter(|(line, header)| {
        let is_row =
            |above: &str| !is_blank(above) && above.matches(header.delimiter).count() + 1 >= header.kinds.len();
        !content.lines().take(line - 1).any(|above| is_row(above) && above.matches(char::is_numeric).count() > 16)
    });
    match (found, &source.names) {
        (Some((line, header)), _) => Ok((header, line - 1)),
        (None, None) => Err(text.error_on_line(first_row(), NO_HEADER)),
        (None, Some(names)) => {
            let header = Header::named(names, content).map_err(|cause| text.error_on_line(first_row(), cause))?;
            header.check().map_err(|cause| InputError::new(text.name(), format!("by `workload.columns`, {cause}")))?;
            Ok((header, 0))
        }
    }
}

/// Whether `line` goes on with the free text in which a row of so many delimiters broke off.
fn continues(header: &Header<'_>, gaps: usize, line: &str) -> bool {
    let (last, more) = (header.kinds.len() - 1, line.matches(header.delimiter).count());
    if gaps < last {
        return header.kinds[gaps].is_free_text() && gaps + more <= last && more < last;
    }
    // After a whole row, a line that starts as rows do may be the stump of one.
    let start = line.split(header.delimiter).next().unwrap_or_default().trim();
    let is_text =
        || matches!(header.kinds[0], Kind::Used(field) if !field.fits(start)) && Header::parse(line).is_none();
    header.kinds[last].is_free_text() && more < last && is_text()
}

fn cells<'a>(header: &Header<'_>, row: &'a str) -> std::result::Result<[Option<&'a str>; NAMES.len()], String> {
    let width = header.kinds.len();
    let quoted = row.contains('"').then(|| split_quoted(row, header.delimiter)).filter(|cells| cells.len() == width);
    let pieces = quoted.unwrap_or_else(|| row.split(header.delimiter).map(str::trim).collect());
    // Lists of resources have commas of their own.
    let may_be_longer =
        header.kinds.iter().any(|kind| kind.is_free_text()) && !header.delimiter.contains([',', ':', '=']);
    let extra = pieces.len().checked_sub(width).filter(|&extra| extra == 0 || may_be_longer);
    let extra = extra.ok_or_else(|| format!("the row has {} fields, and should have {width}", pieces.len()))?;

    // Between two free texts the fields shift together, by as many delimiters as the texts before them hold.
    let (mut cells, mut column, mut shift) = ([None; NAMES.len()], 0, 0);
    let mut constraints = None;
    for stretch in header.kinds.split(|kind| kind.is_free_text()) {
        let used = |shift: usize| {
            let pairs = stretch.iter().zip(&pieces[column + shift..]);
            pairs.filter_map(|(kind, &cell)| if let &Kind::Used(field) = kind { Some((field, cell)) } else { None })
        };
        if column + stretch.len() == width {
            shift = extra;
        } else if column > 0 && shift < extra && used(shift).next().is_some() {
            let mut fitting = (shift..=extra).filter(|&shift| used(shift).all(|(field, cell)| field.fits(cell)));
            let only = fitting.next().filter(|&first| fitting.all(|other| used(other).eq(used(first))));
            shift = only.ok_or_else(|| {
                let mark = header.delimiter;
                format!("one of several texts holds a `{mark}`; export without them, or with another --delimiter")
            })?;
        }
        used(shift).for_each(|(field, cell)| cells[field as usize] = Some(cell));
        // The constraints take every delimiter that no field pins on another text.
        if (column + stretch.len() == width || used(shift).next().is_some())
            && let Some((at, first_shift)) = constraints.take()
        {
            let offset = |piece: &str| piece.as_ptr().addr() - row.as_ptr().addr();
            let (first, last): (&str, &str) = (pieces[at + first_shift], pieces[at + shift]);
            cells[Field::Constraints as usize] = Some(&row[offset(first)..offset(last) + last.len()]);
        }
        column += stretch.len() + 1;
        if header.kinds.get(column - 1) == Some(&Kind::Used(Field::Constraints)) {
            constraints = Some((column - 1, shift));
        }
    }
    Ok(cells)
}

/// As a spreadsheet saves a row.
fn split_quoted<'a>(row: &'a str, delimiter: &str) -> Vec<&'a str> {
    let (mut cells, mut start, mut end, mut quotes) = (Vec::new(), 0, 0, 0);
    for piece in row.split(delimiter) {
        (end, quotes) = (end + piece.len(), quotes + piece.matches('"').count());
        if quotes % 2 == 0 {
            cells.push(row[start..end].trim().trim_matches('"'));
            start = end + delimiter.len();
        }
        end += delimiter.len();
    }
    if quotes % 2 == 0 { cells } else { Vec::new() }
}
