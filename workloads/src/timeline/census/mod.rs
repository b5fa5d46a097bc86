//! Counts what a recording holds.

mod cautions;

use std::cmp::Reverse;
use std::ops::Range;

use rgpusim_sim::{Bytes, Time};

use self::cautions::cautions;
pub(super) use self::cautions::lasting;
use super::api::{Role, role};
use super::choose::Chosen;
use super::fault::Fault;
use super::numbers::share;
use super::recording::{Recording, WorkKind};
use super::sums::Sums;
use super::window::Window;

/// What the chosen part of a trace holds. It prints as a few aligned lines, without the cautions.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Census {
    /// The name of the file's format.
    pub format: &'static str,
    /// The GPU's number in the trace.
    pub device: u32,
    /// The GPU's model, as the trace spells it.
    pub device_name: Option<String>,
    /// GPUs with activity that were not chosen.
    pub other_devices: Vec<u32>,
    /// The process's id, if the trace gives it.
    pub process: Option<u64>,
    /// Processes with activity on any GPU that were not chosen.
    pub other_processes: Vec<u64>,
    /// The numbers of the process's steps in the whole trace.
    pub steps: Vec<u64>,
    /// The part that was chosen, from the first call or GPU activity.
    pub window: Option<Range<Time>>,
    /// The share of the whole trace's GPU-busy time that lies in the window, from 0 to 1.
    pub busy_share_kept: f64,
    /// The length of the window, or else from the first start to the last end.
    pub span: Time,
    /// All calls to the runtime and the driver.
    pub calls: u64,
    /// Those that wait for the GPU's answer or for its work.
    pub blocking_calls: u64,
    /// Those that can be sent without waiting.
    pub asynchronous_calls: u64,
    /// Those that ask whether an event or a stream is done.
    pub queries: u64,
    /// Those that a remoting client answers itself.
    pub local_calls: u64,
    /// The others by name, the most frequent first.
    pub unknown_calls: Vec<(String, u64)>,
    /// Kernels, with the collectives.
    pub kernels: u64,
    /// Fills of device memory.
    pub memsets: u64,
    /// Copies from the host to the GPU.
    pub uploads: u64,
    /// What they moved.
    pub upload_bytes: Bytes,
    /// Copies from the GPU to the host.
    pub downloads: u64,
    /// What they moved.
    pub download_bytes: Bytes,
    /// Copies from device to device, which cross no link to the host.
    pub device_copies: u64,
    /// What they moved.
    pub device_copy_bytes: Bytes,
    /// The time in which at least one kernel ran.
    pub kernel_time: Time,
    /// The time in which at least one kernel, copy or memset ran.
    pub busy_time: Time,
    /// Kernels that communicate with other GPUs.
    pub collectives: u64,
    /// Those whose size the trace gives.
    pub sized_collectives: u64,
    /// What this GPU sends for those in a ring.
    pub exchange_bytes: Bytes,
    /// The part of `kernel_time` in which at least one collective ran.
    pub collective_time: Time,
    /// What the trace cannot tell, and what looks wrong with it.
    pub cautions: Vec<String>,
    pub(super) sums: Sums,
}

impl Census {
    /// The work must be in the order of its start. The recording is left sorted by correlation.
    pub(super) fn take(format: &'static str, chosen: &mut Chosen, window: Option<Window>) -> Result<Self, Fault> {
        let (recording, mut sums, mut work_without_call) = (&mut chosen.recording, Sums::default(), 0);
        recording.work.for_each(|work| sums.add(&work))?;
        if !recording.calls.is_empty() {
            recording.sort_by_correlation()?;
            recording.pair(|_, call| {
                work_without_call += usize::from(call.is_none());
                Ok(())
            })?;
        }
        let (count, bytes) = (|kinds| sums.count(kinds), |kind| sums.bytes(kind));
        let kernels = &[WorkKind::Kernel, WorkKind::Collective, WorkKind::Exchange][..];
        let busy_time = sums.busy.total();
        let lead = window.as_ref().and_then(|window| window.lead.clone());
        let whole_busy = window.as_ref().map_or(busy_time, |window| window.whole_busy);
        let mut census = Self {
            format,
            device: chosen.device,
            device_name: chosen.device_name.clone(),
            other_devices: chosen.other_devices.clone(),
            process: Some(chosen.process).filter(|&process| process != 0),
            other_processes: chosen.other_processes.clone(),
            steps: chosen.steps.keys().copied().collect(),
            window: window.map(|window| window.time),
            busy_share_kept: if busy_time == whole_busy { 1.0 } else { share(busy_time, whole_busy) },
            span: Time::from_nanos(recording.span),
            kernels: count(kernels),
            memsets: count(&[WorkKind::Memset]),
            uploads: count(&[WorkKind::Upload]),
            upload_bytes: bytes(WorkKind::Upload),
            downloads: count(&[WorkKind::Download]),
            download_bytes: bytes(WorkKind::Download),
            device_copies: count(&[WorkKind::DeviceCopy]),
            device_copy_bytes: bytes(WorkKind::DeviceCopy),
            kernel_time: sums.kernels.total(),
            busy_time,
            collectives: count(&kernels[1..]),
            sized_collectives: count(&[WorkKind::Exchange]),
            exchange_bytes: bytes(WorkKind::Exchange),
            collective_time: sums.collectives.total(),
            sums: sums.clone(),
            ..Self::default()
        };
        census.count_calls(recording)?;
        census.cautions = cautions(&census, recording, work_without_call, &chosen.quirks);
        census.cautions.extend(lead);
        Ok(census)
    }

    /// The share of the time in kernels in which a collective ran, from 0 to 1.
    pub fn collective_share(&self) -> f64 {
        share(self.collective_time, self.kernel_time)
    }

    fn count_calls(&mut self, recording: &Recording) -> Result<(), Fault> {
        let mut counts = vec![0; recording.names.len()];
        recording.calls.for_each(|call| counts[usize::from(call.name)] += 1)?;
        for (name, count) in recording.names.iter().zip(counts).filter(|&(_, count)| count > 0) {
            self.calls += count;
            match role(name) {
                Some(role) if role.is_async() => self.asynchronous_calls += count,
                Some(Role::Query) => self.queries += count,
                Some(Role::Local) => self.local_calls += count,
                Some(_) => self.blocking_calls += count,
                None => self.unknown_calls.push((name.clone(), count)),
            }
        }
        self.unknown_calls.sort_by_key(|&(_, count)| Reverse(count));
        Ok(())
    }
}
