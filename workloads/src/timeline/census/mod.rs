//! Counts what a recording holds.

mod cautions;

use std::cmp::Reverse;
use std::ops::Range;

use rgpusim_sim::Time;

use self::cautions::cautions;
pub(super) use self::cautions::lasting;
use super::api::{Role, role};
use super::choose::Chosen;
use super::fault::Fault;
use super::numbers::share;
use super::recording::Recording;
use super::sums::Sums;
use super::window::Window;

/// What the chosen part of a trace holds. It prints as a few aligned lines, without the cautions.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Census {
    /// The name of the file's format.
    pub(super) format: &'static str,
    /// The GPU's number in the trace.
    pub(super) device: u32,
    /// The GPU's model, as the trace spells it.
    pub(super) device_name: Option<String>,
    /// GPUs with activity that were not chosen.
    pub(super) other_devices: Vec<u32>,
    /// The process's id, if the trace gives it.
    pub(super) process: Option<u64>,
    /// Processes with activity on any GPU that were not chosen.
    pub(super) other_processes: Vec<u64>,
    /// The numbers of the process's steps in the whole trace.
    pub(super) steps: Vec<u64>,
    /// The part that was chosen, from the first call or GPU activity.
    pub(super) window: Option<Range<Time>>,
    /// The share of the whole trace's GPU-busy time that lies in the window, from 0 to 1.
    pub(super) busy_share_kept: f64,
    /// The length of the window, or else from the first start to the last end.
    pub(super) span: Time,
    /// All calls to the runtime and the driver.
    pub(super) calls: u64,
    /// Those that wait for the GPU's answer or for its work.
    pub(super) blocking_calls: u64,
    /// Those that can be sent without waiting.
    pub(super) asynchronous_calls: u64,
    /// Those that ask whether an event or a stream is done.
    pub(super) queries: u64,
    /// Those that a remoting client answers itself.
    pub(super) local_calls: u64,
    /// The others by name, the most frequent first.
    pub(super) unknown_calls: Vec<(String, u64)>,
    /// What the trace cannot tell, and what looks wrong with it.
    pub(super) cautions: Vec<String>,
    /// Of the GPU's work.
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
            sums,
            ..Self::default()
        };
        census.count_calls(recording)?;
        census.cautions = cautions(&census, recording, work_without_call, &chosen.quirks);
        census.cautions.extend(lead);
        Ok(census)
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
