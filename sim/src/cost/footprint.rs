//! One job's steps, and the links and GPUs that each of them crosses.

use smallvec::SmallVec;

/// The steps of a cycle. A job's GPUs are in the same phase at the same time.
#[derive(Debug, Clone, Copy)]
pub(super) enum Phase {
    Upload,
    Kernel,
    Exchange,
    Download,
    /// Round trips that wait behind the queued bytes of other jobs, and take nothing from them.
    Queueing,
}

/// A link in one direction, or a GPU's time.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Resource {
    pub(crate) index: u32,
    /// Bytes a second, or a GPU's speed.
    pub(crate) capacity: f64,
}

/// A resource that the job uses, and the part of its cycle that it spends there, summed over its GPUs.
#[derive(Debug, Clone, Copy)]
pub(super) struct Use {
    pub(super) resource: u32,
    pub(super) presence: f64,
    /// The others' presence up to which each of its steps there still runs at its top rate.
    pub(super) headroom: f64,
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
    /// The job's steps that cross the resource at once, this one included.
    own_steps: u32,
}

#[derive(Debug, Clone, Copy)]
struct Step {
    /// Its time at the top rate of a single transfer.
    shortest: f64,
    hops: u32,
}

/// The work of one of the job's GPUs.
#[derive(Debug, Clone, Copy)]
struct Lane {
    fixed: f64,
    steps: u32,
}

/// Lanes own consecutive steps, and steps own consecutive hops.
#[derive(Debug, Clone, Default)]
pub(crate) struct Footprint {
    pub(super) uses: SmallVec<[Use; 5]>,
    lanes: SmallVec<[Lane; 1]>,
    steps: SmallVec<[Step; 3]>,
    hops: SmallVec<[Hop; 7]>,
}

impl Footprint {
    /// Starts the lane of the next GPU, with the time that no other job can lengthen.
    pub(super) fn add_lane(&mut self, fixed: f64) {
        self.lanes.push(Lane { fixed, steps: 0 });
    }

    /// Adds a step of so many bytes, or seconds of kernel, to the last lane.
    pub(super) fn add_step(
        &mut self,
        phase: Phase,
        work: f64,
        top_rate: f64,
        path: impl IntoIterator<Item = Resource>,
    ) {
        let Some(lane) = self.lanes.last_mut().filter(|_| work > 0.0) else { return };
        let (before, shortest) = (self.hops.len(), work / top_rate);
        for Resource { index, capacity } in path {
            self.hops.push(Hop { alone: work / capacity, resource: index, use_index: 0, own_steps: 1, phase });
        }
        self.steps.push(Step { shortest, hops: (self.hops.len() - before) as u32 });
        lane.steps += 1;
    }

    /// Merges the hops that cross one resource, once all steps are in.
    pub(super) fn finish(&mut self) {
        let (hops, steps) = (&mut self.hops[..], &self.steps[..]);
        // Resource, phase and hop in one number, which sorts much faster than a tuple.
        let key = |(index, hop): (u64, &Hop)| (u64::from(hop.resource) << 3 | hop.phase as u64) << 32 | index;
        let mut order: SmallVec<[u64; 32]> = (0..).zip(&*hops).map(key).collect();
        order.sort_unstable();
        for on_resource in order.chunk_by(|a, b| a >> 35 == b >> 35) {
            for in_phase in on_resource.chunk_by(|a, b| a >> 32 == b >> 32) {
                for &key in in_phase {
                    let hop = &mut hops[key as u32 as usize];
                    let own_steps = if matches!(hop.phase, Phase::Queueing) { 0 } else { in_phase.len() as u32 };
                    (hop.use_index, hop.own_steps) = (self.uses.len() as u32, own_steps);
                }
            }
            let resource = (on_resource[0] >> 35) as u32;
            self.uses.push(Use { resource, presence: 0.0, headroom: f64::INFINITY, is_usual: false });
        }
        let mut hops = hops.iter();
        for step in steps {
            for hop in hops.by_ref().take(step.hops as usize) {
                let headroom = &mut self.uses[hop.use_index as usize].headroom;
                *headroom = headroom.min(step.shortest / hop.alone - f64::from(hop.own_steps));
            }
        }
    }

    /// Adds the seconds for which so many cycles would fill each resource.
    pub(crate) fn book(&self, cycles: f64, busy: &mut [f64]) {
        for hop in self.hops.iter().filter(|hop| !matches!(hop.phase, Phase::Queueing)) {
            busy[hop.resource as usize] += cycles * hop.alone;
        }
    }

    /// The cycle's time with no other job.
    pub(crate) fn alone(&self) -> f64 {
        self.cycle(|_| 0.0, |_, _| {})
    }

    /// The cycle's time, given the presence of other jobs at each use. `spend` hears of each step's time at each use.
    pub(super) fn cycle(&self, others: impl Fn(usize) -> f64, mut spend: impl FnMut(usize, f64)) -> f64 {
        let (mut steps, mut hops) = (self.steps.iter(), &self.hops[..]);
        let mut slowest = 0.0f64;
        for lane in &self.lanes {
            let mut time = lane.fixed;
            for step in steps.by_ref().take(lane.steps as usize) {
                let path;
                (path, hops) = hops.split_at(step.hops as usize);
                let at_share = |hop: &Hop| hop.alone * (f64::from(hop.own_steps) + others(hop.use_index as usize));
                let step_time = path.iter().map(at_share).fold(step.shortest, f64::max);
                path.iter().filter(|hop| hop.own_steps > 0).for_each(|hop| spend(hop.use_index as usize, step_time));
                time += step_time;
            }
            slowest = slowest.max(time);
        }
        slowest
    }
}
