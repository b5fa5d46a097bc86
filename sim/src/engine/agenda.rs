//! The events whose times are known ahead, apart from arrivals.

use std::collections::BTreeMap;

use crate::{Event, JobId, Time};

/// At one time, kills go by their jobs, then changes go in the order in which they were added, and a wake is last.
#[derive(Default)]
pub(super) struct Agenda {
    events: BTreeMap<(Time, u64), Event>,
    added: u64,
    wakes: usize,
}

impl Agenda {
    pub(super) fn add(&mut self, time: Time, event: Event) {
        self.added += 1;
        let order = match event {
            Event::Killed(job) => job.0.into(),
            Event::Wake => u64::MAX,
            _ => u64::from(u32::MAX) + self.added,
        };
        let is_new = self.events.insert((time, order), event).is_none();
        self.wakes += usize::from(is_new && event == Event::Wake);
    }

    /// Takes back a job's kill, which is at the first time from `deadline` to `latest` that has one.
    pub(super) fn spare(&mut self, job: JobId, deadline: Time, latest: Time) {
        if self.events.remove(&(deadline, job.0.into())).is_none() {
            self.events.extract_if((deadline, 0)..=(latest, u64::MAX), |_, event| *event == Event::Killed(job)).next();
        }
    }

    pub(super) fn next_time(&self) -> Option<Time> {
        self.events.first_key_value().map(|(&(time, _), _)| time)
    }

    pub(super) fn has_only_wakes(&self) -> bool {
        self.wakes == self.events.len()
    }

    pub(super) fn take(&mut self, now: Time) -> Option<Event> {
        let event = self.events.first_entry().filter(|first| first.key().0 == now)?.remove();
        self.wakes -= usize::from(event == Event::Wake);
        Some(event)
    }
}
