//! Writes the program call by call. Time in which the host or a stream waited is left out, for the replay to find.

use rgpusim_sim::{CallKind, Time};
use rustc_hash::FxHashMap;

use super::issued::{BACK_TO_BACK, Caller, Issued};
use super::polls::Poll;
use super::streams::{Mark, Streams};
use super::threads::Helpers;
use super::{Piece, Stalls, Step};
use crate::timeline::api::Role;
use crate::timeline::fault::Fault;
use crate::timeline::recording::{Call, Work, WorkKind};
use crate::timeline::tape::Tape;

pub(super) const NO_NAME: u16 = u16::MAX;

// The times are nanoseconds. They are judged from real traces, unless marked.
/// Work that starts later than this after it could has stalled. Most starts within 1 to 10 us.
const LONGEST_DISPATCH: u64 = 50_000;
/// How far the GPU's clock in a trace is taken to be ahead of the host's, until it shows more, and at most.
const SKEW: [u64; 2] = [5_000, 1_000_000];
/// Assumed: a call returns within this time of the end of the work that it waits for.
const LONGEST_WAKING: u64 = 200_000;
/// Assumed: a call that should not wait, and lasts this long, does not end with the GPU's work by chance.
const SHORTEST_WAIT: u64 = 1_000_000;
/// Allocators ask after many events in a burst, which waits for nothing and takes less than this.
const SHORTEST_POLL: u64 = 200_000;
/// A launch that takes this long, behind so much queued work, has waited for room in the driver's queue.
const SLOW_LAUNCH: u64 = 100_000;
const FULL_QUEUE: usize = 128;

#[derive(Default)]
pub(super) struct Builder {
    steps: Tape<Step>,
    /// The step after those, which can still take work and waits.
    last: Option<Step>,
    issued: u32,
    streams: Streams,
    helpers: Helpers,
    stalls: Stalls,
    /// The recorded time up to which the host is accounted for.
    clock: u64,
    skew: u64,
    /// Whether the trace records the calls by which streams and the host wait.
    shows_waits: bool,
    /// By correlation, the copies whose calls wait for them and have not returned yet.
    under_way: FxHashMap<u32, Vec<Mark>>,
    /// The sum of the times from when work could start until it did.
    dispatching: u64,
    dispatched: u64,
}

impl Builder {
    pub(super) fn new(stalls: Stalls, shows_waits: bool) -> Self {
        Self { stalls, shows_waits, skew: SKEW[0], ..Self::default() }
    }

    /// `own` is the work that it issued. A call of no known role is sent without waiting only if it has some.
    pub(super) fn add_call(&mut self, call: &Call, role: Option<Role>, own: &mut [Issued]) -> Result<(), Fault> {
        for mark in self.helpers.due_before(call) {
            self.wait(&mark, self.clock);
        }
        let is_awaited =
            |issued: &Issued| issued.caller == Caller::Waited && issued.work.correlation == call.correlation;
        let begun = self.under_way.remove(&call.correlation).unwrap_or_default();
        let mut awaited = self.earlier_work_awaited(call, role);
        awaited.extend(&begun);
        let has_waited = awaited.iter().any(|mark| mark.end > call.start);
        // What a copy does before an idle stream starts it, such as staging, is the host's.
        if let Some(copy) = own.first_mut().filter(|copy| is_awaited(copy))
            && self.streams.readiness(copy, self.shows_waits).0 <= copy.at
        {
            copy.at = copy.work.start.clamp(copy.at, call.end.max(copy.at));
        }
        let kind = match role {
            _ if !begun.is_empty() || own.iter().any(is_awaited) => CallKind::Blocking,
            Some(Role::Local) if !has_waited => CallKind::Local,
            Some(Role::Query) => CallKind::Query,
            Some(role) if role.is_async() => CallKind::Async,
            Some(Role::Copy) | None if !own.is_empty() => CallKind::Async,
            _ => CallKind::Blocking,
        };
        self.run_host(
            if has_waited { call.start } else { own.first().map_or(call.end, |first| first.at) },
            kind,
            call.name,
        )?;
        own.iter().for_each(|issued| self.add_work(issued));
        awaited.extend(self.under_way.remove(&call.correlation).unwrap_or_default());
        self.helpers.put_off(call, &mut awaited);
        if !own.is_empty() {
            self.helpers.add_launch(call);
        }
        for mark in awaited {
            self.wait(&mark, call.end);
            if role == Some(Role::WaitAll) {
                self.skew = self.skew.max(mark.end.saturating_sub(call.end));
            }
        }
        match role {
            Some(Role::Fence) => self.streams.fence(),
            Some(Role::Record) => self.streams.record_event(),
            _ => {}
        }
        Ok(())
    }

    /// The work for which a loop of queries that begins now waits: what ended just before it did.
    pub(super) fn awaited_by(&self, poll: &Poll) -> Vec<Mark> {
        let from = poll.missed.saturating_sub(BACK_TO_BACK).max(poll.start + SHORTEST_POLL);
        self.streams.seen_ending(from..=poll.end + self.skew).collect()
    }

    /// How often such a loop asks depends on the link, so it is one query that waits.
    pub(super) fn add_poll(&mut self, poll: &Poll, name: u16, awaited: &[Mark]) -> Result<(), Fault> {
        self.run_host(poll.start, CallKind::Query, name)?;
        awaited.iter().for_each(|mark| self.wait(mark, poll.end));
        Ok(())
    }

    /// Also for work whose call returns only after another thread's.
    pub(super) fn add_work_without_call(&mut self, issued: Issued) -> Result<(), Fault> {
        if issued.at > self.clock || self.last.as_ref().is_none_or(|step| step.name != NO_NAME) {
            self.run_host(issued.at, CallKind::Host, NO_NAME)?;
        }
        self.add_work(&issued);
        Ok(())
    }

