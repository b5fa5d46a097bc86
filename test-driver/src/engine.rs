//! Runs queued work as late as CUDA allows, and only what a wait needs, so that a missing dependency shows.

use std::time::{Duration, Instant};

use crate::code::{self, Outcome, require};
use crate::driver::Driver;
use crate::operation::Operation;
use crate::streams::{Mark, Queued};

/// In a context. A real driver's queue is bounded too.
const MOST_QUEUED: usize = 1024;
/// Of a step of the work kernel, at full clock.
const STEP_NANOSECONDS: u64 = 7;
/// The clock is a quarter as fast until the device has worked for this long.
const COLD: Duration = Duration::from_millis(100);

impl Driver {
    pub(crate) fn enqueue(&mut self, stream: usize, operation: Operation) -> Outcome {
        self.enqueue_after(stream, operation, None).map(drop)
    }

    pub(crate) fn enqueue_after(&mut self, stream: usize, work: Operation, after: Option<Mark>) -> Result<Mark, u32> {
        let streams = &self.current().streams;
        if streams.len() >= MOST_QUEUED {
            let oldest = streams.oldest().expect("the queue is full");
            self.finish(vec![oldest])?;
        }
        Ok(self.current().streams.push(stream, work, after))
    }

    /// The newest goes first, which is the order that a careless caller least expects.
    pub(crate) fn finish(&mut self, mut marks: Vec<Mark>) -> Outcome {
        marks.sort_unstable_by_key(|mark| mark.number);
        for mark in marks.into_iter().rev() {
            while !self.is_done(mark) {
                self.advance(mark)?;
            }
        }
        Ok(())
    }

    pub(crate) fn finish_stream(&mut self, stream: usize) -> Outcome {
        let end = self.current().streams.end_of(stream);
        self.finish(end)
    }

    /// Runs one operation, so that polling ends, and tells whether all are done.
    pub(crate) fn poll(&mut self, marks: &[Mark]) -> Outcome {
        if let Some(&mark) = marks.iter().find(|&&mark| !self.is_done(mark)) {
            self.advance(mark)?;
        }
        require(marks.iter().all(|&mark| self.is_done(mark)), code::NOT_READY)
    }

    pub(crate) fn is_done(&self, mark: Mark) -> bool {
        self.first_before(mark).is_none()
    }

    /// The head of the mark's stream, unless the stream has passed the mark.
    fn first_before(&self, mark: Mark) -> Option<&Queued> {
        self.contexts.get(&mark.context)?.streams.first(mark.stream).filter(|first| first.mark.number <= mark.number)
    }

    /// Runs one operation that the mark needs.
    fn advance(&mut self, mark: Mark) -> Outcome {
        let mut next = self.first_before(mark).expect("the mark is not done");
        while let Some(earlier) = next.after.iter().find_map(|&mark| self.first_before(mark)) {
            next = earlier;
        }
        let mark = next.mark;
        let operation = self.context(mark.context).streams.pop(mark.stream).operation;
        let outcome = self.take_step(operation.step()).and_then(|()| self.run(mark, operation));
        match outcome {
            Err(code) if code::is_sticky(code) => {
                self.context(mark.context).fail(code);
                // A wait for another context's event does not catch its fault.
                self.current().sticky_error.map_or(Ok(()), Err)
            }
            _ => outcome,
        }
    }

    fn run(&mut self, mark: Mark, operation: Operation) -> Outcome {
        match operation {
            Operation::Work { steps } => {
                let slowness = if self.worked < COLD { 4 } else { 1 };
                let time = Duration::from_nanos(steps * STEP_NANOSECONDS * slowness);
                self.worked += time;
                self.unslept += time;
            }
            // The event may have been destroyed or recorded again.
            Operation::Record { event } => {
                if let Some(event) = self.events.get_mut(&event).filter(|event| event.recording == Some(mark)) {
                    event.reached = self.worked;
                }
            }
            Operation::Wait => {}
            _ => {
                let start = self.context(mark.context).runs_a_program().then(Instant::now);
                operation.run()?;
                self.worked += start.map_or(Duration::ZERO, |start| start.elapsed());
            }
        }
        Ok(())
    }
}
