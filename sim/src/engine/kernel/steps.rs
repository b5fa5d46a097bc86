//! A process's way through a cycle.

use super::process::{Process, Step};
use super::{News, Player};
use crate::app::{Demand, Transfer};
use crate::cost::Path;
use crate::engine::meter::Meter;
use crate::{ActivityKind, Fault, NodeId, Time};

impl<'a> Player<'a> {
    /// Ends the step that a process was waiting for, and goes on to the next that takes time.
    pub(super) fn resume(&mut self, id: u32, meter: &mut Meter<'_>) -> Result<(), Fault> {
        self.close_step(id);
        while self.take_next_step(id, meter)? {}
        Ok(())
    }

    /// Ends a process's step early, and books the steps of its unfinished cycle at what they take locally.
    pub(super) fn interrupt(&mut self, id: u32) {
        let process = &self.processes[id];
        let (step, local) = (process.step, self.teams[process.team].profile.demand(false));
        let host = process.part * local.host().max(0.0);
        let reached = match step {
            Step::Host => (self.now - process.since).seconds() / host,
            Step::Upload | Step::Download => 1.0 - self.flows.bytes_left(id, self.now) / process.transfer.2,
            Step::Kernel => 1.0 - self.devices.seconds_left(process.gpu, id, self.now) / self.kernel_seconds(id),
            _ => 0.0,
        };
        let steps = [
            (Step::Host, local.host()),
            (Step::Calls, local.fixed - local.host()),
            (Step::Upload, local.upload.bytes / local.upload.top_rate),
            (Step::Kernel, local.kernel),
            (Step::Download, local.download.bytes / local.download.top_rate),
        ];
        // `min` and `max` pass over the quotient of a step that takes no time.
        let part_done = |of: Step| if of == step { f64::min(reached.max(0.0), 1.0) } else { f64::from(of < step) };
        let done = process.part * steps.into_iter().map(|(of, seconds)| part_done(of) * seconds).sum::<f64>();
        self.close_step(id);
        if (Step::Host..=Step::Download).contains(&step) {
            self.book_work(id, done);
        }
    }

