//! The recorded ends of each stream's work, from which to infer what a call or other work waited for.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use super::issued::{BACK_TO_BACK, Issued};
use crate::timeline::recording::WorkKind;

/// Work in the program, with its recorded times.
#[derive(Debug, Clone, Copy)]
pub(super) struct Mark {
    pub(super) number: u32,
    pub(super) end: u64,
    stream: u16,
    issued: u64,
    /// The last upload of its stream, itself included.
    last_upload: Option<u32>,
    /// Whether an event may have been recorded right after it.
    has_event: bool,
}

#[derive(Default)]
struct Stream {
    /// What may not have ended yet, and the one before that.
    recent: VecDeque<Mark>,
    /// The last that the host has waited for.
    awaited: Option<u32>,
    /// Its last upload before the last fence.
    fenced_upload: Option<u32>,
}

impl Stream {
    fn last_ended_by(&self, time: u64) -> Option<Mark> {
        self.recent.partition_point(|mark| mark.end <= time).checked_sub(1).map(|index| self.recent[index])
    }
}

#[derive(Default)]
pub(super) struct Streams {
    streams: Vec<Stream>,
    /// By a stream and another, the last work of the other that the first has waited for.
    seen: FxHashMap<(u16, u16), u32>,
    /// Whether a stream has been told to wait since the last work. The next work is taken to be on that stream.
    pub(super) is_fenced: bool,
    /// Whether the trace has shown an event being recorded. Some profilers leave those calls out.
    shows_events: bool,
}

impl Streams {
    /// When work could start by its stream and its dependencies, and those. On another stream it depends on
    ///
    /// - the work that ended last before it started, if it was late otherwise;
    /// - whatever had ended by then, if the host has just told a stream to wait;
    /// - the uploads that had ended by then and that any fence followed, or all those if its fences are not recorded.
    pub(super) fn readiness(&self, issued: &Issued, shows_fences: bool) -> (u64, Vec<(u16, u32)>) {
        let Issued { work, at, .. } = *issued;
        let mut ready = self.end_of(work.stream);
        let others = self.streams.iter().filter_map(|stream| stream.last_ended_by(work.start));
        let others = others.filter(|mark| mark.stream != work.stream);
        let is_late = work.start > ready.max(at) + BACK_TO_BACK;
        let cause = others.clone().max_by_key(|mark| mark.end).filter(|mark| is_late && mark.end > ready.max(at));
        let mut dependencies = Vec::new();
        for mark in others {
            let is_whole = self.is_fenced || cause.is_some_and(|cause| cause.number == mark.number);
            let other = &self.streams[usize::from(mark.stream)];
            let upload = if shows_fences { mark.last_upload.min(other.fenced_upload) } else { mark.last_upload };
            let number = if is_whole { Some(mark.number) } else { upload };
            let known = self.seen.get(&(work.stream, mark.stream)).copied();
            if number > known.max(other.awaited) {
                dependencies.extend(number.map(|number| (mark.stream, number)));
                ready = if is_whole { ready.max(mark.end) } else { ready };
            }
        }
        (ready, dependencies)
    }

    /// When a stream's work so far has ended.
    pub(super) fn end_of(&self, stream: u16) -> u64 {
        self.streams.get(usize::from(stream)).and_then(|own| own.recent.back()).map_or(0, |last| last.end)
    }

    pub(super) fn add(&mut self, number: u32, issued: &Issued, dependencies: &[(u16, u32)]) -> Mark {
        let Issued { work, at, .. } = *issued;
        self.streams.resize_with(self.streams.len().max(usize::from(work.stream) + 1), Stream::default);
        self.is_fenced = false;
        self.seen.extend(dependencies.iter().map(|&(other, number)| ((work.stream, other), number)));
        let recent = &mut self.streams[usize::from(work.stream)].recent;
        while recent.get(1).is_some_and(|second| second.end <= at) {
            recent.pop_front();
        }
        let (end, last_upload) = recent.back().map_or((0, None), |before| (before.end, before.last_upload));
        let last_upload = if work.kind == WorkKind::Upload { Some(number) } else { last_upload };
        let mark =
            Mark { number, end: work.end.max(end), stream: work.stream, issued: at, last_upload, has_event: false };
        recent.push_back(mark);
        mark
    }

    pub(super) fn fence(&mut self) {
        self.is_fenced = true;
        for stream in &mut self.streams {
            stream.fenced_upload = stream.recent.back().and_then(|last| last.last_upload);
        }
    }

    /// The event may be in any stream.
    pub(super) fn record_event(&mut self) {
        self.shows_events = true;
        for last in self.streams.iter_mut().filter_map(|stream| stream.recent.back_mut()) {
            last.has_event = true;
        }
    }

    /// Of each stream, the last work whose end in this time a query can see: that of the stream, or before an event.
    pub(super) fn seen_ending(&self, time: RangeInclusive<u64>) -> impl Iterator<Item = Mark> {
        self.streams.iter().filter_map(move |Stream { recent, .. }| {
            let ended = recent.range(..recent.partition_point(|mark| mark.end <= *time.end())).rev();
            let is_visible = |mark: &&Mark| {
                !self.shows_events || mark.has_event || recent.back().is_some_and(|last| last.number == mark.number)
            };
            ended.take_while(|mark| mark.end >= *time.start()).find(is_visible).copied()
        })
    }

    /// Of each stream, the last work that had ended by a time.
    pub(super) fn ended_by(&self, time: u64) -> impl Iterator<Item = Mark> {
        self.streams.iter().filter_map(move |stream| stream.last_ended_by(time))
    }

    /// Of each stream, the last work that had been issued by a time.
    pub(super) fn issued_by(&self, time: u64) -> impl Iterator<Item = Mark> {
        self.streams
            .iter()
            .filter_map(move |stream| stream.recent.iter().rev().find(|mark| mark.issued <= time).copied())
    }

    /// How much work had not ended by a time.
    pub(super) fn backlog(&self, time: u64) -> usize {
        let left = |stream: &Stream| stream.recent.len() - stream.recent.partition_point(|mark| mark.end <= time);
        self.streams.iter().map(left).sum()
    }

    /// Notes that the host waits for work. Returns whether it had not done so already.
    pub(super) fn wait(&mut self, mark: &Mark) -> bool {
        let awaited = &mut self.streams[usize::from(mark.stream)].awaited;
        let is_new = Some(mark.number) > *awaited;
        *awaited = Some(mark.number).max(*awaited);
        is_new
    }
}
