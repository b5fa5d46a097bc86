//! What the whole process shares: contexts, events, planned faults, counts and the clock.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::time::Duration;

use crate::code::Outcome;
use crate::context::Context;
use crate::streams::Mark;

pub(crate) static DRIVER: Mutex<Driver> = Mutex::new(Driver {
    version: 12_040,
    is_initialised: false,
    contexts: BTreeMap::new(),
    events: BTreeMap::new(),
    faults: BTreeMap::new(),
    steps: BTreeMap::new(),
    issued: 0,
    worked: Duration::ZERO,
    unslept: Duration::ZERO,
});

thread_local! {
    /// The thread's contexts. The last is current.
    pub(crate) static STACK: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

pub(crate) struct Event {
    pub(crate) context: usize,
    pub(crate) is_timed: bool,
    /// The latest.
    pub(crate) recording: Option<Mark>,
    /// The clock when that recording ran.
    pub(crate) reached: Duration,
}

pub(crate) fn current_handle() -> usize {
    STACK.with_borrow(|stack| stack.last().copied()).expect("no context is current")
}

pub(crate) struct Driver {
    pub(crate) version: i32,
    pub(crate) is_initialised: bool,
    pub(crate) contexts: BTreeMap<usize, Context>,
    pub(crate) events: BTreeMap<usize, Event>,
    /// For a step, how many more times it passes, and its code after that.
    pub(crate) faults: BTreeMap<String, (u64, u32)>,
    steps: BTreeMap<&'static str, u64>,
    issued: usize,
    /// The device's clock, which the work kernel moves by its steps, so its times are exact however busy the host is.
    /// A program's kernels, copies and memsets move it by the time that they take.
    pub(crate) worked: Duration,
    /// Work that the calling thread has yet to wait out.
    pub(crate) unslept: Duration,
}

impl Driver {
    /// A handle that nothing else has or had.
    pub(crate) fn issue(&mut self) -> usize {
        self.issued += 4096;
        self.issued
    }

    pub(crate) fn context(&mut self, handle: usize) -> &mut Context {
        self.contexts.get_mut(&handle).expect("the context was destroyed")
    }

    pub(crate) fn current(&mut self) -> &mut Context {
        self.context(current_handle())
    }

    pub(crate) fn event(&mut self, handle: usize) -> &mut Event {
        self.events.get_mut(&handle).expect("there is no such event")
    }

    /// CUDA does not promise that freeing waits.
    pub(crate) fn assert_unused(&self, memory: &Range<usize>) {
        let mut queued = self.contexts.values().flat_map(|context| context.streams.operations());
        assert!(!queued.any(|operation| operation.uses(memory)), "memory was freed while a stream needs it");
    }

    /// Counts a step, and fails it if that is planned.
    pub(crate) fn take_step(&mut self, step: &'static str) -> Outcome {
        *self.steps.entry(step).or_default() += 1;
        match self.faults.get_mut(step) {
            Some(&mut (0, code)) => {
                self.faults.remove(step);
                return Err(code);
            }
            Some((after, _)) => *after -= 1,
            None => {}
        }
        Ok(())
    }

    pub(crate) fn count(&self, what: &str) -> u64 {
        let total = |count: fn(&Context) -> usize| self.contexts.values().map(count).sum::<usize>() as u64;
        match what {
            "contexts" => total(|_| 1),
            "allocations" => total(|context| context.device.count() + context.pinned.count()),
            "events" => self.events.len() as u64,
            "queued" => total(|context| context.streams.len()),
            step => self.steps.get(step).copied().unwrap_or(0),
        }
    }
}