    fn demand(&self, id: u32) -> &'a Demand {
        let process = &self.processes[id];
        self.teams[process.team].profile.demand(process.is_remote())
    }

    /// The seconds of this cycle's kernel, on its GPU alone.
    fn kernel_seconds(&self, id: u32) -> f64 {
        let (process, cluster) = (&self.processes[id], self.catalog.cluster);
        process.scale * self.demand(id).kernel / cluster.model(cluster.model_of(process.gpu)).speed
    }

    /// Leaves the link or GPU of a step that took time.
    fn close_step(&mut self, id: u32) {
        if let Process { step: Step::Kernel, team, gpu, .. } = self.processes[id] {
            let left = self.devices.seconds_left(gpu, id, self.now);
            self.teams[team].tally.gpu_kernels += self.kernel_seconds(id) - left;
        }
        let process = &mut self.processes[id];
        let (job, (from, to, bytes)) = (self.catalog.spec_index(self.teams[process.team].job), process.transfer);
        if !matches!(process.step, Step::ExchangeSetup | Step::Exchange) {
            process.waited += (self.now - process.since).seconds();
        }
        let kind = match process.step {
            Step::Kernel => {
                let began = self.devices.stop(process.gpu, id, self.now, &mut self.timers);
                if let Some((recorder, began)) = self.recorder.as_mut().zip(began) {
                    recorder.kernel(job, process.home.client, process.gpu, began..self.now);
                }
                return;
            }
            Step::Move => ActivityKind::Move,
            Step::Upload => ActivityKind::Upload,
            Step::Exchange => ActivityKind::Exchange,
            Step::Download => ActivityKind::Download,
            _ => return,
        };
        if let Some(recorder) = &mut self.recorder {
            let links = self.flows.links_of(id).iter().map(|&link| self.catalog.costs.track(link));
            recorder.transfer(job, process.home.client, kind, bytes, links, process.since..self.now);
        }
        if let Some(pooling) = &mut self.pooling {
            pooling.board.add_transfer(from, to, -1);
        }
        self.flows.stop(id, bytes, self.now);
    }

    /// Begins the step after the one that has ended. Returns whether that has ended too, having taken no time.
    fn take_next_step(&mut self, id: u32, meter: &mut Meter<'_>) -> Result<bool, Fault> {
        let (costs, demand, process) = (&self.catalog.costs, self.demand(id), &self.processes[id]);
        let (client, gpu, host, part, scale) =
            (process.home.client, process.gpu, process.host, process.part, process.scale);
        let exchanges = demand.exchange > 0.0 && process.neighbour != id;
        Ok(match process.step {
            Step::Ready => {
                let host_scale = self.begin_cycle(id);
                self.pause(id, Step::Host, host_scale * demand.host())
            }
            Step::Host => {
                self.processes[id].waited = 0.0;
                self.pause(id, Step::Status, part * self.pooling.as_ref().map_or(0.0, |pooling| pooling.asking))
            }
            Step::Status | Step::Mapping => {
                if self.pooling.is_some() && !self.map(id, meter)? {
                    return Ok(false);
                }
                if self.pooling.is_none() && gpu != self.processes[id].home.gpu {
                    let process = &mut self.processes[id];
                    (process.leaving, process.gpu, process.host) = (Some(gpu), process.home.gpu, process.home.host);
                }
                let setup = self.relocation(id).map_or(0.0, |(copy, _)| copy.setup);
                self.pause(id, Step::MoveSetup, setup)
            }
            Step::MoveSetup => match self.relocation(id) {
                Some((copy, path)) => {
                    let from = self.catalog.cluster.host(self.processes[id].leaving.unwrap_or(gpu));
                    self.transfer(id, Step::Move, (from, host), 1.0, copy, || path)
                }
                None => self.pause(id, Step::Move, 0.0),
            },
            Step::Move => {
                self.arrive(id, meter);
                self.processes[id].waited -= part * demand.calls;
                self.pause(id, Step::Calls, part * (demand.calls + demand.upload.setup + self.queueing(id)))
            }
            Step::Calls => {
                self.transfer(id, Step::Upload, (client, host), scale, demand.upload, || costs.upload_path(client, gpu))
            }
            Step::Upload if demand.kernel == 0.0 => self.pause(id, Step::Kernel, 0.0),
            Step::Upload => {
                let seconds = self.kernel_seconds(id);
                self.devices.start(gpu, id, seconds, self.now, &mut self.timers);
                self.processes[id].waited -= seconds;
                self.enter(id, Step::Kernel);
                false
            }
            Step::Kernel => {
                let crosses_network = exchanges && self.processes[process.neighbour].host != host;
                self.end_pooled_kernel(id, Some(self.kernel_seconds(id)));
                let latency = if crosses_network { self.catalog.cluster.network().latency.seconds() } else { 0.0 };
                self.pause(id, Step::ExchangeSetup, part * latency)
            }
            Step::ExchangeSetup => {
                let to = self.processes[process.neighbour].host;
                let copy = costs.exchange(if exchanges { demand.exchange } else { 0.0 });
                self.transfer(id, Step::Exchange, (host, to), scale, copy, || costs.route(host, to).collect())
            }
            Step::Exchange => self.pause(id, Step::DownloadSetup, part * demand.download.setup),
            Step::DownloadSetup => self.transfer(id, Step::Download, (host, client), scale, demand.download, || {
                costs.download_path(gpu, client)
            }),
            Step::Download => self.end_cycle(id),
            Step::Outside | Step::Barrier | Step::Done => false,
        })
    }

    pub(super) fn enter(&mut self, id: u32, step: Step) {
        let process = &mut self.processes[id];
        (process.step, process.since) = (step, self.now);
    }

    /// A step that only takes time. Returns whether it has ended.
    fn pause(&mut self, id: u32, step: Step, seconds: f64) -> bool {
        self.enter(id, step);
        let time = if seconds > 0.0 { Time::from_seconds(seconds) } else { Time::ZERO };
        if time > Time::ZERO {
            self.timers.set(id, self.now + time);
        }
        time == Time::ZERO
    }

    /// A step that moves `scale` times a copy's bytes. Returns whether it has ended.
    fn transfer(
        &mut self,
        id: u32,
        step: Step,
        (from, to): (NodeId, NodeId),
        scale: f64,
        copy: Transfer,
        path: impl FnOnce() -> Path,
    ) -> bool {
        self.enter(id, step);
        let bytes = scale * copy.bytes;
        if bytes > 0.0 {
            self.processes[id].transfer = (from, to, bytes);
            self.flows.start(id, bytes, copy.top_rate, &path(), self.now, &mut self.timers);
            if let Some(pooling) = &mut self.pooling {
                pooling.board.add_transfer(from, to, 1);
            }
        }
        bytes <= 0.0
    }

    /// The seconds that a whole cycle's round trips would wait behind the transfers that are under way.
    fn queueing(&self, id: u32) -> f64 {
        let (costs, process) = (&self.catalog.costs, &self.processes[id]);
        let bytes_ahead = costs.bytes_ahead(self.demand(id));
        let crowding = |from, to| self.flows.crowding(&costs.route(from, to).collect());
        let (client, host) = (process.home.client, process.host);
        if bytes_ahead > 0.0 { bytes_ahead * (crowding(client, host) + crowding(host, client)) } else { 0.0 }
    }

    /// The copy that must follow a process to its GPU: a pooled one's state, or all the memory of one that migrates.
    fn relocation(&self, id: u32) -> Option<(Transfer, Path)> {
        let (process, cluster) = (&self.processes[id], self.catalog.cluster);
        let from = process.leaving?;
        let bytes = match self.pooling {
            Some(_) => self.state(id, from),
            None => self.teams[process.team].request.memory_on(cluster, cluster.model_of(from)),
        };
        (bytes > 0).then(|| self.catalog.costs.relocation(from, process.gpu, bytes as f64))
    }

    /// The process's memory is now all on its GPU.
    fn arrive(&mut self, id: u32, meter: &mut Meter<'_>) {
        let Some(left) = self.processes[id].leaving.take() else { return };
        let team = &mut self.teams[self.processes[id].team];
        if self.pooling.is_some() {
            team.tally.moves += u64::from(self.processes[id].cycles_done > 0);
            self.vacate(id, left, meter);
            self.admit(meter);
            self.wake_first_in_line();
        } else {
            team.migrating -= 1;
            self.news.extend((team.migrating == 0).then_some(News::Migrated(team.job)));
        }
    }

    /// Returns the cycle's host time, against the mean of a whole one.
    fn begin_cycle(&mut self, id: u32) -> f64 {
        let process = &mut self.processes[id];
        let team = &self.teams[process.team];
        let (host, kernel) = process.draws.as_mut().map_or((1.0, 1.0), |draws| draws.next());
        process.part = if process.cycles_done + 1 == team.cycles { team.last_part } else { 1.0 };
        (process.scale, process.cycle_start) = (process.part * kernel, self.now);
        process.part * host
    }

    /// Returns whether the process goes straight on.
    fn end_cycle(&mut self, id: u32) -> bool {
        self.end_pooled_call(id);
        let (has_kernel, process) = (self.demand(id).kernel > 0.0, &self.processes[id]);
        self.book_work(id, process.part * self.teams[process.team].profile.local_cycle());
        let process = &mut self.processes[id];
        let (number, team) = (process.team, &mut self.teams[process.team]);
        if has_kernel {
            team.tally.kernels += 1;
            team.tally.remote_kernels += u64::from(process.is_remote());
            team.tally.kernel_wait += process.waited.max(0.0);
        }
        process.cycles_done += 1;
        let members = team.members.len() as u32;
        if process.cycles_done == team.cycles {
            (process.step, team.done) = (Step::Done, team.done + 1);
            self.news.extend((team.done == members).then_some(News::Finished(team.job)));
        } else if members == 1 || !team.profile.conduct.barrier {
            process.step = Step::Ready;
            return true;
        } else {
            (process.step, team.arrived) = (Step::Barrier, (team.arrived + 1) % members);
            if team.arrived == 0 {
                self.release(number);
            }
        }
        false
    }

    /// Books seconds of run time, spread evenly over the process's cycle so far.
    fn book_work(&mut self, id: u32, seconds: f64) {
        let (start, window) = (self.processes[id].cycle_start, &self.window);
        let inside = match self.now - start {
            _ if window.start <= start && self.now <= window.end => f64::from(!window.is_empty()),
            Time::ZERO => 0.0,
            whole => (self.now.min(window.end) - start.max(window.start)).seconds() / whole.seconds(),
        };
        self.work.window_gpu_work += inside * seconds;
        self.work.window_work += inside * seconds / self.teams[self.processes[id].team].members.len() as f64;
    }
}
