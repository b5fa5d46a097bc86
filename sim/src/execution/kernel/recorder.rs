//! Keeps the kernels and transfers of a window.

use std::ops::Range;

use crate::{Activity, ActivityKind, GpuId, NodeId, Time, Track};

pub(super) struct Recorder {
    window: Range<Time>,
    activities: Vec<Activity>,
}

impl Recorder {
    pub(super) fn new(window: Range<Time>) -> Self {
        Self { window, activities: Vec::new() }
    }

    pub(super) fn has_overflowed(&self) -> bool {
        self.activities.len() > Activity::LIMIT
    }

    pub(super) fn kernel(&mut self, job: usize, client: NodeId, gpu: GpuId, span: Range<Time>) {
        self.transfer(job, client, ActivityKind::Kernel, 0.0, [Track::Gpu(gpu)].into_iter(), span);
    }

    pub(super) fn transfer(
        &mut self,
        job: usize,
        client: NodeId,
        kind: ActivityKind,
        bytes: f64,
        tracks: impl Iterator<Item = Track>,
        whole: Range<Time>,
    ) {
        let span = whole.start.max(self.window.start)..whole.end.min(self.window.end);
        if !span.is_empty() && !self.has_overflowed() {
            self.activities.extend(tracks.map(|track| Activity {
                track,
                span: span.clone(),
                kind,
                job,
                client,
                bytes,
            }));
        }
    }

    pub(super) fn finish(mut self) -> Vec<Activity> {
        self.activities.sort_by_key(|activity| (activity.track, activity.span.start));
        self.activities
    }
}
