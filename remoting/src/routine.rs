//! Small applications that are timed, the same code on a local device and through a client.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::pause::pause;
use crate::token::random_bytes;
use crate::{Buffer, Context, Direction, Error, Event, HostBuffer, Kernel, LONGEST_KERNEL, Memory, Result, Transfer};

const MOST_CYCLES: u32 = 10_000;
const MOST_CALLS: u32 = 10_000;
/// What the receiving buffer holds before a run, so that a download that does nothing is caught.
const POISON: u8 = 0xa5;

/// One cycle of an application. Its steps run in the order of the fields, and it ends when the device is done.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Routine {
    /// A pause.
    pub host: Duration,
    /// Synchronisations, of an idle stream.
    pub sync_calls: u32,
    /// Recordings of an event.
    pub records: u32,
    /// Launches of the empty kernel.
    pub launches: u32,
    /// How long the host is busy before each of those.
    pub spacing: Duration,
    /// Bytes copied to the device.
    pub upload: usize,
    /// One kernel of work.
    pub kernel: Duration,
    /// Bytes copied back.
    pub download: usize,
    /// The memory of both copies.
    pub memory: Memory,
}

impl Routine {
    /// The calls of a cycle that wait, the closing one included, and copies not.
    pub fn blocking_calls(&self) -> u32 {
        self.sync_calls + u32::from(self.needs_closing())
    }

    /// The calls of a cycle that do not wait.
    pub fn asynchronous_calls(&self) -> u32 {
        self.records + self.launches + u32::from(!self.kernel.is_zero())
    }

    /// Whether no copy comes after the last call that does not wait.
    fn needs_closing(&self) -> bool {
        self.download == 0 && (!self.kernel.is_zero() || (self.upload == 0 && self.asynchronous_calls() > 0))
    }

    fn check(&self, cycles: u32) -> Result<()> {
        let calls = self.sync_calls.max(self.records).max(self.launches);
        if cycles > MOST_CYCLES
            || calls > MOST_CALLS
            || self.host.max(self.spacing.saturating_mul(self.launches)) > LONGEST_KERNEL
        {
            return Err(Error::Refused(format!(
                "a routine may have {MOST_CYCLES} cycles, with {MOST_CALLS} calls of a kind and a pause of {LONGEST_KERNEL:?}"
            )));
        }
        Ok(())
    }
}

/// Times routines on one context. It keeps its buffers while their size stays, so a first run warms the next up.
#[derive(Default)]
pub(crate) struct Stopwatch {
    event: Option<Event>,
    rig: Option<Rig>,
}

impl Stopwatch {
    /// The time of each cycle. The bytes that came back are checked, off the clock.
    pub(crate) fn time(
        &mut self,
        context: &mut dyn Context,
        routine: &Routine,
        cycles: u32,
        limit: Duration,
    ) -> Result<Vec<Duration>> {
        routine.check(cycles)?;
        let event = match self.event {
            Some(event) => event,
            None => *self.event.insert(context.create_event()?),
        };
        let shape = (routine.upload.max(routine.download).max(1), routine.memory);
        if let Some(stale) = self.rig.take_if(|rig| rig.shape != shape) {
            stale.free(context)?;
        }
        let rig = match &mut self.rig {
            Some(rig) => rig,
            empty => empty.insert(Rig::new(context, shape)?),
        };
        context.host(rig.sink)?[..routine.download].fill(POISON);

        let (mut times, begin) = (Vec::new(), Instant::now());
        for _ in 0..cycles {
            if begin.elapsed() > limit {
                return Err(Error::Refused(format!("a routine may run for {limit:?} on the server")));
            }
            let start = Instant::now();
            rig.cycle(context, routine, event)?;
            times.push(start.elapsed());
        }
        if cycles > 0 {
            rig.verify(context, routine.download)?;
        }
        Ok(times)
    }
}

struct Rig {
    shape: (usize, Memory),
    device: Buffer,
    source: HostBuffer,
    sink: HostBuffer,
    /// Of the source's bytes. Each rig has its own, so that another client's data cannot pass for ours.
    seed: u64,
    uploaded: usize,
}

impl Rig {
    fn new(context: &mut dyn Context, shape @ (len, memory): (usize, Memory)) -> Result<Self> {
        let device = context.allocate(len)?;
        let source = context.allocate_host(len, memory).or_else(|error| context.free(device).and(Err(error)))?;
        let sink = context
            .allocate_host(len, memory)
            .or_else(|error| context.free(device).and(context.free_host(source)).and(Err(error)))?;
        let seed = u64::from_le_bytes(random_bytes()?);
        fill_with_noise(context.host(source)?, seed);
        Ok(Self { shape, device, source, sink, seed, uploaded: 0 })
    }

    fn free(self, context: &mut dyn Context) -> Result<()> {
        context.free(self.device)?;
        context.free_host(self.source)?;
        context.free_host(self.sink)
    }

    fn cycle(&mut self, context: &mut dyn Context, routine: &Routine, event: Event) -> Result<()> {
        let transfer = |direction, host, len| Transfer::new(direction, host, self.device, 0, len);
        if !routine.host.is_zero() {
            let start = Instant::now();
            pause(|| routine.host.saturating_sub(start.elapsed()));
        }
        (0..routine.sync_calls).try_for_each(|_| context.synchronize())?;
        (0..routine.records).try_for_each(|_| context.record(event))?;
        for _ in 0..routine.launches {
            let start = (!routine.spacing.is_zero()).then(Instant::now);
            while start.is_some_and(|start| start.elapsed() < routine.spacing) {}
            context.launch(Kernel::Empty)?;
        }
        if routine.upload > 0 {
            context.copy(transfer(Direction::Upload, self.source, routine.upload))?;
            self.uploaded = self.uploaded.max(routine.upload);
        }
        if !routine.kernel.is_zero() {
            context.launch(Kernel::Work(routine.kernel))?;
        }
        if routine.download > 0 {
            context.copy(transfer(Direction::Download, self.sink, routine.download))?;
        }
        if routine.needs_closing() { context.synchronize() } else { Ok(()) }
    }

    fn verify(&self, context: &mut dyn Context, downloaded: usize) -> Result<()> {
        let (sent, untouched) = context.host(self.sink)?[..downloaded].split_at(self.uploaded.min(downloaded));
        let (words, rest) = sent.as_chunks();
        let is_right = (0..).zip(words).all(|(index, word)| *word == noise(self.seed, index))
            && noise(self.seed, words.len() as u64).starts_with(rest)
            && untouched.iter().all(|&byte| byte == 0);
        if is_right {
            Ok(())
        } else {
            Err(Error::Wrong(format!("a copy of {downloaded} B came back with other bytes than were sent")))
        }
    }
}

/// Bytes that do not repeat, so that a chunk in the wrong place shows.
pub(crate) fn fill_with_noise(bytes: &mut [u8], seed: u64) {
    let (words, rest) = bytes.as_chunks_mut();
    rest.copy_from_slice(&noise(seed, words.len() as u64)[..rest.len()]);
    (0..).zip(words).for_each(|(index, word)| *word = noise(seed, index));
}

fn noise(seed: u64, index: u64) -> [u8; 8] {
    let mixed = seed.wrapping_add(index).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ (mixed >> 32)).to_le_bytes()
}
