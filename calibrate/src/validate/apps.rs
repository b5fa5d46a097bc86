//! The applications of a validation. None has a size, or a mix of calls, that the calibration measures.

use std::time::Duration;

use crate::Wire;
use rgpusim_remoting::Routine;

#[derive(Clone, Copy)]
pub(super) struct TestApp {
    pub(super) name: &'static str,
    /// What takes most of its time on a remote device.
    pub(super) bound_by: &'static str,
    pub(super) routine: Routine,
}

/// The apps that run at the same time, in each trial.
pub(super) fn trials(wire: Wire, memory_limit: usize) -> Vec<Vec<TestApp>> {
    // What the wire carries in 40 ms, so that these apps are bound by copies on any link. Decimal megabytes fall
    // between the calibration's sizes. The server holds four buffers of that size.
    let bulk =
        ((wire.bandwidth.bytes_per_second() * 0.04 / 3e6) as usize).min(memory_limit / 4 / 3_000_000).clamp(1, 16)
            * 3_000_000;
    let app = |name, bound_by, host_ms, (sync_calls, launches), upload, kernel_ms, download| {
        let [host, kernel] = [host_ms, kernel_ms].map(Duration::from_millis);
        let routine = Routine { host, sync_calls, launches, upload, kernel, download, ..Routine::default() };
        TestApp { name, bound_by, routine }
    };
    let solver = app("solver", "compute", 2, (4, 10), 20_000, 40, 6000);
    let trainer = app("trainer", "all", 8, (20, 300), bulk / 2, 25, 500);
    let filter = app("filter", "copies", 1, (2, 2), bulk, 3, bulk / 2);
    let renderer = app("renderer", "copies", 0, (1, 5), 3000, 4, bulk);
    let poller = app("poller", "calls", 0, (700, 0), 0, 1, 100);
    let launcher = app("launcher", "calls", 1, (10, 1500), 0, 0, 100);
    let alone = [solver, trainer, filter, renderer, poller, launcher].map(|app| vec![app]);
    alone.into_iter().chain([vec![solver; 2], vec![filter; 3], vec![solver, trainer, renderer]]).collect()
}
