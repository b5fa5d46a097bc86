//! A process that replays a program: its host runs ahead, its streams keep their order, and its copies are flows.
//!
//! Each stream has a timer of its own. The GPU sees one kernel of the process, the running one that ends first, so
//! kernels that overlap share the process's turn. That one has the process's own timer.

use std::collections::VecDeque;

use super::Player;
use super::process::{Process, Step};
use crate::app::Tolls;
use crate::{ActivityKind, Program, Time, Work, WorkKind};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Doing {
    Nothing,
    Starting,
    /// For a time that no other job can lengthen.
    Pausing,
    Transferring(ActivityKind, f64),
    /// With so many seconds left on the GPU alone.
    Computing(f64),
}

struct Stream {
    /// Its place among the processes, which numbers its timer and its flow.
    timer: u32,
    /// Issued work that is not done, and when the GPU has it.
    queue: VecDeque<(u32, Time)>,
    doing: Doing,
    since: Time,
}

/// A process's way through one cycle.
pub(super) struct Replaying<'a> {
    program: &'a Program,
    streams: Vec<Stream>,
    next_call: usize,
    /// Whether the call before that has yet to return.
    is_in_call: bool,
    /// How far the host has run, which is ahead of the clock unless it waits.
    host: Time,
    /// The seconds of kernel that the GPU was last given.
    slice: Option<f64>,
    /// The cycle's host time, against the recorded one.
    host_scale: f64,
}

impl Replaying<'_> {
    fn is_done(&self, work: u32) -> bool {
        let stream = &self.streams[usize::from(self.program.work()[work as usize].stream)];
        stream.queue.front().is_none_or(|&(first, _)| first > work)
    }

    fn present_work(&self, stream: usize) -> Work {
        self.program.work()[self.streams[stream].queue[0].0 as usize]
    }

    fn finish(&mut self, stream: usize) {
        self.streams[stream].queue.pop_front();
        self.streams[stream].doing = Doing::Nothing;
    }
}

