//! The host's side of a copy, which the client's threads use while the caller goes on.

#![allow(unsafe_code)]

use std::borrow::Cow;
use std::ops::Range;
use std::slice;

use crate::channel::Channel;
use crate::region::Piece;
use crate::{Region, Result};

/// Rows in the caller's memory, as many and as wide as those of a region of the device.
#[derive(Debug, Clone, Copy)]
pub struct HostRows {
    start: usize,
    pitch: usize,
}

impl HostRows {
    /// # Safety
    /// The rows are valid, and nothing else writes them, from a copy's start until its end is known to the caller.
    /// Those of a download are writable, and nothing reads them either.
    pub unsafe fn new(start: *mut u8, pitch: usize) -> Self {
        Self { start: start.expose_provenance(), pitch }
    }

    /// From the first byte to the last, for a copy of this region.
    pub fn addresses(self, region: Region) -> Range<usize> {
        self.start..self.start.saturating_add(Region { pitch: self.pitch, ..region }.span())
    }

    /// The start and length of each run of bytes of a piece.
    fn runs(self, Piece { row, column, region }: Piece) -> impl ExactSizeIterator<Item = (*mut u8, usize)> {
        let (len, count) = if self.pitch == region.width { (region.bytes(), 1) } else { (region.width, region.height) };
        (row..row + count)
            .map(move |row| (std::ptr::with_exposed_provenance_mut(self.start + row * self.pitch + column), len))
    }

    pub(super) fn read(&self, piece: Piece) -> Cow<'_, [u8]> {
        // SAFETY: whoever made these rows vouches for them.
        let runs: Vec<&[u8]> =
            self.runs(piece).map(|(start, len)| unsafe { slice::from_raw_parts(start, len) }).collect();
        if let [run] = runs[..] { run.into() } else { runs.concat().into() }
    }

    pub(super) fn receive(self, piece: Piece, channel: &mut Channel) -> Result<()> {
        // SAFETY: as above.
        self.runs(piece).try_for_each(|(start, len)| channel.read(unsafe { slice::from_raw_parts_mut(start, len) }))
    }
}
