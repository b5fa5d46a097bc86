//! Checks every call before a device sees it: ranges, memory, handles and kernel time.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::handles::unknown;
use crate::{
    Answer, Buffer, Call, Context, Error, Function, HostBuffer, Kernel, LONGEST_KERNEL, Memory, Point, Region, Result,
    Transfer,
};

/// Of buffers, events, streams, modules and kernels together.
const MOST_HANDLES: usize = 1 << 18;
/// A low guess at the bytes that `Scramble` gets through in a second, so that it counts towards the queue.
const SCRAMBLE_RATE: f64 = 1e10;
/// CUDA's limit number 0 is the stack of each thread. A context has this much for it from the start.
const FIRST_STACK: usize = 1024;

/// A context on a device of this machine.
pub struct Guard {
    device: Box<dyn Context>,
    memory_limit: usize,
    memory_held: usize,
    /// The length of each buffer, and whether it is a module's variable.
    buffers: BTreeMap<u64, (usize, bool)>,
    host_buffers: BTreeMap<u64, usize>,
    other_handles: usize,
    /// What the driver keeps for CUDA's first three limits: stacks, printing and the kernels' heap.
    reserves: [usize; 3],
    /// How many threads the GPU runs at once, if it may run programs.
    resident_threads: Option<usize>,
    /// The kernel time launched since the last wait.
    queued: Duration,
}

impl Guard {
    pub(super) fn new(device: Box<dyn Context>, memory_limit: usize, resident_threads: Option<usize>) -> Self {
        let (memory_held, buffers, host_buffers, other_handles, reserves, queued) = Default::default();
        Self {
            device,
            memory_limit,
            memory_held,
            buffers,
            host_buffers,
            other_handles,
            reserves,
            resident_threads,
            queued,
        }
    }

    /// Takes so much from the limit, for [`Guard::allocate_set_aside`].
    pub(crate) fn set_aside(&mut self, bytes: usize) {
        self.memory_limit = self.memory_limit.saturating_sub(bytes).max(self.memory_held);
    }

    /// Pinned memory that stays until the context ends. The caller keeps to what it has set aside.
    pub(crate) fn allocate_set_aside(&mut self, len: usize) -> Result<HostBuffer> {
        self.device.allocate_host(len, Memory::Pinned).inspect(|buffer| _ = self.host_buffers.insert(buffer.0, len))
    }

    pub(crate) fn check_room(&self, len: usize) -> Result<()> {
        let Self { memory_limit: limit, memory_held: held, .. } = self;
        Err(Error::Refused(if len > limit - held {
            format!(
                "{len} B more would pass the memory limit of {limit} B for one client (`--max-memory`), which holds {held} B"
            )
        } else if self.buffers.len() + self.host_buffers.len() + self.other_handles >= MOST_HANDLES {
            format!("a client may hold at most {MOST_HANDLES} buffers, events, streams and kernels")
        } else {
            return Ok(());
        }))
    }

    fn check_allocation(&self, len: usize) -> Result<()> {
        if len == 0 { Err(Error::Refused("a buffer cannot be empty".into())) } else { self.check_room(len) }
    }

    fn len(&self, Buffer(address): Buffer) -> Result<usize> {
        self.buffers.get(&address).map(|buffer| buffer.0).ok_or_else(|| unknown("buffer", address))
    }

    fn host_len(&self, HostBuffer(handle): HostBuffer) -> Result<usize> {
        self.host_buffers.get(&handle).copied().ok_or_else(|| unknown("host buffer", handle))
    }

    pub(crate) fn check_region(&self, region: Region) -> Result<()> {
        region.check(self.len(region.buffer)?)
    }

    fn check_transfer(&self, Transfer { host, device, .. }: Transfer) -> Result<()> {
        self.check_region(device)?;
        Region::linear(device.buffer, 0, device.bytes()).check(self.host_len(host)?)
    }

    /// The threads that it runs at once.
    pub(crate) fn check_programs(&self) -> Result<usize> {
        self.resident_threads
            .ok_or_else(|| Error::Refused("this server runs no programs; start it with `--programs`".into()))
    }

    /// Counts the memory that one of CUDA's limits takes. The driver need not give it back.
    fn reserve(&mut self, limit: usize, value: usize) -> Result<()> {
        let threads = self.check_programs()?;
        let bytes = if limit == 0 { value.saturating_sub(FIRST_STACK).saturating_mul(threads) } else { value };
        let Some(more) = self.reserves.get(limit).map(|&held| bytes.saturating_sub(held)) else {
            return Err(Error::Refused(format!("limit {limit} cannot be set")));
        };
        self.check_room(more)?;
        (self.reserves[limit], self.memory_held) = (self.reserves[limit] + more, self.memory_held + more);
        Ok(())
    }

