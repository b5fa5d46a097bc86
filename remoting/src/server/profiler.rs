//! Times a client's requests in the driver and on the device, for a recording.

use std::collections::VecDeque;
use std::time::Instant;

use crate::{Call, Context, Error, Event, Guard, Point, Result, StreamId, Timing};

const MOST_REQUESTS: usize = 10_000_000;
/// So many fit a reply.
const PAGE: usize = 10_000;

#[derive(Default)]
pub(super) struct Profiler {
    pub(super) is_on: bool,
    timings: Vec<Timing>,
    /// The request of each piece of work that may not be done, and the events around it.
    running: VecDeque<(usize, [Event; 2])>,
    spare: Vec<[Event; 2]>,
}

impl Profiler {
    /// What is timed from now on belongs to the next request.
    pub(super) fn begin_request(&mut self) -> Result<()> {
        if self.timings.len() == MOST_REQUESTS {
            return Err(Error::Connection(format!("a recording may have at most {MOST_REQUESTS} calls")));
        }
        self.timings.extend(self.is_on.then(Timing::default));
        Ok(())
    }

    /// Times `act`, and the work that it adds to a stream if one is given.
    pub(super) fn time<T>(
        &mut self,
        context: &mut Guard,
        work: Option<StreamId>,
        act: impl FnOnce(&mut Guard) -> Result<T>,
    ) -> Result<T> {
        let Some(request) = self.timings.len().checked_sub(1) else { return act(context) };
        if let Some(stream) = work {
            self.collect(context, false)?;
            let events = match self.spare.pop() {
                Some(events) => events,
                None => [context.create_event()?, context.create_event()?],
            };
            context.call(&Call::Record(events[0], stream))?;
            let outcome = self.time(context, None, act);
            context.call(&Call::Record(events[1], stream))?;
            self.running.push_back((request, events));
            return outcome;
        }
        let start = Instant::now();
        let outcome = act(context);
        // A program makes one call for a copy, however many pieces it has here.
        let call = &mut self.timings[request].call;
        *call = if call.is_zero() { start.elapsed() } else { *call };
        outcome
    }

    fn collect(&mut self, context: &mut Guard, waits: bool) -> Result<()> {
        while let Some(&(request, events @ [start, end])) = self.running.front()
            && (waits || context.query(Point::Event(end))?)
        {
            self.timings[request].work += context.elapsed(start, end)?;
            self.running.pop_front();
            self.spare.push(events);
        }
        Ok(())
    }

    pub(super) fn page(&mut self, context: &mut Guard, from: usize) -> Result<Vec<Timing>> {
        // Work that has failed, and all after it, has no time.
        let _ = self.collect(context, true);
        Ok(self.timings.iter().skip(from).take(PAGE).copied().collect())
    }
}
