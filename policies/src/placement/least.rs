//! The least few of a stream of items.

use std::collections::BinaryHeap;

pub(super) struct Least<T> {
    kept: BinaryHeap<T>,
    count: usize,
}

impl<T: Ord + Copy> Least<T> {
    pub(super) fn new(count: usize) -> Self {
        Self { kept: BinaryHeap::with_capacity(count), count }
    }

    /// Returns the greatest of the least, once there are enough.
    pub(super) fn offer(&mut self, item: T) -> Option<T> {
        if self.kept.len() < self.count {
            self.kept.push(item);
        } else if let Some(mut greatest) = self.kept.peek_mut().filter(|greatest| item < **greatest) {
            *greatest = item;
        }
        self.kept.peek().copied().filter(|_| self.kept.len() == self.count)
    }

    /// In order; `None` if there were too few.
    pub(super) fn finish(self) -> Option<Vec<T>> {
        (self.kept.len() == self.count).then(|| self.kept.into_sorted_vec())
    }
}
