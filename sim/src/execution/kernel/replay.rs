//! How far a process has come in one cycle of a program.

use std::collections::VecDeque;

use crate::{ActivityKind, Program, Time, Work};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Doing {
    Nothing,
    Starting,
    /// For a time that no other job can lengthen.
    Pausing,
    Transferring(ActivityKind, f64),
    /// With so many seconds left on the GPU alone.
    Computing(f64),
}

pub(super) struct Stream {
    /// Its place among the processes, which numbers its timer and its flow.
    pub(super) timer: u32,
    /// Issued work that is not done, and when the GPU has it.
    pub(super) queue: VecDeque<(u32, Time)>,
    pub(super) doing: Doing,
    pub(super) since: Time,
}

/// A process's way through one cycle.
pub(super) struct Replay {
    pub(super) streams: Vec<Stream>,
    pub(super) next_call: usize,
    /// Whether the call before that has yet to return.
    pub(super) is_in_call: bool,
    /// How far the host has run, which is ahead of the clock unless it waits.
    pub(super) host: Time,
    /// The seconds of kernel that the GPU was last given.
    pub(super) slice: Option<f64>,
    /// The cycle's host time, against the recorded one.
    pub(super) host_scale: f64,
}

impl Replay {
    pub(super) fn is_done(&self, program: &Program, work: u32) -> bool {
        let stream = &self.streams[usize::from(program.work()[work as usize].stream)];
        stream.queue.front().is_none_or(|&(first, _)| first > work)
    }

    pub(super) fn present_work(&self, program: &Program, stream: usize) -> Work {
        program.work()[self.streams[stream].queue[0].0 as usize]
    }

    pub(super) fn finish(&mut self, stream: usize) {
        self.streams[stream].queue.pop_front();
        self.streams[stream].doing = Doing::Nothing;
    }
}
