//! A program alone on a GPU: when each piece of work ends, and the chain of steps that decides the whole.
//!
//! Everything waits only for what was issued before it, so one pass in the host's order is enough.

use super::rates::Rates;
use super::tally::Tally;
use super::{CallKind, Program, Work, WorkKind};

/// In place of the number of a piece of work: the host.
const HOST: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Played {
    end: f64,
    /// What it last waited for before it started.
    cause: u32,
    /// The transfer behind which its bytes queued, if any.
    ahead: u32,
}

/// The last transfer on a link.
#[derive(Clone, Copy)]
struct Link {
    user: u32,
    from: f64,
    until: f64,
}

struct Replay<'a> {
    program: &'a Program,
    rates: &'a Rates<'a>,
    work: Vec<Played>,
    /// By work, whether a link decided its end.
    is_paced: Vec<bool>,
    /// By call, what it last waited for.
    woken_by: Vec<u32>,
    /// When all is done, and what was last.
    end: (f64, u32),
}

/// A point on the way back along the longest chain.
enum Point {
    Return(usize),
    Issue(usize),
    End(usize),
    LinkEnd(usize),
    Start(usize),
}

impl Program {
    pub(super) fn longest_chain(&self, rates: &Rates<'_>) -> Tally {
        Replay::new(self, rates).longest_chain()
    }
}

impl<'a> Replay<'a> {
    fn new(program: &'a Program, rates: &'a Rates<'a>) -> Self {
        let mut replay = Self {
            program,
            rates,
            work: Vec::with_capacity(program.work().len()),
            is_paced: Vec::with_capacity(program.work().len()),
            woken_by: Vec::with_capacity(program.calls().len()),
            end: (0.0, HOST),
        };
        let (mut host, mut last_in_stream) = (0.0, vec![HOST; program.streams()]);
        let mut links = [Link { user: HOST, from: 0.0, until: 0.0 }; 3];
        for (index, call) in program.calls().iter().enumerate() {
            host += call.host.seconds() + rates.overheads.before(call);
            for number in program.issued_by(index) {
                let work = &program.work()[number];
                let before = std::mem::replace(&mut last_in_stream[usize::from(work.stream)], number as u32);
                let ready = replay
                    .latest(host + rates.overheads.release_of(call.kind), [&[before], program.dependencies_of(number)]);
                replay.play(work, ready, &mut links);
            }
            let (woken, cause) = replay.latest(host, [program.awaited_by(index), &[]]);
            replay.woken_by.push(cause);
            host = woken + rates.overheads.after(call.kind);
        }
        replay.end = replay.latest(host, [&last_in_stream, &[]]);
        replay
    }

    fn latest(&self, host: f64, work: [&[u32]; 2]) -> (f64, u32) {
        let ends = work.into_iter().flatten().filter_map(|&number| Some((self.work.get(number as usize)?.end, number)));
        ends.fold((host, HOST), |latest, end| if end.0 > latest.0 { end } else { latest })
    }

    fn play(&mut self, work: &Work, (ready, cause): (f64, u32), links: &mut [Link; 3]) {
        let (setup, least) = self.setup_and_least(work);
        let start = ready + setup;
        let (mut played, mut is_paced) = (Played { end: start + least, cause, ahead: HOST }, false);
        if let Some(link) = links.get_mut(work.kind as usize) {
            // Transfers that meet on a link go in turn, which ends the last of them when sharing would.
            let queues = (link.from..link.until).contains(&start);
            let flowing = work.bytes.get() as f64 * self.rates.per_byte[work.kind as usize];
            let until = if queues { link.until } else { start } + flowing;
            (played.ahead, is_paced) = (if queues { link.user } else { HOST }, until > played.end);
            played.end = played.end.max(until);
            if until > link.until {
                *link = Link { user: self.work.len() as u32, from: if queues { link.from } else { start }, until };
            }
        }
        self.work.push(played);
        self.is_paced.push(is_paced);
    }

    /// The seconds from when it could start until it does, and the least that it then takes.
    fn setup_and_least(&self, work: &Work) -> (f64, f64) {
        let (setup, least) = self.rates.copies.setup_and_least(work);
        match work.kind {
            WorkKind::Stall => (0.0, least),
            WorkKind::Kernel => (self.program.dispatch().seconds(), least * self.rates.kernel),
            _ => (self.program.dispatch().seconds() + setup, least),
        }
    }

    fn longest_chain(&self) -> Tally {
        let (program, mut tally) = (self.program, Tally::default());
        let Some(last_call) = program.calls().len().checked_sub(1) else { return tally };
        let work_or = |cause: u32, host: Point| if cause == HOST { host } else { Point::End(cause as usize) };
        let mut point = work_or(self.end.1, Point::Return(last_call));
        loop {
            point = match point {
                Point::Return(call) => {
                    tally.replies[program.calls()[call].kind as usize] += 1.0;
                    work_or(self.woken_by[call], Point::Issue(call))
                }
                Point::Issue(call) => {
                    tally.host += program.calls()[call].host.seconds();
                    tally.sends[program.calls()[call].kind as usize] += 1.0;
                    tally.layer += self.rates.overheads.waking(&program.calls()[call]);
                    let Some(before) = call.checked_sub(1) else { return tally };
                    Point::Return(before)
                }
                Point::End(number) if self.is_paced[number] => Point::LinkEnd(number),
                Point::End(number) => {
                    let work = &program.work()[number];
                    let (recorded, least) = (work.time.seconds(), self.rates.copies.setup_and_least(work).1);
                    match work.kind {
                        WorkKind::Kernel => tally.kernel += recorded,
                        WorkKind::Stall | WorkKind::Exchange => tally.other += recorded,
                        WorkKind::Upload | WorkKind::Download => tally.copies += least,
                    }
                    Point::Start(number)
                }
                Point::LinkEnd(number) => {
                    let (work, ahead) = (&program.work()[number], self.work[number].ahead);
                    tally.paced[work.kind as usize] += work.bytes.get() as f64;
                    if ahead == HOST { Point::Start(number) } else { Point::LinkEnd(ahead as usize) }
                }
                Point::Start(number) => {
                    let (work, cause) = (&program.work()[number], self.work[number].cause);
                    tally.other += if work.kind == WorkKind::Stall { 0.0 } else { program.dispatch().seconds() };
                    tally.layer += self.rates.copies.setup_and_least(work).0;
                    if cause == HOST {
                        let call = program.issuer_of(number);
                        tally.releases += f64::from(program.calls()[call].kind == CallKind::Async);
                        Point::Issue(call)
                    } else {
                        Point::End(cause as usize)
                    }
                }
            };
        }
    }
}