    fn check_builtin(&mut self, kernel: Kernel) -> Result<()> {
        let time = match kernel {
            Kernel::Empty => Duration::ZERO,
            Kernel::Work(time) if time > LONGEST_KERNEL => {
                return Err(Error::Refused(format!("a kernel of {time:?} is over the limit of {LONGEST_KERNEL:?}")));
            }
            Kernel::Work(time) => time,
            Kernel::Scramble { buffer, .. } => Duration::from_secs_f64(self.len(buffer)? as f64 / SCRAMBLE_RATE),
        };
        // So a client that goes leaves little work behind.
        if self.queued > LONGEST_KERNEL {
            self.synchronize()?;
        }
        self.queued += time;
        Ok(())
    }

    fn before(&mut self, call: &Call) -> Result<()> {
        match *call {
            Call::Allocate(len) => self.check_allocation(len)?,
            Call::Free(Buffer(address)) => {
                let owned = self.buffers.extract_if(address..=address, |_, &mut (_, is_variable)| !is_variable).next();
                self.memory_held -= owned.ok_or_else(|| unknown("buffer", address))?.1.0;
            }
            Call::Synchronize(Point::Device) => self.queued = Duration::ZERO,
            Call::LaunchBuiltin(kernel) => self.check_builtin(kernel)?,
            Call::Fill { region, .. } => self.check_region(region)?,
            Call::CopyWithin { from, to, .. } => {
                self.check_region(from).and(self.check_region(Region {
                    width: from.width,
                    height: from.height,
                    ..to
                }))?;
            }
            Call::CreateEvent { .. } | Call::CreateStream { .. } | Call::FindFunction { .. } => self.check_room(0)?,
            Call::LoadModule(ref image) => self.check_programs().and(self.check_room(image.len()))?,
            // Its variables would stay in `buffers`.
            Call::UnloadModule(_) => return Err(Error::Refused("a module stays as long as its client".into())),
            Call::SetLimit(limit, value) => self.reserve(limit as usize, value)?,
            _ => {}
        }
        Ok(())
    }
}

impl Context for Guard {
    fn call(&mut self, call: &Call) -> Result<Answer> {
        self.before(call)?;
        let answer = self.device.call(call)?;
        match (call, &answer) {
            (&Call::Allocate(len), &Answer::Number(address)) => {
                self.buffers.insert(address, (len, false));
                self.memory_held += len;
            }
            (Call::FindVariable { .. }, &Answer::Pair(address, len)) => {
                _ = self.buffers.insert(address, (len as usize, true))
            }
            (Call::LoadModule(image), &Answer::Pair(module, on_device)) => {
                let bytes = image.len() + on_device as usize;
                self.check_room(bytes)
                    .or_else(|refusal| self.device.call(&Call::UnloadModule(module)).and(Err(refusal)))?;
                (self.memory_held, self.other_handles) = (self.memory_held + bytes, self.other_handles + 1);
            }
            (_, Answer::Function(function)) => {
                self.other_handles += 1;
                let stack = function.attributes[Function::LOCAL_BYTES] as usize;
                // The client could guess the handle, so this ends it.
                self.reserve(0, stack)
                    .map_err(|refusal| Error::Connection(format!("its kernel's stacks are too large: {refusal}")))?;
            }
            (Call::CreateEvent { .. } | Call::CreateStream { .. }, _) => self.other_handles += 1,
            (Call::DestroyEvent(_) | Call::DestroyStream(_), _) => self.other_handles -= 1,
            (Call::MemoryInfo, &Answer::Pair(free, total)) => {
                let (room, limit) = (self.memory_limit - self.memory_held, self.memory_limit);
                return Ok(Answer::Pair(free.min(room as u64), total.min(limit as u64)));
            }
            _ => {}
        }
        Ok(answer)
    }

    fn allocate_host(&mut self, len: usize, memory: Memory) -> Result<HostBuffer> {
        self.check_allocation(len)?;
        let buffer = self.device.allocate_host(len, memory)?;
        self.host_buffers.insert(buffer.0, len);
        self.memory_held += len;
        Ok(buffer)
    }

    fn free_host(&mut self, buffer: HostBuffer) -> Result<()> {
        self.memory_held -= self.host_len(buffer)?;
        self.host_buffers.remove(&buffer.0);
        self.device.free_host(buffer)
    }

    fn host(&mut self, buffer: HostBuffer) -> Result<&mut [u8]> {
        self.device.host(buffer)
    }

    fn is_copied(&mut self, buffer: HostBuffer) -> Result<bool> {
        self.device.is_copied(buffer)
    }

    fn copy(&mut self, transfer: Transfer) -> Result<()> {
        self.check_transfer(transfer)?;
        self.queued = Duration::ZERO;
        self.device.copy(transfer)
    }

    fn start_copy(&mut self, transfer: Transfer) -> Result<()> {
        self.check_transfer(transfer)?;
        self.device.start_copy(transfer)
    }
}
