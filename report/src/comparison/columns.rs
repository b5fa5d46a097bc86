//! Aligns text in columns for a terminal.

use crate::words::wrap;

const WIDTH: usize = 110;
const GAP: usize = 2;

/// A heading and the cells below it.
pub(super) type Column = Vec<String>;

/// Labels on the left, and the other columns flush right. A label that is too long gets a line of its own, since
/// cutting it could make two look alike.
pub(super) fn align(labels: &[String], columns: &[Column]) -> Vec<String> {
    let length = |cell: &String| cell.chars().count();
    let widths: Vec<usize> = columns.iter().map(|column| GAP + column.iter().map(length).max().unwrap_or(0)).collect();
    let room = WIDTH.saturating_sub(widths.iter().sum());
    let label_width = labels.iter().map(length).filter(|&length| length <= room).max().unwrap_or(0);
    let mut lines = Vec::new();
    for (row, label) in labels.iter().enumerate() {
        let fits = length(label) <= room;
        if !fits {
            lines.extend(paragraph(label));
        }
        let mut line = format!("{:label_width$}", if fits { label } else { "" });
        line.extend(columns.iter().zip(&widths).map(|(column, &width)| format!("{:>width$}", column[row])));
        lines.push(line);
    }
    lines
}

/// Text as lines, with those after the first indented.
pub(super) fn paragraph(text: &str) -> Vec<String> {
    let wrapped = wrap(text, |line| line.chars().count() <= WIDTH - GAP);
    let cut =
        |line: &String| line.chars().collect::<Vec<_>>().chunks(WIDTH - GAP).map(String::from_iter).collect::<Vec<_>>();
    let lines = wrapped.iter().flat_map(cut).enumerate();
    lines.map(|(index, line)| format!("{:indent$}{line}", "", indent = GAP * index.min(1))).collect()
}
