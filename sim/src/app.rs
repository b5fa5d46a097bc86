//! Applications: what a job does with each of its GPUs.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Bytes, Calibration, CopyCost, PathCosts, Time};

/// The totals of one cycle on one GPU, as an app file states them.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Cycle {
    /// Time on the CPU.
    pub host: Time,
    /// Calls that wait for an answer.
    pub sync_calls: u32,
    /// Calls that are sent without waiting.
    pub async_calls: u32,
    /// Data copied to the device.
    pub h2d: Bytes,
    /// Time in kernels, on a GPU of speed 1.
    pub kernel: Time,
    /// Data copied back.
    pub d2h: Bytes,
    /// Data sent to the job's next GPU.
    pub exchange: Bytes,
    /// Memory held on the GPU; `None` is all of it.
    pub gpu_memory: Option<Bytes>,
    /// Coefficient of variation of `host` between cycles. Job fidelity works with means.
    pub host_cv: f64,
    /// Coefficient of variation of `kernel` and the copies between cycles.
    pub kernel_cv: f64,
    /// The part of `gpu_memory` that stays between kernels, and must follow a pooled kernel to another GPU.
    pub state: Bytes,
    /// Whether a job's processes wait for each other after every cycle. At job fidelity they always do.
    pub barrier: bool,
}

impl Default for Cycle {
    fn default() -> Self {
        let (no_time, no_bytes) = (Time::ZERO, Bytes::new(0));
        Self {
            host: no_time,
            sync_calls: 0,
            async_calls: 0,
            h2d: no_bytes,
            kernel: no_time,
            d2h: no_bytes,
            exchange: no_bytes,
            gpu_memory: None,
            host_cv: 0.0,
            kernel_cv: 0.0,
            state: no_bytes,
            barrier: true,
        }
    }
}

/// How an app goes from one cycle to the next, which only kernel fidelity plays.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Conduct {
    pub(crate) host_cv: f64,
    pub(crate) kernel_cv: f64,
    pub(crate) state: Bytes,
    pub(crate) barrier: bool,
}

/// A named program. Its steps are private: the cost model only asks what it demands on a path.
#[derive(Debug, Clone, PartialEq)]
pub struct App {
    name: String,
    cycle: Cycle,
}

/// What one cycle on one GPU demands on a given path, in seconds and bytes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Demand {
    /// Time that no other job can lengthen: the host, calls and latencies.
    pub(crate) fixed: f64,
    /// The part of that in calls.
    pub(crate) calls: f64,
    /// The blocking calls and the copies, each of which waits for a reply.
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

impl App {
    /// An app that repeats one cycle.
    pub fn repeating(name: impl Into<String>, cycle: Cycle) -> Self {
        Self { name: name.into(), cycle }
    }

    /// The name by which jobs ask for it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The memory that it holds on each GPU; `None` is all of it.
    pub fn gpu_memory(&self) -> Option<Bytes> {
        self.cycle.gpu_memory
    }

    /// Whether a job's GPUs send data to each other.
    pub fn exchanges(&self) -> bool {
        self.cycle.exchange.get() > 0
    }

    /// The data that it keeps on a GPU between kernels.
    pub fn state(&self) -> Bytes {
        self.cycle.state
    }

    /// Whether its cycles differ in length.
    pub fn varies(&self) -> bool {
        self.cycle.host_cv > 0.0 || self.cycle.kernel_cv > 0.0
    }

    pub(crate) fn conduct(&self) -> Conduct {
        let Cycle { host_cv, kernel_cv, state, barrier, .. } = self.cycle;
        Conduct { host_cv, kernel_cv, state, barrier }
    }

    /// The seconds of a cycle on one local GPU of speed 1 that it has to itself.
    pub fn local_cycle(&self, calibration: &Calibration) -> f64 {
        let demand = self.demand(&calibration.local, Time::ZERO);
        demand.around_kernel() + demand.kernel
    }

    pub(crate) fn demand(&self, path: &PathCosts, one_way_latency: Time) -> Demand {
        let cycle = &self.cycle;
        let round_trip = 2.0 * one_way_latency.seconds();
        let transfer = |bytes: Bytes, cost: &CopyCost| {
            let (setup, top_rate) = cost.setup_and_rate(bytes);
            Transfer {
                setup: if bytes.get() > 0 { setup + round_trip } else { 0.0 },
                bytes: bytes.get() as f64,
                top_rate,
            }
        };
        let (upload, download) = (transfer(cycle.h2d, &path.h2d), transfer(cycle.d2h, &path.d2h));
        let sync_calls = f64::from(cycle.sync_calls) * (path.sync_call.seconds() + round_trip);
        let async_calls = f64::from(cycle.async_calls) * path.async_call.seconds();
        Demand {
            fixed: cycle.host.seconds() + sync_calls + async_calls + upload.setup + download.setup,
            calls: sync_calls + async_calls,
            round_trips: f64::from(cycle.sync_calls) + f64::from(cycle.h2d.get() > 0) + f64::from(cycle.d2h.get() > 0),
            kernel: cycle.kernel.seconds(),
            upload,
            download,
            exchange: cycle.exchange.get() as f64,
        }
    }
}
