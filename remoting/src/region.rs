//! A part of device memory, and the pieces in which it crosses the network.

use serde::{Deserialize, Serialize};

use crate::{Buffer, Error, Result};

/// The most data in a frame, and the size of a staging buffer. A copy's first and last piece cannot overlap, so
/// larger ones cost mid-sized copies, and smaller ones cost more calls to the driver.
pub(crate) const CHUNK: usize = 512 << 10;

/// `height` rows of `width` bytes, `pitch` apart, from `offset` in `buffer`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the type's line names each field")]
pub struct Region {
    pub buffer: Buffer,
    pub offset: usize,
    pub width: usize,
    pub height: usize,
    pub pitch: usize,
}

/// At most a [`CHUNK`] of a region: whole rows, or a part of one.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub(crate) row: usize,
    pub(crate) column: usize,
    pub(crate) region: Region,
}

impl Region {
    /// One row.
    pub fn linear(buffer: Buffer, offset: usize, len: usize) -> Self {
        Self { buffer, offset, width: len, height: 1, pitch: len }
    }

    /// Without the gaps between its rows.
    pub fn bytes(&self) -> usize {
        self.width.saturating_mul(self.height)
    }

    /// From its first byte to its last.
    pub fn span(&self) -> usize {
        self.height.saturating_sub(1).saturating_mul(self.pitch).saturating_add(self.width)
    }

    /// Refuses one that is empty or does not lie inside a buffer of `size` bytes.
    pub fn check(&self, size: usize) -> Result<()> {
        let (offset, len) = (self.offset, self.span());
        Err(Error::Refused(match offset.checked_add(len) {
            _ if self.bytes() == 0 => "a copy cannot be empty".into(),
            _ if self.pitch < self.width => "rows cannot overlap".into(),
            Some(end) if end <= size => return Ok(()),
            _ => format!("{len} B from offset {offset} do not fit a buffer of {size} B"),
        }))
    }

    /// In order. Both ends cut a copy alike.
    pub(crate) fn pieces(self) -> impl Iterator<Item = Piece> + Send + use<> {
        let rows = (CHUNK / self.width.max(1)).max(1);
        (0..if self.width == 0 { 0 } else { self.height }).step_by(rows).flat_map(move |row| {
            (0..self.width).step_by(CHUNK).map(move |column| {
                let offset = self.offset.saturating_add(row.saturating_mul(self.pitch)).saturating_add(column);
                let (width, height) = (CHUNK.min(self.width - column), rows.min(self.height - row));
                Piece { row, column, region: Self { offset, width, height, ..self } }
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn pieces_cover_the_rows_once_and_in_order(width in 1..3 * CHUNK, shift in 0..20u32, height in 1..40usize, gap in 0..9usize) {
            let width = usize::max(width >> shift, 1);
            let region = Region { buffer: Buffer(0), offset: 5, width, height, pitch: width + gap };
            let mut copied = 0;
            for Piece { row, column, region: piece } in region.pieces() {
                prop_assert_eq!((row, column), (copied / width, copied % width));
                prop_assert_eq!(piece.offset, 5 + row * (width + gap) + column);
                prop_assert!(piece.bytes() <= CHUNK && (piece.height == 1 || piece.width == width));
                copied += piece.bytes();
            }
            prop_assert_eq!(copied, width * height);
        }
    }
}
