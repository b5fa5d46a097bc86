//! What a cycle whose steps follow one another demands on a path.

use super::{CallKind, Cycle};
use crate::{Bytes, Calibration, CopyCost, Time};

/// What one cycle on one GPU demands on a given path, in seconds and bytes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Demand {
    /// Time that no other job can lengthen: the host, calls and latencies.
    pub(crate) fixed: f64,
    /// The part of that in calls.
    pub(crate) calls: f64,
    /// The calls and copies that wait for a reply.
    pub(crate) round_trips: f64,
    pub(crate) kernel: f64,
    pub(crate) upload: Transfer,
    pub(crate) download: Transfer,
    pub(crate) exchange: f64,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Transfer {
    /// The seconds before its bytes flow.
    pub(crate) setup: f64,
    pub(crate) bytes: f64,
    pub(crate) top_rate: f64,
}

impl Transfer {
    /// The seconds for which its bytes flow, on a link of this rate.
    pub(crate) fn flowing(&self, link: f64) -> f64 {
        self.bytes / self.top_rate.min(link)
    }
}

impl Demand {
    pub(crate) fn host(&self) -> f64 {
        self.fixed - self.calls - self.upload.setup - self.download.setup
    }

    /// The seconds outside the kernel and the exchange, on links that hold nothing back.
    pub(crate) fn around_kernel(&self) -> f64 {
        let Self { fixed, upload, download, .. } = self;
        fixed + upload.bytes / upload.top_rate + download.bytes / download.top_rate
    }
}

impl Cycle {
    /// On a GPU that is so far away in each direction, or else local.
    pub(crate) fn demand(&self, calibration: &Calibration, latency: Option<Time>) -> Demand {
        let path = if latency.is_some() { &calibration.remote } else { &calibration.local };
        let round_trip = 2.0 * latency.unwrap_or_default().seconds();
        let transfer = |bytes: Bytes, cost: &CopyCost| {
            let (setup, top_rate) = cost.setup_and_rate(bytes);
            Transfer {
                setup: if bytes.get() > 0 { setup + round_trip } else { 0.0 },
                bytes: bytes.get() as f64,
                top_rate,
            }
        };
        let (upload, download) = (transfer(self.h2d, &path.h2d), transfer(self.d2h, &path.d2h));
        let (design, local) = (calibration.design, &calibration.local);
        let waits = |kind: CallKind| latency.is_some() && design.waits_for(kind);
        let counts = self.call_counts();
        let answered: f64 =
            CallKind::ALL.into_iter().filter(|&kind| waits(kind)).map(|kind| counts[kind as usize]).sum();
        let unanswered =
            |kind: CallKind, each: Time| if waits(kind) { 0.0 } else { counts[kind as usize] * each.seconds() };
        let sending = if design.batches() { local.async_call.min(path.async_call) } else { path.async_call };
        let calls = answered * (path.sync_call.seconds() + round_trip)
            + unanswered(CallKind::Blocking, local.sync_call)
            + unanswered(CallKind::Query, local.sync_call)
            + unanswered(CallKind::Async, sending)
            + f64::from(self.async_calls.min(1)) * (path.async_call - sending).seconds();
        Demand {
            fixed: self.host.seconds() + calls + upload.setup + download.setup,
            calls,
            round_trips: answered + f64::from(self.h2d.get() > 0) + f64::from(self.d2h.get() > 0),
            kernel: self.kernel.seconds(),
            upload,
            download,
            exchange: self.exchange.get() as f64,
        }
    }

    pub(super) fn call_counts(&self) -> [f64; CallKind::ALL.len()] {
        CallKind::counts(self.sync_calls, self.queries, self.async_calls, self.local_calls)
    }
}
