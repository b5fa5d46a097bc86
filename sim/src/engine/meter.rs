//! Counts held, remote and stranded GPUs, and integrates them over time.

use std::ops::Range;

use super::rest::Rest;
use super::stranding::Stranding;
use super::timeline::{Levels, Timeline};
use crate::catalog::Catalog;
use crate::{Allocation, Bin, GpuId, Request, Scenario, Time, Usage};

/// One GPU in the fixed-point count of remote GPUs, which must not drift as jobs come and go.
const WHOLE_GPU: u64 = 1 << 32;

#[derive(Debug, Clone, Copy, Default)]
struct Holders {
    all: u32,
    remote: u32,
}

impl Holders {
    fn remote_part(self) -> u64 {
        let remote = WHOLE_GPU * u64::from(self.remote);
        if self.all > 1 { remote / u64::from(self.all) } else { remote }
    }
}

pub(super) struct Meter<'a> {
    start: Time,
    now: Time,
    holders: Vec<Holders>,
    held: u32,
    remote: u64,
    waiting: u32,
    stranding: Stranding,
    window: Range<Time>,
    is_recoverable: bool,
    usage: Usage,
    timeline: Timeline,
    rest: Option<Rest<'a>>,
}

impl<'a> Meter<'a> {
    pub(super) fn new(catalog: &Catalog<'_>, scenario: &Scenario<'a>, start: Time) -> Self {
        let cluster = scenario.cluster;
        Self {
            start,
            now: start,
            holders: vec![Holders::default(); cluster.gpus().len()],
            held: 0,
            remote: 0,
            waiting: 0,
            stranding: Stranding::new(catalog),
            window: scenario.window(),
            is_recoverable: false,
            usage: Usage::default(),
            timeline: Timeline::new(start),
            rest: Rest::new(cluster, scenario.settings, start, scenario.window()),
        }
    }

    pub(super) fn start(&self) -> Time {
        self.start
    }

    pub(super) fn advance(&mut self, to: Time) {
        let (held, remote) = (f64::from(self.held), self.remote as f64 / WHOLE_GPU as f64);
        let free = self.holders.len() as f64 - held;
        let (stranded, seconds) = (f64::from(self.stranding.stranded()), (to - self.now).seconds());
        let in_window = (to.min(self.window.end) - self.now.max(self.window.start)).seconds();
        for (holding, seconds) in [(&mut self.usage.holding, seconds), (&mut self.usage.window_holding, in_window)] {
            holding.held += held * seconds;
            holding.remote += remote * seconds;
            holding.stranded += stranded * seconds;
        }
        self.usage.gpu_recoverable += if self.is_recoverable { stranded * seconds } else { 0.0 };
        self.timeline.extend(
            to,
            Levels { waiting: self.waiting.into(), gpus: [held - remote, remote, stranded, free - stranded] },
        );
        self.now = to;
    }

    pub(super) fn enqueue(&mut self, request: &Request) {
        self.waiting += 1;
        self.stranding.add_waiting(request, 1);
    }

    pub(super) fn start_job(&mut self, request: &Request, allocation: &Allocation) {
        self.waiting -= 1;
        self.stranding.add_waiting(request, -1);
        self.add_holders(allocation, 1);
    }

    pub(super) fn count_completion(&mut self) {
        self.timeline.count_completion();
    }

    pub(super) fn set_recoverable(&mut self, is_recoverable: bool) {
        self.is_recoverable = is_recoverable;
    }

    /// The totals, joined with the `work` that the running jobs booked, and the timeline.
    pub(super) fn finish(self, mut work: Usage, end: Time) -> (Usage, Vec<Bin>) {
        self.rest.into_iter().for_each(|rest| rest.finish(end, &mut work));
        let Usage { holding, window_holding, gpu_recoverable, .. } = self.usage;
        (Usage { holding, window_holding, gpu_recoverable, ..work }, self.timeline.finish())
    }

    /// Counts the nodes and GPUs of an allocation as held if `change` is 1, and takes that back if -1.
    pub(super) fn add_holders(&mut self, allocation: &Allocation, change: i32) {
        if let Some(rest) = &mut self.rest {
            allocation.nodes().iter().for_each(|&node| rest.hold_node(node, change, self.now));
        }
        allocation.held().for_each(|grant| self.add_holder(self.now, grant.gpu, grant.is_remote(), change));
    }

    /// The same for one process on one GPU, at a time that may be later than the last.
    #[inline]
    pub(super) fn add_holder(&mut self, now: Time, gpu: GpuId, is_remote: bool, change: i32) {
        if now > self.now {
            self.advance(now);
        }
        self.rest.iter_mut().for_each(|rest| rest.hold_gpu(gpu, change, self.now));
        let holders = &mut self.holders[gpu.index()];
        let was_held = holders.all > 0;
        self.remote -= holders.remote_part();
        holders.all = holders.all.saturating_add_signed(change);
        holders.remote = holders.remote.saturating_add_signed(change * i32::from(is_remote));
        let taken = i32::from(holders.all > 0) - i32::from(was_held);
        self.held = self.held.saturating_add_signed(taken);
        self.stranding.add_free(gpu, -taken);
        self.remote += holders.remote_part();
    }
}
