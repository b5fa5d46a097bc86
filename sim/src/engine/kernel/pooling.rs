//! Pooled processes: a mapping picks the GPU of each kernel, and the process's memory goes with it.

use std::collections::VecDeque;

use super::Player;
use super::board::Board;
use super::draws::{MAPPING_STREAM, stream};
use super::occupancy::Occupancy;
use super::process::Step;
use crate::catalog::Catalog;
use crate::engine::meter::Meter;
use crate::{Bytes, Fault, GpuId, Kernel, Mapping, Pool, Random, Settings};

pub(super) struct Pooling {
    mapping: Box<dyn Mapping>,
    random: Random,
    occupancy: Occupancy,
    pub(super) board: Board,
    /// The seconds that it costs to ask for the status.
    pub(super) asking: f64,
    /// The processes whose kernels the mapping has told to wait.
    line: VecDeque<u32>,
    /// The teams that have started, and for which the GPUs have no room yet.
    pub(super) outside: Vec<u32>,
}

impl Pooling {
    pub(super) fn new(catalog: &Catalog<'_>, settings: &Settings, mapping: Box<dyn Mapping>) -> Self {
        let pays = settings.status.costs_round_trip && mapping.asks_for_status();
        Self {
            mapping,
            random: Random(stream(settings.seed, MAPPING_STREAM)),
            occupancy: Occupancy::new(catalog.cluster, settings.max_jobs_per_gpu),
            board: Board::new(catalog.cluster, settings),
            asking: if pays { catalog.costs.remote_call() } else { 0.0 },
            line: VecDeque::new(),
            outside: Vec::new(),
        }
    }
}

