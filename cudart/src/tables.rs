//! What a program holds, on all its GPUs: memory, streams and events.

use std::collections::{BTreeMap, HashMap};
use std::thread::ThreadId;

use rgpusim_remoting::{Buffer, Region, StreamId};

use crate::status::{INVALID_HANDLE, INVALID_VALUE, Outcome, stop};

#[derive(Default)]
pub(crate) struct Tables {
    /// By first address.
    device_memory: BTreeMap<usize, Allocation>,
    pub(crate) pinned: BTreeMap<usize, Pinned>,
    pub(crate) streams: HashMap<usize, Stream>,
    /// The default stream of each thread that has asked for its own, on each GPU.
    pub(crate) thread_streams: HashMap<(ThreadId, usize), Stream>,
    pub(crate) events: HashMap<usize, Event>,
    handles: usize,
    held: usize,
    pub(crate) peak_memory: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Allocation {
    pub(crate) gpu: usize,
    pub(crate) len: usize,
    pub(crate) is_variable: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Pinned {
    pub(crate) len: usize,
    pub(crate) flags: u32,
    /// The one that was current.
    pub(crate) gpu: usize,
    /// Whether the program allocated it itself.
    pub(crate) is_registered: bool,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Stream {
    pub(crate) gpu: usize,
    pub(crate) id: StreamId,
    pub(crate) flags: u32,
    pub(crate) priority: i32,
}

#[derive(Clone, Copy)]
pub(crate) struct Event {
    pub(crate) gpu: usize,
    pub(crate) id: rgpusim_remoting::Event,
    pub(crate) is_timed: bool,
    pub(crate) is_recorded: bool,
}

impl Tables {
    /// The small numbers are CUDA's names for the default streams.
    pub(crate) fn new_handle(&mut self) -> usize {
        self.handles += 16;
        self.handles
    }

    pub(crate) fn add_memory(&mut self, start: usize, new: Allocation) {
        let neighbour = self.device_memory.range(..start + new.len).next_back();
        if neighbour.is_some_and(|(&other, old)| other + old.len > start && old.gpu != new.gpu) {
            stop("two GPUs have given the same address, so their memory cannot be told apart; use one server");
        }
        self.held += new.len - self.device_memory.insert(start, new).map_or(0, |known| known.len);
        self.peak_memory = self.peak_memory.max(self.held);
    }

    /// Gives its GPU.
    pub(crate) fn remove_memory(&mut self, start: usize) -> Outcome<usize> {
        let (_, freed) =
            self.device_memory.extract_if(start..=start, |_, old| !old.is_variable).next().ok_or(INVALID_VALUE)?;
        self.held -= freed.len;
        Ok(freed.gpu)
    }

    /// The allocation that an address is in, and its start.
    pub(crate) fn memory_at(&self, address: usize) -> Option<(usize, Allocation)> {
        let (&start, &found) = self.device_memory.range(..=address).next_back()?;
        (address - start < found.len).then_some((start, found))
    }

    /// The GPU and the region of these rows, if they begin in device memory.
    pub(crate) fn region_at(
        &self,
        address: usize,
        [width, height, pitch]: [usize; 3],
    ) -> Outcome<Option<(usize, Region)>> {
        let Some((start, Allocation { gpu, len, .. })) = self.memory_at(address) else { return Ok(None) };
        let region = Region { buffer: Buffer(start as u64), offset: address - start, width, height, pitch };
        region.check(len).map(|()| Some((gpu, region))).map_err(|_| INVALID_VALUE)
    }

    pub(crate) fn pinned_at(&self, address: usize, len: usize) -> Option<Pinned> {
        let (&start, &found) = self.pinned.range(..=address).next_back()?;
        ((address - start).saturating_add(len) <= found.len).then_some(found)
    }

    pub(crate) fn event(&mut self, handle: usize) -> Outcome<&mut Event> {
        self.events.get_mut(&handle).ok_or(INVALID_HANDLE)
    }

    pub(crate) fn forget(&mut self, gpu: usize) {
        self.held -= self.device_memory.extract_if(.., |_, old| old.gpu == gpu).map(|(_, old)| old.len).sum::<usize>();
        self.pinned.retain(|_, pinned| pinned.gpu != gpu || !pinned.is_registered);
        self.streams.retain(|_, stream| stream.gpu != gpu);
        self.thread_streams.retain(|_, stream| stream.gpu != gpu);
        self.events.retain(|_, event| event.gpu != gpu);
    }
}
