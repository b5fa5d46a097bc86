//! What a way to a GPU adds to the recorded times of calls and work.

use super::program::COPY_START;
use super::{Call, CallKind, Work, WorkKind};
use crate::{Calibration, Design, Time};

/// Measured between two cores of a virtual machine: the pauses, in seconds, up to which a server stays awake, and from
/// which it is asleep. The share of `wake_up` rises evenly between them.
const AWAKE: f64 = 10e-6;
const ASLEEP: f64 = 50e-6;

/// The seconds that remoting adds to each kind of call.
///
/// The GPU's clock is taken as one latency behind the host's. Work then arrives as it is sent, and a reply takes the
/// whole round trip.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct CallOverheads {
    /// The layer's cost before the call's work is issued.
    pub(crate) send: [f64; 5],
    /// Its cost after the awaited work is done.
    pub(crate) reply: [f64; 5],
    /// 1 where there is a round trip too.
    pub(crate) trips: [f64; 5],
    pub(crate) round_trip: f64,
    /// How much later the work of a batched call leaves, while the host goes on.
    pub(crate) release: f64,
    /// What a call that the host sends without waiting takes more after a long pause.
    pub(crate) wake_up: f64,
}

impl CallOverheads {
    /// For a GPU that is so far away in each direction, or else local.
    pub(crate) fn new(calibration: &Calibration, latency: Option<Time>) -> Self {
        let Some(latency) = latency else { return Self::default() };
        let Calibration { local, remote, design, .. } = calibration;
        let mut overheads = Self { round_trip: 2.0 * latency.seconds(), ..Self::default() };
        let sending = remote.async_call - local.async_call;
        if design.batches() {
            overheads.release = sending.seconds();
        } else {
            overheads.send[CallKind::Async as usize] = sending.seconds();
        }
        if *design == Design::Async {
            overheads.wake_up = (remote.wake_up - local.wake_up).seconds();
        }
        for kind in CallKind::ALL.into_iter().filter(|&kind| design.waits_for(kind)) {
            let paid = match kind {
                CallKind::Blocking | CallKind::Query => local.sync_call,
                CallKind::Async => local.async_call + sending,
                CallKind::Host | CallKind::Local => local.async_call,
            };
            (overheads.reply[kind as usize], overheads.trips[kind as usize]) =
                ((remote.sync_call - paid).seconds(), 1.0);
        }
        overheads
    }

    /// The part of [`Self::before`] that depends on the pause.
    pub(crate) fn waking(&self, call: &Call) -> f64 {
        if call.kind != CallKind::Async || self.wake_up == 0.0 {
            return 0.0;
        }
        self.wake_up * ((call.pause.seconds() - AWAKE) / (ASLEEP - AWAKE)).clamp(0.0, 1.0)
    }

    pub(crate) fn before(&self, call: &Call) -> f64 {
        self.send[call.kind as usize] + self.waking(call)
    }

    pub(crate) fn release_of(&self, kind: CallKind) -> f64 {
        if kind == CallKind::Async { self.release } else { 0.0 }
    }

    pub(crate) fn after(&self, kind: CallKind) -> f64 {
        self.reply[kind as usize] + self.trips[kind as usize] * self.round_trip
    }
}

/// What copies take on links that do not hold them back.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Copies<'a> {
    Recorded,
    /// As recorded, and what this remoting layer adds to a copy of the size.
    Through(&'a Calibration),
    /// Next to nothing, so that only their sizes count.
    BySize,
}

impl<'a> Copies<'a> {
    pub(crate) fn new(calibration: &'a Calibration, is_remote: bool) -> Self {
        if is_remote { Self::Through(calibration) } else { Self::Recorded }
    }

    /// The seconds before a transfer's bytes flow, and the least for which they do.
    pub(crate) fn setup_and_least(self, work: &Work) -> (f64, f64) {
        let recorded = work.time.seconds();
        match (self, work.kind) {
            (Self::Through(Calibration { local, remote, .. }), WorkKind::Upload | WorkKind::Download) => {
                let [(near_setup, near_rate), (far_setup, far_rate)] = [local, remote]
                    .map(|path| if work.kind == WorkKind::Upload { &path.h2d } else { &path.d2h })
                    .map(|copy| copy.setup_and_rate(work.bytes));
                // A calibration times a copy with its call, which has paid its own overhead.
                let of_call = (remote.sync_call - local.sync_call).seconds();
                let slower = work.bytes.get() as f64 * (far_rate.recip() - near_rate.recip());
                ((far_setup - near_setup - of_call).max(0.0), recorded + slower.max(0.0))
            }
            (Self::BySize, WorkKind::Upload | WorkKind::Download) => (recorded.min(COPY_START), 0.0),
            _ => (0.0, recorded),
        }
    }
}

/// The conditions of one replay.
#[derive(Debug, Clone, Copy)]
pub(super) struct Rates<'a> {
    pub(super) overheads: CallOverheads,
    pub(super) copies: Copies<'a>,
    /// How many times their recorded time kernels take.
    pub(super) kernel: f64,
    /// The seconds for a byte on the links of an upload, a download and an exchange.
    pub(super) per_byte: [f64; 3],
}

impl<'a> Rates<'a> {
    /// On one GPU that is so far away in each direction, or else local, with these rates up and down.
    pub(super) fn alone(calibration: &'a Calibration, latency: Option<Time>, [up, down]: [f64; 2]) -> Self {
        Self {
            overheads: CallOverheads::new(calibration, latency),
            copies: Copies::new(calibration, latency.is_some()),
            kernel: 1.0,
            per_byte: [up.recip(), down.recip(), 0.0],
        }
    }
}
