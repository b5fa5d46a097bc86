//! A context's streams, and the order that CUDA promises between their operations.

use std::collections::{BTreeMap, VecDeque};

use crate::operation::Operation;

/// The handle of the legacy default stream.
pub(crate) const LEGACY: usize = 0;

/// An operation's place.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Mark {
    pub(crate) context: usize,
    pub(crate) stream: usize,
    /// It grows with each operation of the context.
    pub(crate) number: u64,
}

pub(crate) struct Queued {
    pub(crate) mark: Mark,
    /// What it waits for in other streams.
    pub(crate) after: Vec<Mark>,
    pub(crate) operation: Operation,
}

/// It is never empty, and outlives its stream.
struct Queue {
    is_blocking: bool,
    operations: VecDeque<Queued>,
}

pub(crate) struct Streams {
    context: usize,
    /// Whether each live stream is ordered with the legacy one.
    pub(crate) is_blocking: BTreeMap<usize, bool>,
    queues: BTreeMap<usize, Queue>,
    issued: u64,
    len: usize,
}

impl Streams {
    pub(crate) fn new(context: usize) -> Self {
        Self { context, is_blocking: [(LEGACY, true)].into(), queues: BTreeMap::new(), issued: 0, len: 0 }
    }

    pub(crate) fn push(&mut self, stream: usize, operation: Operation, event: Option<Mark>) -> Mark {
        let is_blocking = self.is_blocking[&stream];
        let mut after = match stream {
            LEGACY => self.last_where(|other, queue| other != LEGACY && queue.is_blocking),
            _ if is_blocking => self.last(LEGACY).into_iter().collect(),
            _ => Vec::new(),
        };
        after.extend(event);
        (self.issued, self.len) = (self.issued + 1, self.len + 1);
        let mark = Mark { context: self.context, stream, number: self.issued };
        let queue = self.queues.entry(stream).or_insert_with(|| Queue { is_blocking, operations: VecDeque::new() });
        queue.operations.push_back(Queued { mark, after, operation });
        mark
    }

    pub(crate) fn pop(&mut self, stream: usize) -> Queued {
        let operations = &mut self.queues.get_mut(&stream).expect("the stream has work").operations;
        let first = operations.pop_front().expect("a queue is never empty");
        if operations.is_empty() {
            self.queues.remove(&stream);
        }
        self.len -= 1;
        first
    }

    pub(crate) fn clear(&mut self) {
        self.queues.clear();
        self.len = 0;
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn first(&self, stream: usize) -> Option<&Queued> {
        self.queues.get(&stream)?.operations.front()
    }

    pub(crate) fn oldest(&self) -> Option<Mark> {
        self.queues.values().map(|queue| queue.operations[0].mark).min_by_key(|mark| mark.number)
    }

    /// What a wait for the stream covers. For the legacy stream, that includes the blocking ones.
    pub(crate) fn end_of(&self, stream: usize) -> Vec<Mark> {
        match stream {
            LEGACY => self.last_where(|_, queue| queue.is_blocking),
            _ => self.last(stream).into_iter().collect(),
        }
    }

    pub(crate) fn end_of_all(&self) -> Vec<Mark> {
        self.last_where(|_, _| true)
    }

    pub(crate) fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.queues.values().flat_map(|queue| &queue.operations).map(|queued| &queued.operation)
    }

    fn last(&self, stream: usize) -> Option<Mark> {
        Some(self.queues.get(&stream)?.operations.back()?.mark)
    }

    fn last_where(&self, is_wanted: impl Fn(usize, &Queue) -> bool) -> Vec<Mark> {
        let wanted = self.queues.iter().filter(|&(&stream, queue)| is_wanted(stream, queue));
        wanted.filter_map(|(_, queue)| Some(queue.operations.back()?.mark)).collect()
    }
}