impl Player<'_> {
    /// Lets a team in once its processes have room. Visitors on its GPUs leave at their next kernel.
    pub(super) fn join_pool(&mut self, number: u32, meter: &mut Meter<'_>) {
        let Some(pooling) = &mut self.pooling else { return };
        for &member in &self.teams[number].members {
            pooling.occupancy.add_claim(self.processes[member].home.gpu, 1);
        }
        pooling.outside.push(number);
        self.admit(meter);
    }

    /// Puts on GPUs each waiting team that fits whole. A part of one could block a part of another for ever.
    pub(super) fn admit(&mut self, meter: &mut Meter<'_>) {
        let Some(pooling) = self.pooling.as_mut().filter(|pooling| !pooling.outside.is_empty()) else { return };
        let mut outside = std::mem::take(&mut pooling.outside);
        outside.retain(|&team| !self.try_to_admit(team, meter));
        self.pooling.iter_mut().for_each(|pooling| pooling.outside.append(&mut outside));
    }

    fn try_to_admit(&mut self, number: u32, meter: &mut Meter<'_>) -> bool {
        let (Some(pooling), team, cluster) = (&mut self.pooling, &mut self.teams[number], self.catalog.cluster) else {
            return true;
        };
        let place = |&member: &u32| {
            let gpu = pooling.occupancy.place_for(cluster, team.request, self.processes[member].home)?;
            pooling.occupancy.add_process(team.request, gpu, 1);
            Some(gpu)
        };
        let taken: Vec<GpuId> = team.members.iter().map_while(place).collect();
        if taken.len() < team.members.len() {
            taken.into_iter().for_each(|gpu| pooling.occupancy.add_process(team.request, gpu, -1));
            return false;
        }
        for (&member, gpu) in team.members.iter().zip(taken) {
            let process = &mut self.processes[member];
            process.move_to(gpu, cluster, team.profiles);
            for tally in team.tally.kernels_at(self.now, &self.window) {
                tally.wait += (self.now - process.since).seconds();
            }
            pooling.occupancy.add_claim(process.home.gpu, -1);
            pooling.board.add_demand(process.home.client, team.load, 1);
            pooling.board.add_load(gpu, team.load, 1);
            meter.add_holder(self.now, process.home.gpu, process.home.is_remote(), -1);
            meter.add_holder(self.now, gpu, process.is_remote(), 1);
        }
        self.release(number);
        true
    }

    /// The bytes that a pooled process keeps on a GPU between kernels.
    #[inline]
    pub(super) fn state(&self, id: u32, gpu: GpuId) -> u64 {
        let (process, cluster) = (&self.processes[id], self.catalog.cluster);
        match process.profile.conduct.state.get() {
            state if state == 0 || process.cycles_done == 0 => 0,
            state => state.min(self.teams[process.team].request.memory_on(cluster, cluster.model_of(gpu))),
        }
    }

    /// Asks for the GPU of a process's kernel. Returns whether it got one; if not, it waits in line.
    pub(super) fn map(&mut self, id: u32, meter: &mut Meter<'_>) -> Result<bool, Fault> {
        let (cluster, state) = (self.catalog.cluster, self.state(id, self.processes[id].gpu));
        let (Some(pooling), process) = (&mut self.pooling, &mut self.processes[id]) else { return Ok(true) };
        let (team, is_in_line) = (&self.teams[process.team], process.step == Step::Mapping);
        let (demand, client) = (process.profile.demand(false), process.home.client);
        let kernel = Kernel {
            job: team.job,
            request: team.request,
            client,
            current: process.gpu,
            is_first: process.cycles_done == 0,
            upload: Bytes::new((process.scale * demand.upload.bytes) as u64),
            download: Bytes::new((process.scale * demand.download.bytes) as u64),
            state: Bytes::new(state),
            mean_time: team.mean_kernel,
            duty: team.duty,
        };
        let (status, changes) = pooling.board.seen_by(cluster, client, demand.kernel);
        let (costs, occupancy) = (&self.catalog.costs, &pooling.occupancy);
        let pool = Pool { costs, occupancy, gpus: &status.gpus, nodes: &status.nodes, changes, now: self.now };
        let is_next = is_in_line || pooling.line.is_empty();
        let must_leave = process.gpu != process.home.gpu && occupancy.is_claimed(process.gpu);
        let forced = must_leave.then(|| occupancy.place_for(cluster, team.request, process.home)).flatten();
        let mapped = || is_next.then(|| pooling.mapping.map(&kernel, &pool, &mut pooling.random)).flatten();
        let Some(gpu) = forced.or_else(mapped) else {
            pooling.line.extend((!is_in_line).then_some(id));
            self.enter(id, Step::Mapping);
            return Ok(false);
        };
        if forced.is_none() && (gpu.index() >= cluster.gpus().len() || !pool.fits(&kernel, gpu)) {
            let job = &self.catalog.spec(team.job).id;
            return Err(Fault::new(format!("its mapping sends a kernel of job `{job}` to a GPU that it does not fit")));
        }
        if gpu != process.gpu {
            process.leaving = Some(process.gpu);
            process.move_to(gpu, cluster, team.profiles);
            pooling.occupancy.add_process(team.request, gpu, 1);
            pooling.board.add_load(gpu, team.load, 1);
            pooling.board.add_load(kernel.current, team.load, -1);
            meter.add_holder(self.now, gpu, process.is_remote(), 1);
        }
        pooling.occupancy.add_kernel(gpu, 1);
        pooling.board.add_queued(gpu, process.profile.demand(false).kernel, 1);
        pooling.board.add_call(client, process.host, 1);
        if is_in_line {
            pooling.line.pop_front();
            self.wake_first_in_line();
        }
        Ok(true)
    }

    pub(super) fn wake_first_in_line(&mut self) {
        if let Some(&first) = self.pooling.as_ref().and_then(|pooling| pooling.line.front()) {
            self.timers.set(first, self.now);
        }
    }

    /// Frees a process's memory on a GPU.
    pub(super) fn vacate(&mut self, id: u32, gpu: GpuId, meter: &mut Meter<'_>) {
        let (Some(pooling), process, cluster) = (&mut self.pooling, &self.processes[id], self.catalog.cluster) else {
            return;
        };
        pooling.occupancy.add_process(self.teams[process.team].request, gpu, -1);
        meter.add_holder(self.now, gpu, cluster.host(gpu) != process.home.client, -1);
    }

    /// `seconds` is the kernel's own time, if it ran to its end.
    pub(super) fn end_pooled_kernel(&mut self, id: u32, seconds: Option<f64>) {
        let (Some(pooling), process) = (&mut self.pooling, &self.processes[id]) else { return };
        pooling.board.add_queued(process.gpu, process.profile.demand(false).kernel, -1);
        seconds.into_iter().for_each(|seconds| pooling.board.record_kernel(process.gpu, seconds));
    }

    pub(super) fn end_pooled_call(&mut self, id: u32) {
        let (Some(pooling), process) = (&mut self.pooling, &self.processes[id]) else { return };
        pooling.occupancy.add_kernel(process.gpu, -1);
        pooling.board.add_call(process.home.client, process.host, -1);
        self.wake_first_in_line();
    }

    /// Undoes all that a process holds, at whatever step, and leaves the meter as the scheduler set it.
    pub(super) fn leave_pool(&mut self, id: u32, meter: &mut Meter<'_>) {
        let process = &self.processes[id];
        let (step, home, gpu, leaving) = (process.step, process.home, process.gpu, process.leaving);
        let Some(pooling) = &mut self.pooling else { return };
        if step == Step::Outside {
            return pooling.occupancy.add_claim(home.gpu, -1);
        }
        let duty = self.teams[process.team].load;
        pooling.board.add_demand(home.client, duty, -1);
        pooling.board.add_load(gpu, duty, -1);
        if step == Step::Mapping {
            pooling.line.retain(|&waiting| waiting != id);
        }
        if (Step::MoveSetup..=Step::Kernel).contains(&step) {
            self.end_pooled_kernel(id, None);
        }
        if (Step::MoveSetup..=Step::Download).contains(&step) {
            self.end_pooled_call(id);
        }
        leaving.into_iter().chain([gpu]).for_each(|gpu| self.vacate(id, gpu, meter));
        meter.add_holder(self.now, home.gpu, home.is_remote(), 1);
    }
}