impl<'a> Player<'a> {
    /// What a process replays. A mapping moves whole cycles, so a pooled one takes its steps in series.
    #[inline]
    pub(super) fn program(&self, id: u32) -> Option<&'a Program> {
        self.processes[id].profile.program.as_deref().filter(|_| self.pooling.is_none())
    }

    pub(super) fn start_replay(&mut self, id: u32, program: &'a Program) {
        let Process { profile, part, host_scale, .. } = self.processes[id];
        let streams = (0..program.streams()).map(|stream| Stream {
            timer: self.processes.insert(self.processes[id].stream(id, stream)),
            queue: VecDeque::new(),
            doing: Doing::Nothing,
            since: self.now,
        });
        let (streams, host) = (streams.collect(), self.now + Time::from_seconds(part * profile.padding));
        let mut replay =
            Box::new(Replaying { program, streams, next_call: 0, is_in_call: false, host, slice: None, host_scale });
        self.enter(id, Step::Replay);
        self.go_on(id, &mut replay);
        self.processes[id].replay = Some(replay);
    }

    /// Hears of a timer of a process or of one of its streams. Returns the process if its cycle has ended.
    pub(super) fn resume_replay(&mut self, timer: u32) -> Option<u32> {
        let (id, stream) = match self.processes[timer].step {
            Step::Stream => (self.processes[timer].neighbour, Some(self.processes[timer].cycles_done as usize)),
            _ => (timer, None),
        };
        let mut replay = self.processes[id].replay.take()?;
        match stream {
            Some(stream) if replay.streams[stream].doing == Doing::Starting => self.start_work(id, &mut replay, stream),
            Some(stream) => self.stop_work(id, &mut replay, stream),
            None if replay.slice.is_some() => self.leave_gpu(id, &mut replay, true),
            None => {
                replay.streams.iter().for_each(|stream| self.processes.vacate(stream.timer));
                return Some(id);
            }
        }
        self.go_on(id, &mut replay);
        self.processes[id].replay = Some(replay);
        None
    }

    /// Ends a replay early, if there is one. Returns the part of it that was done, by the time that it would take alone.
    pub(super) fn interrupt_replay(&mut self, id: u32) -> Option<f64> {
        let mut replay = self.processes[id].replay.take()?;
        self.leave_gpu(id, &mut replay, false);
        for stream in 0..replay.streams.len() {
            if let Doing::Transferring(..) = replay.streams[stream].doing {
                self.stop_work(id, &mut replay, stream);
            }
            self.timers.clear(replay.streams[stream].timer);
            self.processes.vacate(replay.streams[stream].timer);
        }
        let process = &self.processes[id];
        let demand = process.profile.demand(process.is_remote());
        Some(
            ((self.now - process.since).seconds() / (process.part * (demand.around_kernel() + demand.kernel))).min(1.0),
        )
    }

    fn go_on(&mut self, id: u32, replay: &mut Replaying<'a>) {
        self.run_host(id, replay);
        let mut first_end = None::<f64>;
        for stream in 0..replay.streams.len() {
            match (replay.streams[stream].doing, replay.streams[stream].queue.front()) {
                (Doing::Computing(left), _) => first_end = Some(first_end.map_or(left, |first| first.min(left))),
                (Doing::Nothing, Some(&(work, issued)))
                    if replay.program.dependencies_of(work as usize).iter().all(|&work| replay.is_done(work)) =>
                {
                    let start = issued.max(self.now) + self.setup(id, replay.program, &replay.present_work(stream));
                    replay.streams[stream].doing = Doing::Starting;
                    self.timers.set(replay.streams[stream].timer, start);
                }
                _ => {}
            }
        }
        if let (None, Some(seconds)) = (replay.slice, first_end) {
            replay.slice = Some(seconds);
            self.devices.start(self.processes[id].gpu, id, seconds, self.now, &mut self.timers);
        } else if !replay.is_in_call && replay.streams.iter().all(|stream| stream.queue.is_empty()) {
            self.timers.set(id, replay.host.max(self.now));
        }
    }

    /// Up to a call that must wait, or to the end.
    fn run_host(&mut self, id: u32, replay: &mut Replaying<'a>) {
        let (process, program) = (&self.processes[id], replay.program);
        let (part, mut tolls) = (process.part, None::<Tolls>);
        let mut tolls = || {
            *tolls.get_or_insert_with(|| {
                let tolls = process.profile.tolls(process.is_remote());
                Tolls { round_trip: tolls.round_trip + self.queueing(id, 1.0), ..tolls }
            })
        };
        // Seconds since `replay.host`, so that rounding to the clock does not add up.
        let mut ahead = 0.0;
        loop {
            if replay.is_in_call {
                let call = replay.next_call - 1;
                if !program.awaited_by(call).iter().all(|&work| replay.is_done(work)) {
                    break;
                }
                replay.host = replay.host.max(self.now);
                ahead += part * tolls().after(program.calls()[call].kind);
                replay.is_in_call = false;
            }
            let Some(call) = program.calls().get(replay.next_call) else { break };
            ahead += replay.host_scale * call.host.seconds() + part * tolls().send[call.kind as usize];
            for work in program.issued_by(replay.next_call) {
                let issued = replay.host + Time::from_seconds(ahead + part * tolls().release_of(call.kind));
                replay.streams[usize::from(program.work()[work].stream)].queue.push_back((work as u32, issued));
            }
            (replay.next_call, replay.is_in_call) = (replay.next_call + 1, true);
        }
        replay.host = replay.host + Time::from_seconds(ahead);
    }

    /// The latency between the hosts of an exchange.
    fn exchange_latency(&self, id: u32) -> f64 {
        let process = &self.processes[id];
        let is_far = self.processes[process.neighbour].host != process.host;
        if is_far { self.catalog.cluster.network().latency.seconds() } else { 0.0 }
    }

    fn setup(&self, id: u32, program: &Program, work: &Work) -> Time {
        let process = &self.processes[id];
        let own = match work.kind {
            WorkKind::Stall => return Time::ZERO,
            WorkKind::Kernel => 0.0,
            WorkKind::Exchange => self.exchange_latency(id),
            WorkKind::Upload | WorkKind::Download => {
                self.catalog.costs.copies(process.gpu, process.is_remote()).setup_and_least(work).0
            }
        };
        Time::from_seconds(process.part * (program.dispatch().seconds() + own))
    }

    fn start_work(&mut self, id: u32, replay: &mut Replaying<'a>, stream: usize) {
        let (costs, work) = (&self.catalog.costs, replay.present_work(stream));
        let process @ &Process { home, gpu, host, scale, neighbour, profile, .. } = &self.processes[id];
        let least = costs.copies(process.gpu, process.is_remote()).setup_and_least(&work).1;
        let bytes = work.bytes.get() as f64;
        let copy_rate = (bytes / least).min(costs.copy_limit(process.is_remote()));
        replay.streams[stream].since = self.now;
        let (kind, top_rate, path) = match work.kind {
            WorkKind::Kernel => {
                self.leave_gpu(id, replay, false);
                let seconds = scale * least / profile.speed;
                self.processes[id].waited -= seconds;
                replay.streams[stream].doing = Doing::Computing(seconds);
                return;
            }
            WorkKind::Upload if bytes > 0.0 => (ActivityKind::Upload, copy_rate, costs.upload_path(home.client, gpu)),
            WorkKind::Download if bytes > 0.0 => {
                (ActivityKind::Download, copy_rate, costs.download_path(gpu, home.client))
            }
            WorkKind::Exchange if bytes > 0.0 && neighbour != id => {
                let recorded = bytes / (least - self.exchange_latency(id)).max(0.0);
                let path = costs.route(host, self.processes[neighbour].host);
                (ActivityKind::Exchange, recorded.min(self.exchange_rate(id)), path)
            }
            _ => {
                replay.streams[stream].doing = Doing::Pausing;
                return self.timers.set(replay.streams[stream].timer, self.now + Time::from_seconds(scale * least));
            }
        };
        replay.streams[stream].doing = Doing::Transferring(kind, scale * bytes);
        self.flows.start(replay.streams[stream].timer, scale * bytes, top_rate, &path, self.now, &mut self.timers);
    }

    fn stop_work(&mut self, id: u32, replay: &mut Replaying<'a>, stream: usize) {
        let Stream { timer, doing, since, .. } = replay.streams[stream];
        if let Doing::Transferring(kind, bytes) = doing {
            if kind != ActivityKind::Exchange {
                self.processes[id].waited += (self.now - since).seconds();
            }
            self.stop_flow(id, timer, kind, bytes, since);
        }
        replay.finish(stream);
    }

    /// Books what the GPU has done of the running kernels, all of the first if it `is_due`.
    fn leave_gpu(&mut self, id: u32, replay: &mut Replaying<'a>, is_due: bool) {
        let Some(slice) = replay.slice.take() else { return };
        let left = self.stop_kernel(id, slice);
        self.timers.clear(id);
        for stream in 0..replay.streams.len() {
            let Stream { doing: Doing::Computing(own), since, .. } = &mut replay.streams[stream] else { continue };
            *own = (*own - if is_due { slice } else { slice - left }).max(0.0);
            if is_due && *own == 0.0 {
                self.processes[id].waited += (self.now - *since).seconds();
                replay.finish(stream);
            }
        }
    }
}
