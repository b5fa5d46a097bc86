//! The running jobs in the order of their planned ends.

use std::cell::Cell;

use rgpusim_sim::{JobId, NodeId, Running, Time, View};

pub(super) struct End {
    pub(super) planned: Time,
    job: JobId,
    first_node: NodeId,
    other_nodes: Box<[NodeId]>,
}

impl End {
    fn of(job: Running<'_>) -> Self {
        let nodes = job.allocation().nodes();
        Self { planned: job.planned_end(), job: job.job().id(), first_node: nodes[0], other_nodes: nodes[1..].into() }
    }

    pub(super) fn is_on(&self, is_wanted: impl Fn(NodeId) -> bool) -> bool {
        is_wanted(self.first_node) || self.other_nodes.iter().any(|&node| is_wanted(node))
    }

    fn key(&self) -> (Time, JobId) {
        (self.planned, self.job)
    }
}

/// Up to so many changes are made one by one, and more in one sweep along the list.
const FEW_CHANGES: usize = 8;

/// A prime, so that times in any rhythm spread over the places.
const KNOWN: usize = 61;

/// The list is read only in passes, so starts and ends wait until [`Ends::catch_up`].
pub(super) struct Ends {
    list: Vec<End>,
    started: Vec<End>,
    ended: Vec<(Time, JobId)>,
    /// Some answers of [`Ends::before`], since the jobs of a pass ask about the same few times.
    known: [Cell<(Time, usize)>; KNOWN],
}

impl Ends {
    pub(super) fn new(view: &View<'_>) -> Self {
        Self {
            list: view.running(..).map(End::of).collect(),
            started: Vec::new(),
            ended: Vec::new(),
            known: nothing_known(),
        }
    }

    pub(super) fn started(&mut self, job: Running<'_>) {
        self.started.push(End::of(job));
    }

    pub(super) fn ended(&mut self, job: Running<'_>) {
        self.ended.push((job.planned_end(), job.job().id()));
    }

    /// How many changes wait.
    pub(super) fn lag(&self) -> usize {
        self.started.len() + self.ended.len()
    }

    pub(super) fn catch_up(&mut self) {
        self.known = nothing_known();
        let (is_little, list) = (self.lag() <= FEW_CHANGES, &mut self.list);
        if is_little {
            for end in self.started.drain(..) {
                list.insert(list.partition_point(|other| other.key() < end.key()), end);
            }
            self.ended.drain(..).for_each(|key| drop(list.remove(list.partition_point(|end| end.key() < key))));
        } else {
            list.append(&mut self.started);
            // The stable sort finds the part that is in order already, and merges the rest into it.
            list.sort_by_key(End::key);
            self.ended.sort_unstable();
            let mut ended = self.ended.drain(..).peekable();
            list.retain(|end| ended.next_if_eq(&end.key()).is_none());
        }
    }

    pub(super) fn list(&self) -> &[End] {
        &self.list
    }

    /// How many jobs are planned to end before `time`.
    pub(super) fn before(&self, time: Time) -> usize {
        let known = &self.known[(time.nanos() % KNOWN as u64) as usize];
        if known.get().0 != time {
            known.set((time, self.list.partition_point(|end| end.planned < time)));
        }
        known.get().1
    }
}

/// Only that no job ends before the clock begins.
fn nothing_known() -> [Cell<(Time, usize)>; KNOWN] {
    [const { Cell::new((Time::ZERO, 0)) }; KNOWN]
}
