//! One job's steps, and the links and GPUs that each of them crosses.

use std::sync::Arc;

use rgpusim_flows::Resource;
use smallvec::SmallVec;

use crate::NodeId;
use crate::app::{Weights, longest};
use rgpusim_units::greater;

/// The steps of a cycle. A job's GPUs are in the same phase at the same time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Upload,
    Kernel,
    Exchange,
    Download,
    /// Round trips that wait behind the queued bytes of other jobs, and take nothing from them.
    Queueing,
}

/// A resource that the job uses, and the part of its cycle that it spends there, summed over its GPUs.
#[derive(Debug, Clone, Copy)]
pub(super) struct Use {
    pub(super) resource: u32,
    pub(super) presence: f64,
    /// The others' presence up to which each of its steps there still runs at its top rate.
    pub(super) headroom: f32,
    /// The most seconds by which one more of the others' presence lengthens its steps there, in all.
    pub(super) weight: f32,
    /// Whether this is traffic that the run times already allow for, which others of its kind do not slow.
    pub(super) is_usual: bool,
}

#[derive(Debug, Clone, Copy)]
struct Hop {
    /// The step's time if it had the resource to itself, and no other limit.
    alone: f64,
    resource: u32,
    phase: Phase,
    /// Where the resource stands in the footprint's uses.
    use_index: u32,
    /// How many steps it stands for.
    copies: u16,
    /// The job's steps that cross the resource at once, these included.
    own_steps: u32,
}

#[derive(Debug, Clone, Copy)]
struct Step {
    /// Its time at the top rate of a single transfer.
    shortest: f64,
    hops: u32,
    phase: Phase,
}

/// The work of one of the job's GPUs, or of several that fare alike.
#[derive(Debug, Clone)]
struct Lane {
    fixed: f64,
    /// If its steps overlap: their chains, and the latency of its exchange.
    overlap: Option<(Arc<[Weights]>, f64)>,
    steps: u32,
    copies: u16,
    /// The client and the host.
    ends: (NodeId, NodeId),
}

/// Lanes own consecutive steps, and steps own consecutive hops.
#[derive(Debug, Clone, Default)]
pub(crate) struct Footprint {
    pub(super) uses: Vec<Use>,
    lanes: SmallVec<[Lane; 1]>,
    steps: SmallVec<[Step; 4]>,
    hops: Vec<Hop>,
}

impl Footprint {
    /// Starts the lane of the next GPUs, with the time that no other job can lengthen.
    #[inline]
    pub(super) fn add_lane(&mut self, fixed: f64, ends: (NodeId, NodeId), copies: u16) {
        self.lanes.push(Lane { fixed, overlap: None, steps: 0, copies, ends });
    }

    /// Lets the last lane take the longest of these chains, and not the sum of its steps.
    pub(super) fn overlap_lane(&mut self, chains: &Arc<[Weights]>, exchange_latency: f64) {
        self.lanes.last_mut().into_iter().for_each(|lane| lane.overlap = Some((Arc::clone(chains), exchange_latency)));
    }

    /// Adds a step of so many bytes, or seconds of kernel, to the last lane.
    #[inline]
    pub(super) fn add_step(
        &mut self,
        phase: Phase,
        work: f64,
        top_rate: f64,
        path: impl IntoIterator<Item = Resource>,
    ) {
        let Some(lane) = self.lanes.last_mut().filter(|_| work > 0.0) else { return };
        let (before, shortest) = (self.hops.len(), work / top_rate);
        path.into_iter().for_each(|Resource { index, capacity }| {
            let (alone, copies) = (work / capacity, lane.copies);
            self.hops.reserve(if before == 0 { 8 } else { 0 });
            self.hops.push(Hop { alone, resource: index, use_index: 0, copies, own_steps: 1, phase });
        });
        self.steps.push(Step { shortest, hops: (self.hops.len() - before) as u32, phase });
        lane.steps += 1;
    }

