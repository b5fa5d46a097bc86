//! The links whose shares are out of date.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hint::select_unpredictable;

use arrayvec::ArrayVec;

use super::link::Link;

/// A rank above a link's number.
type Entry = u64;

/// Those with the least share come first, since a share depends only on lesser ones.
#[derive(Debug, Default)]
pub(crate) struct Agenda {
    /// In no order. Looking through so few is quicker than a heap, which takes those that do not fit.
    few: ArrayVec<Entry, 48>,
    more: BinaryHeap<Reverse<Entry>>,
    /// How many have been taken since it was last empty.
    taken: u32,
}

impl Agenda {
    /// After so many links in one solve they take turns, which is slower but is sure to end. The tests get that far.
    const PATIENCE: u32 = if cfg!(test) { 200 } else { 1 << 20 };

    pub(crate) fn is_empty(&self) -> bool {
        self.few.is_empty() && self.more.is_empty()
    }

    #[inline]
    pub(crate) fn add(&mut self, index: u32, link: &mut Link) {
        if link.mark_unsolved() {
            // The bits of positive numbers sort as the numbers do, and leave the highest clear.
            let by_share = (link.least_share(link.held.max(1)).to_bits() >> 32) as u32;
            let rank = if self.taken < Self::PATIENCE { by_share } else { 1 << 31 | self.taken };
            if let Err(full) = self.few.try_push(Entry::from(rank) << 32 | Entry::from(index)) {
                self.overflow(full.element());
            }
        }
    }

    #[cold]
    fn overflow(&mut self, entry: Entry) {
        self.more.push(Reverse(entry));
    }

    /// Tells a link that the rate of a passing flow has grown by `change`, to `rate`.
    #[inline]
    pub(crate) fn change_passing(&mut self, index: u32, links: &mut [Link], change: f64, rate: f64) {
        let link = &mut links[index as usize];
        link.change_passing(change, rate);
        if link.is_alarmed() {
            self.add(index, link);
        }
    }

    #[inline]
    pub(crate) fn take(&mut self) -> Option<u32> {
        let (mut least, mut place) = (Entry::MAX, 0);
        for (at, &entry) in self.few.iter().enumerate() {
            (least, place) = (least.min(entry), select_unpredictable(entry < least, at, place));
        }
        let first = match self.more.peek() {
            Some(&Reverse(entry)) if entry < least => self.more.pop().map(|_| entry),
            _ => self.few.swap_pop(place),
        };
        self.taken = if first.is_some() { self.taken + 1 } else { 0 };
        first.map(|entry| entry as u32)
    }
}
