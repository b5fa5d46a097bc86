//! A process that replays a program: its host runs ahead, its streams keep their order, and its copies are flows.
//!
//! Each stream has a timer of its own. The GPU sees one kernel of the process, the running one that ends first, so
//! kernels that overlap share the process's turn. That one has the process's own timer.

use std::collections::VecDeque;

use super::process::{Process, Step};
use super::replay::{Doing, Replay, Stream};
use super::{Binding, Player};
use crate::app::CallOverheads;
use crate::catalog::Catalog;
use crate::{ActivityKind, Program, Time, Work, WorkKind};

impl<B: Binding> Player<B> {
    /// What a process replays. A mapping moves whole cycles, so a pooled one takes its steps in series.
    #[inline]
    pub(super) fn program<'a>(&self, catalog: &'a Catalog, id: u32) -> Option<&'a Program> {
        if B::REPLAYS { self.processes[id].profile(catalog).program.as_deref() } else { None }
    }

    pub(super) fn start_replay(&mut self, catalog: &Catalog, id: u32, program: &Program) {
        let (Process { part, host_scale, .. }, profile) = (&self.processes[id], self.processes[id].profile(catalog));
        let (part, host_scale) = (*part, *host_scale);
        let streams = (0..program.streams()).map(|stream| Stream {
            timer: self.processes.insert(self.processes[id].stream(id, stream)),
            queue: VecDeque::new(),
            doing: Doing::Nothing,
            since: self.now,
        });
        let (streams, host) = (streams.collect(), self.now + Time::from_seconds(part * profile.padding));
        let mut replay = Box::new(Replay { streams, next_call: 0, is_in_call: false, host, slice: None, host_scale });
        self.enter(id, Step::Replay);
        self.go_on(catalog, id, &mut replay);
        self.processes[id].replay = Some(replay);
    }

    /// Hears of a timer of a process or of one of its streams. Returns the process if its cycle has ended.
    pub(super) fn resume_replay(&mut self, catalog: &Catalog, timer: u32) -> Option<u32> {
        let (id, stream) = match self.processes[timer].step {
            Step::Stream => (self.processes[timer].neighbour, Some(self.processes[timer].cycles_done as usize)),
            _ => (timer, None),
        };
        let mut replay = self.processes[id].replay.take()?;
        match stream {
            Some(stream) if replay.streams[stream].doing == Doing::Starting => {
                self.start_work(catalog, id, &mut replay, stream)
            }
            Some(stream) => self.stop_work(catalog, id, &mut replay, stream),
            None if replay.slice.is_some() => self.leave_gpu(catalog, id, &mut replay, true),
            None => {
                replay.streams.iter().for_each(|stream| self.processes.vacate(stream.timer));
                return Some(id);
            }
        }
        self.go_on(catalog, id, &mut replay);
        self.processes[id].replay = Some(replay);
        None
    }

    /// Ends a replay early, if there is one. Returns the part of it that was done, by the time that it would take alone.
    pub(super) fn interrupt_replay(&mut self, catalog: &Catalog, id: u32) -> Option<f64> {
        let mut replay = self.processes[id].replay.take()?;
        self.leave_gpu(catalog, id, &mut replay, false);
        for stream in 0..replay.streams.len() {
            if let Doing::Transferring(..) = replay.streams[stream].doing {
                self.stop_work(catalog, id, &mut replay, stream);
            }
            self.timers.clear(replay.streams[stream].timer);
            self.processes.vacate(replay.streams[stream].timer);
        }
        let process = &self.processes[id];
        let demand = process.profile(catalog).demand(process.is_remote());
        Some(
            ((self.now - process.since).seconds() / (process.part * (demand.around_kernel() + demand.kernel))).min(1.0),
        )
    }

    fn go_on(&mut self, catalog: &Catalog, id: u32, replay: &mut Replay) {
        let Some(program) = self.program(catalog, id) else { return };
        self.run_host(catalog, id, program, replay);
        let mut first_end = None::<f64>;
        for stream in 0..replay.streams.len() {
            match (replay.streams[stream].doing, replay.streams[stream].queue.front()) {
                (Doing::Computing(left), _) => first_end = Some(first_end.map_or(left, |first| first.min(left))),
                (Doing::Nothing, Some(&(work, issued)))
                    if program.dependencies_of(work as usize).iter().all(|&work| replay.is_done(program, work)) =>
                {
                    let start =
                        issued.max(self.now) + self.setup(catalog, id, program, &replay.present_work(program, stream));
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
    fn run_host(&mut self, catalog: &Catalog, id: u32, program: &Program, replay: &mut Replay) {
        let process = &self.processes[id];
        let (part, mut overheads) = (process.part, None::<CallOverheads>);
        let mut overheads = || {
            *overheads.get_or_insert_with(|| {
                let overheads = process.profile(catalog).overheads(process.is_remote());
                CallOverheads { round_trip: overheads.round_trip + self.queueing(catalog, id, 1.0), ..overheads }
            })
        };
        // Seconds since `replay.host`, so that rounding to the clock does not add up.
        let mut ahead = 0.0;
        loop {
            if replay.is_in_call {
                let call = replay.next_call - 1;
                if !program.awaited_by(call).iter().all(|&work| replay.is_done(program, work)) {
                    break;
                }
                replay.host = replay.host.max(self.now);
                ahead += part * overheads().after(program.calls()[call].kind);
                replay.is_in_call = false;
            }
            let Some(call) = program.calls().get(replay.next_call) else { break };
            ahead += replay.host_scale * call.host.seconds() + part * overheads().before(call);
            for work in program.issued_by(replay.next_call) {
                let issued = replay.host + Time::from_seconds(ahead + part * overheads().release_of(call.kind));
                replay.streams[usize::from(program.work()[work].stream)].queue.push_back((work as u32, issued));
            }
            (replay.next_call, replay.is_in_call) = (replay.next_call + 1, true);
        }
        replay.host = replay.host + Time::from_seconds(ahead);
    }

    /// The latency between the hosts of an exchange.
    fn exchange_latency(&self, catalog: &Catalog, id: u32) -> f64 {
        let process = &self.processes[id];
        let is_far = self.processes[process.neighbour].host != process.host;
        if is_far { catalog.cluster().network().latency.seconds() } else { 0.0 }
    }

    fn setup(&self, catalog: &Catalog, id: u32, program: &Program, work: &Work) -> Time {
        let process = &self.processes[id];
        let own = match work.kind {
            WorkKind::Stall => return Time::ZERO,
            WorkKind::Kernel => 0.0,
            WorkKind::Exchange => self.exchange_latency(catalog, id),
            WorkKind::Upload | WorkKind::Download => {
                catalog.costs.copies(process.gpu, process.is_remote()).setup_and_least(work).0
            }
        };
        Time::from_seconds(process.part * (program.dispatch().seconds() + own))
    }

    fn start_work(&mut self, catalog: &Catalog, id: u32, replay: &mut Replay, stream: usize) {
        let Some(program) = self.program(catalog, id) else { return };
        let (costs, work) = (&catalog.costs, replay.present_work(program, stream));
        let process @ &Process { home, gpu, host, scale, neighbour, .. } = &self.processes[id];
        let profile = process.profile(catalog);
        let least = costs.copies(process.gpu, process.is_remote()).setup_and_least(&work).1;
        let bytes = work.bytes.get() as f64;
        let copy_rate = (bytes / least).min(costs.copy_limit(process.is_remote()));
        replay.streams[stream].since = self.now;
        let (kind, top_rate, path) = match work.kind {
            WorkKind::Kernel => {
                self.leave_gpu(catalog, id, replay, false);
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
                let recorded = bytes / (least - self.exchange_latency(catalog, id)).max(0.0);
                let path = costs.route(host, self.processes[neighbour].host);
                (ActivityKind::Exchange, recorded.min(self.exchange_rate(catalog, id)), path)
            }
            _ => {
                replay.streams[stream].doing = Doing::Pausing;
                return self.timers.set(replay.streams[stream].timer, self.now + Time::from_seconds(scale * least));
            }
        };
        replay.streams[stream].doing = Doing::Transferring(kind, scale * bytes);
        self.flows.start(replay.streams[stream].timer, scale * bytes, top_rate, &path, self.now, &mut self.timers);
    }

    fn stop_work(&mut self, catalog: &Catalog, id: u32, replay: &mut Replay, stream: usize) {
        let Stream { timer, doing, since, .. } = replay.streams[stream];
        if let Doing::Transferring(kind, bytes) = doing {
            if kind != ActivityKind::Exchange {
                self.processes[id].waited += (self.now - since).seconds();
            }
            self.stop_flow(catalog, id, timer, kind, bytes, since);
        }
        replay.finish(stream);
    }

    /// Books what the GPU has done of the running kernels, all of the first if it `is_due`.
    fn leave_gpu(&mut self, catalog: &Catalog, id: u32, replay: &mut Replay, is_due: bool) {
        let Some(slice) = replay.slice.take() else { return };
        let left = self.stop_kernel(catalog, id, slice);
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