    /// Merges the hops that cross one resource, once all steps are in.
    pub(super) fn finish(&mut self) {
        if self.hops.is_empty() {
            return;
        }
        self.uses.reserve_exact(self.hops.len());
        let (hops, steps) = (&mut self.hops[..], &self.steps[..]);
        // Resource, phase and hop in one number, which sorts much faster than a tuple.
        let key = |(index, hop): (u64, &Hop)| (u64::from(hop.resource) << 3 | hop.phase as u64) << 32 | index;
        let mut order: SmallVec<[u64; 32]> = (0..).zip(&*hops).map(key).collect();
        order.sort_unstable();
        for on_resource in order.chunk_by(|a, b| a >> 35 == b >> 35) {
            for in_phase in on_resource.chunk_by(|a, b| a >> 32 == b >> 32) {
                let together = in_phase.iter().map(|&key| u32::from(hops[key as u32 as usize].copies)).sum();
                for &key in in_phase {
                    let hop = &mut hops[key as u32 as usize];
                    let own_steps = if matches!(hop.phase, Phase::Queueing) { 0 } else { together };
                    (hop.use_index, hop.own_steps) = (self.uses.len() as u32, own_steps);
                }
            }
            let resource = (on_resource[0] >> 35) as u32;
            self.uses.push(Use { resource, presence: 0.0, headroom: f32::INFINITY, weight: 0.0, is_usual: false });
        }
        let mut hops = hops.iter();
        for step in steps {
            for hop in hops.by_ref().take(step.hops as usize) {
                let used = &mut self.uses[hop.use_index as usize];
                used.headroom = used.headroom.min((step.shortest / hop.alone - f64::from(hop.own_steps)) as f32);
                used.weight += (hop.alone * f64::from(hop.copies)) as f32;
            }
        }
    }

    /// Leaves a footprint with no work, and returns what it used.
    pub(super) fn clear(&mut self) -> Vec<Use> {
        self.lanes.clear();
        self.steps.clear();
        self.hops = Vec::new();
        std::mem::take(&mut self.uses)
    }

    /// Each crossing of a resource, with the seconds for which one cycle would fill it.
    pub(crate) fn demands(&self) -> impl Iterator<Item = (u32, f64)> {
        let hops = self.hops.iter().filter(|hop| hop.phase != Phase::Queueing);
        hops.map(|hop| (hop.resource, hop.alone * f64::from(hop.copies)))
    }

    /// The cycle's time with no other job.
    pub(crate) fn alone(&self) -> f64 {
        self.cycle(|_| 0.0, |_, _| {})
    }

    /// The time of one step of the lanes between a client and a host, given the presence of other jobs at each use.
    pub(super) fn step_time(&self, ends: (NodeId, NodeId), phase: Phase, others: impl Fn(usize) -> f64) -> f64 {
        let lanes = self.lanes.iter().flat_map(|lane| std::iter::repeat_n(lane.ends, lane.steps as usize));
        let mut hops = &self.hops[..];
        for (step, lane) in self.steps.iter().zip(lanes) {
            let path;
            (path, hops) = hops.split_at(step.hops as usize);
            if lane == ends && step.phase == phase {
                return step.time(path, &others);
            }
        }
        0.0
    }

    /// The cycle's time, given the presence of other jobs at each use. `spend` hears of the steps' time at each use.
    #[inline]
    pub(super) fn cycle(&self, others: impl Fn(usize) -> f64, mut spend: impl FnMut(usize, f64)) -> f64 {
        let (mut steps, mut hops) = (&self.steps[..], &self.hops[..]);
        let mut slowest = 0.0;
        for lane in &self.lanes {
            let (mut time, of_lane);
            (time, (of_lane, steps)) = (lane.fixed, steps.split_at(lane.steps as usize));
            let mut by_phase = [0.0; 5];
            for step in of_lane {
                let path;
                (path, hops) = hops.split_at(step.hops as usize);
                let step_time = step.time(path, &others);
                if step.phase != Phase::Queueing {
                    path.iter().for_each(|hop| spend(hop.use_index as usize, step_time * f64::from(lane.copies)));
                }
                time += step_time;
                by_phase[step.phase as usize] += step_time;
            }
            if let Some((chains, latency)) = &lane.overlap {
                by_phase[Phase::Exchange as usize] += latency;
                time = lane.fixed + longest(chains, by_phase);
            }
            slowest = greater(time, slowest);
        }
        slowest
    }
}

impl Step {
    #[inline]
    fn time(&self, path: &[Hop], others: impl Fn(usize) -> f64) -> f64 {
        let at_share = |hop: &Hop| hop.alone * (f64::from(hop.own_steps) + others(hop.use_index as usize));
        path.iter().map(at_share).fold(self.shortest, |longest, time| greater(time, longest))
    }
}
