//! A list that is read from end to end. A long one lives in a temporary file, so no trace needs more memory than another.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::fmt::Display;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::SpooledTempFile;

use super::fault::Fault;

/// The items that are read at once, and those that are sorted at once; and the bytes that stay in memory.
/// The tests' small traces must take the way of large ones.
const BLOCK: usize = if cfg!(test) { 2 } else { 1 << 11 };
const RUN: usize = if cfg!(test) { 5 } else { 1 << 19 };
const IN_MEMORY: usize = if cfg!(test) { 200 } else { 8 << 20 };

pub(super) trait Item: Clone + Serialize + DeserializeOwned {}

impl<T: Clone + Serialize + DeserializeOwned> Item for T {}

#[derive(Debug)]
pub(super) struct Tape<T> {
    file: RefCell<SpooledTempFile>,
    /// Where each block of the file ends.
    block_ends: Vec<u64>,
    /// The last block, which is not written yet.
    tail: Vec<T>,
    len: usize,
}

impl<T> Default for Tape<T> {
    fn default() -> Self {
        Self { file: RefCell::new(SpooledTempFile::new(IN_MEMORY)), block_ends: Vec::new(), tail: Vec::new(), len: 0 }
    }
}

impl<T: Item> Tape<T> {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(super) fn push(&mut self, item: T) -> Result<(), Fault> {
        self.tail.push(item);
        self.len += 1;
        if self.tail.len() == BLOCK { self.write_tail() } else { Ok(()) }
    }

    pub(super) fn read(&self) -> Result<Cursor<'_, T>, Fault> {
        Cursor::new(self, 0..self.block_ends.len() + 1)
    }

    pub(super) fn for_each(&self, mut visit: impl FnMut(T)) -> Result<(), Fault> {
        (0..=self.block_ends.len())
            .try_for_each(|index| self.block(index).map(|block| block.into_iter().for_each(&mut visit)))
    }

    pub(super) fn filter_map<U: Item>(&self, mut change: impl FnMut(T) -> Option<U>) -> Result<Tape<U>, Fault> {
        let mut changed = Tape::default();
        for index in 0..=self.block_ends.len() {
            self.block(index)?.into_iter().filter_map(&mut change).try_for_each(|item| changed.push(item))?;
        }
        Ok(changed)
    }

    pub(super) fn reversed(self) -> Result<Self, Fault> {
        let mut reversed = Self::default();
        for index in (0..=self.block_ends.len()).rev() {
            self.block(index)?.into_iter().rev().try_for_each(|item| reversed.push(item))?;
        }
        Ok(reversed)
    }

    /// Equal items keep their order.
    pub(super) fn sort_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) -> Result<(), Fault> {
        let (runs, places) = std::mem::take(self).sorted_runs(&key)?;
        let mut cursors = places.into_iter().map(|blocks| Cursor::new(&runs, blocks)).collect::<Result<Vec<_>, _>>()?;
        let head = |run: usize, cursor: &Cursor<'_, T>| cursor.peek().map(|item| Reverse((key(item), run)));
        let mut heads: BinaryHeap<_> =
            cursors.iter().enumerate().filter_map(|(run, cursor)| head(run, cursor)).collect();
        while let Some(Reverse((_, run))) = heads.pop() {
            cursors[run].next()?.into_iter().try_for_each(|item| self.push(item))?;
            heads.extend(head(run, &cursors[run]));
        }
        Ok(())
    }

    /// Sorted stretches, and the blocks of each.
    fn sorted_runs<K: Ord>(self, key: impl Fn(&T) -> K) -> Result<(Self, Vec<Range<usize>>), Fault> {
        let (mut runs, mut places, mut run) = (Self::default(), Vec::new(), Vec::new());
        for index in 0..=self.block_ends.len() {
            run.extend(self.block(index)?);
            if run.len() >= RUN || index == self.block_ends.len() {
                let first = runs.block_ends.len();
                run.sort_by_key(&key);
                run.drain(..).try_for_each(|item| runs.push(item))?;
                runs.write_tail()?;
                places.push(first..runs.block_ends.len());
            }
        }
        Ok((runs, places))
    }

    fn write_tail(&mut self) -> Result<(), Fault> {
        let (bytes, start) = (postcard::to_stdvec(&self.tail).map_err(no_room)?, self.start_of(self.block_ends.len()));
        self.at(start, |file| file.write_all(&bytes))?;
        self.block_ends.push(start + bytes.len() as u64);
        self.tail.clear();
        Ok(())
    }

    fn block(&self, index: usize) -> Result<Vec<T>, Fault> {
        let Some(&end) = self.block_ends.get(index) else { return Ok(self.tail.clone()) };
        let mut bytes = vec![0; (end - self.start_of(index)) as usize];
        self.at(self.start_of(index), |file| file.read_exact(&mut bytes))?;
        postcard::from_bytes(&bytes).map_err(no_room)
    }

    fn start_of(&self, block: usize) -> u64 {
        block.checked_sub(1).map_or(0, |before| self.block_ends[before])
    }

    fn at(&self, place: u64, transfer: impl FnOnce(&mut SpooledTempFile) -> io::Result<()>) -> Result<(), Fault> {
        let mut file = self.file.borrow_mut();
        file.seek(SeekFrom::Start(place)).and_then(|_| transfer(&mut file)).map_err(no_room)
    }
}

fn no_room(cause: impl Display) -> Fault {
    let help = "set TMPDIR to a folder with as much room as the trace takes";
    Fault::new(format!("cannot keep the trace's events in {}: {cause}", std::env::temp_dir().display()), help)
}

/// A place on a tape.
pub(super) struct Cursor<'a, T> {
    tape: &'a Tape<T>,
    blocks: Range<usize>,
    /// Empty only at the end.
    items: VecDeque<T>,
}

impl<'a, T: Item> Cursor<'a, T> {
    fn new(tape: &'a Tape<T>, blocks: Range<usize>) -> Result<Self, Fault> {
        let mut cursor = Self { tape, blocks, items: VecDeque::new() };
        cursor.fill()?;
        Ok(cursor)
    }

    pub(super) fn peek(&self) -> Option<&T> {
        self.items.front()
    }

    pub(super) fn next(&mut self) -> Result<Option<T>, Fault> {
        self.next_if(|_| true)
    }

    pub(super) fn next_if(&mut self, is_wanted: impl FnOnce(&T) -> bool) -> Result<Option<T>, Fault> {
        let item = self.items.pop_front_if(|item| is_wanted(item));
        self.fill()?;
        Ok(item)
    }

    fn fill(&mut self) -> Result<(), Fault> {
        while self.items.is_empty()
            && let Some(index) = self.blocks.next()
        {
            self.items = self.tape.block(index)?.into();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    impl<T: Item> Tape<T> {
        pub(in crate::timeline) fn to_vec(&self) -> Vec<T> {
            let mut items = Vec::new();
            self.for_each(|item| items.push(item)).unwrap();
            items
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_tape_sorts_and_turns_as_a_vector_does(mut items in prop::collection::vec((0..9u8, any::<u64>()), 0..60)) {
            let mut tape = Tape::default();
            items.iter().for_each(|&item| tape.push(item).unwrap());
            tape.sort_by_key(|item| item.0).unwrap();
            items.sort_by_key(|item| item.0);
            prop_assert_eq!((tape.len(), tape.to_vec()), (items.len(), items.clone()));
            items.reverse();
            prop_assert_eq!(tape.reversed().unwrap().to_vec(), items);
        }
    }
}