    /// Where a trace does not tell what the host did while the GPU worked, it is taken to have waited.
    pub(super) fn wait_without_call(&mut self, until: u64) -> Result<(), Fault> {
        let last: Vec<Mark> = self.streams.ended_by(until).filter(|mark| mark.end > self.clock).collect();
        if !last.is_empty() {
            self.run_host(self.clock, CallKind::Host, NO_NAME)?;
            last.iter().for_each(|mark| self.wait(mark, until));
        }
        Ok(())
    }

    fn wait(&mut self, mark: &Mark, returned: u64) {
        if self.streams.wait(mark) {
            self.step().awaited.push(mark.number);
        }
        self.clock = self.clock.max(mark.end.min(returned));
    }

    /// The steps, and the mean time of dispatch.
    pub(super) fn finish(mut self, span: u64) -> Result<(Tape<Step>, Time), Fault> {
        if self.streams.ended_by(span).all(|mark| mark.end < span) && self.clock < span {
            self.wait_without_call(span)?;
            self.run_host(span, CallKind::Host, NO_NAME)?;
        }
        self.last.into_iter().try_for_each(|step| self.steps.push(step))?;
        Ok((self.steps, Time::from_nanos((self.dispatching + self.dispatched / 2) / self.dispatched.max(1))))
    }

    fn run_host(&mut self, until: u64, kind: CallKind, name: u16) -> Result<(), Fault> {
        let step = Step { host: until.saturating_sub(self.clock), kind, name, work: Vec::new(), awaited: Vec::new() };
        self.clock = self.clock.max(until);
        self.last.replace(step).into_iter().try_for_each(|done| self.steps.push(done))
    }

    fn step(&mut self) -> &mut Step {
        self.last.as_mut().expect("the host runs before any work or wait")
    }

    fn issue(&mut self, piece: Piece) -> u32 {
        self.step().work.push(piece);
        self.issued += 1;
        self.issued - 1
    }

    /// Few traces say which stream or event a call waited for, so it is what ended just as it returned, or else
    /// all that had ended by then.
    fn earlier_work_awaited(&self, call: &Call, role: Option<Role>) -> Vec<Mark> {
        let streams = &self.streams;
        match role {
            Some(Role::Wait | Role::Release) => {
                let ended = || streams.ended_by(call.end + self.skew);
                let woke = |mark: &Mark| mark.end > call.start + BACK_TO_BACK && mark.end + LONGEST_WAKING >= call.end;
                // After a fence, the stream also waits for work that may have ended long before.
                let is_known = role == Some(Role::Wait)
                    && !streams.is_fenced
                    && ended().any(|mark| woke(&mark) && mark.end <= call.end);
                ended().filter(|mark| !is_known || mark.end + LONGEST_WAKING >= call.end).collect()
            }
            Some(Role::WaitAll) => {
                streams.issued_by(call.start).filter(|mark| mark.end <= call.end + SKEW[1]).collect()
            }
            Some(role)
                if role.is_async()
                    && call.end - call.start >= SLOW_LAUNCH
                    && streams.backlog(call.start) >= FULL_QUEUE =>
            {
                streams
                    .ended_by(call.end)
                    .max_by_key(|mark| mark.end)
                    .filter(|mark| mark.end > call.start)
                    .into_iter()
                    .collect()
            }
            // The driver may wait in any call, such as one that pins memory. It then returns just as the GPU runs dry.
            Some(Role::Local | Role::Reply) if streams.backlog(call.end) == 0 => {
                let ended = || streams.ended_by(call.end);
                let woke = |mark: Mark| mark.end >= call.start + SHORTEST_WAIT && mark.end + LONGEST_WAKING >= call.end;
                if ended().any(woke) { ended().collect() } else { Vec::new() }
            }
            _ => Vec::new(),
        }
    }

    fn add_work(&mut self, issued: &Issued) {
        use rgpusim_sim::WorkKind as Kind;
        let Issued { work: work @ Work { stream, .. }, at, caller } = *issued;
        let (ready, dependencies) = self.streams.readiness(issued, self.shows_waits && caller != Caller::Unknown);
        let mut numbers: Vec<u32> = dependencies.iter().map(|&(_, number)| number).collect();
        let delay = work.start.saturating_sub(ready.max(at));
        if delay > LONGEST_DISPATCH {
            let kind = if self.stalls == Stalls::Kernels { Kind::Kernel } else { Kind::Stall };
            self.issue(Piece { kind, stream, time: delay, bytes: 0, dependencies: std::mem::take(&mut numbers) });
        } else {
            self.dispatching += delay;
        }
        self.dispatched += 1;
        let (kind, bytes) = match work.kind {
            WorkKind::Upload => (Kind::Upload, work.bytes),
            WorkKind::Download => (Kind::Download, work.bytes),
            WorkKind::Exchange => (Kind::Exchange, work.bytes),
            WorkKind::Kernel | WorkKind::Collective | WorkKind::DeviceCopy | WorkKind::Memset => (Kind::Kernel, 0),
        };
        // A kernel may start before the one ahead of it in its stream ends, as in a graph or a dependent launch.
        let start = if kind == Kind::Kernel { work.start.max(self.streams.end_of(stream)) } else { work.start };
        let number =
            self.issue(Piece { kind, stream, time: work.end.saturating_sub(start), bytes, dependencies: numbers });
        let mark = self.streams.add(number, issued, &dependencies);
        if caller == Caller::Waited {
            self.under_way.entry(work.correlation).or_default().push(mark);
        }
    }
}
