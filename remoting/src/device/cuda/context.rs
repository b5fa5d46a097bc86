//! One client's calls, as calls to the driver.

use std::collections::BTreeMap;
use std::ptr;

use cudarc::driver::sys::{CUevent, CUevent_flags, CUstream};

use super::copies::{self, End};
use super::driver::{STREAM, call, is_ready, numbered};
use super::gpu::Gpu;
use super::host_memory::HostMemory;
use super::kernels::Kernels;
use super::modules::{self, Modules};
use crate::handles::{Handles, unknown};
use crate::{
    Answer, Buffer, Call, Context, Direction, Event, HostBuffer, Kernel, Memory, Point, Region, Result, StreamId,
    Transfer,
};

pub(super) struct CudaContext {
    /// First, so that the CUDA context and its copies end before pageable memory is dropped.
    kernels: Kernels,
    pub(super) steps_per_second: f64,
    modules: Modules,
    /// The length of each allocation, by its address.
    buffers: BTreeMap<u64, usize>,
    host_buffers: Handles<HostSide>,
    /// With whether each has been recorded.
    events: Handles<(CUevent, bool)>,
    streams: Handles<CUstream>,
    /// New memory is cleared here, where it waits for no other work.
    clearing: CUstream,
}

struct HostSide {
    memory: HostMemory,
    /// It follows the last copy, which may not be done if the buffer `is_busy`.
    copied: CUevent,
    is_busy: bool,
}

/// Of the current context, as all that the functions below make and take.
fn new_event(is_timed: bool) -> Result<CUevent> {
    let flags = if is_timed { CUevent_flags::CU_EVENT_DEFAULT } else { CUevent_flags::CU_EVENT_DISABLE_TIMING };
    let mut event = ptr::null_mut();
    // SAFETY: it writes one handle.
    unsafe { call!(cuEventCreate(&mut event, flags as u32)) }?;
    Ok(event)
}

fn new_stream(is_blocking: bool, priority: i32) -> Result<CUstream> {
    let mut stream = ptr::null_mut();
    // SAFETY: it writes one handle.
    unsafe { call!(cuStreamCreateWithPriority(&mut stream, (!is_blocking).into(), priority)) }?;
    Ok(stream)
}

impl CudaContext {
    pub(super) fn new(gpu: &Gpu, steps_per_second: f64) -> Result<Self> {
        Ok(Self {
            kernels: Kernels::in_new_context(gpu)?,
            steps_per_second,
            modules: Modules::new(),
            buffers: BTreeMap::new(),
            host_buffers: Handles::new("host buffer"),
            events: Handles::new("event"),
            streams: Handles::new("stream"),
            clearing: new_stream(false, 0)?,
        })
    }

    fn enter(&self) -> Result<()> {
        self.kernels.owner.enter()
    }

    fn stream(&self, StreamId(stream): StreamId) -> Result<CUstream> {
        if stream == 0 { Ok(STREAM) } else { self.streams.get(stream).copied() }
    }

    fn event(&self, Event(event): Event) -> Result<CUevent> {
        Ok(self.events.get(event)?.0)
    }

    fn allocate_cleared(&mut self, len: usize) -> Result<u64> {
        let mut start = 0;
        // SAFETY: it writes one address, and then the range is the new allocation.
        let cleared = unsafe {
            call!(cuMemAlloc_v2(&mut start, len)).map_err(|failure| failure.of_allocation(len, "GPU"))?;
            copies::fill(Region::linear(Buffer(start), 0, len), 0, self.clearing)
                .and_then(|()| Ok(call!(cuStreamSynchronize(self.clearing))?))
        };
        self.buffers.insert(start, len);
        cleared.map(|()| start).inspect_err(|_| drop(self.free(Buffer(start))))
    }

    fn launch_builtin(&self, kernel: Kernel) -> Result<()> {
        match kernel {
            Kernel::Empty => self.kernels.empty(),
            Kernel::Work(time) => self.kernels.work((time.as_secs_f64() * self.steps_per_second).ceil() as u64),
            Kernel::Scramble { buffer: Buffer(start), key } => {
                let &len = self.buffers.get(&start).ok_or_else(|| unknown("buffer", start))?;
                // SAFETY: the allocation is this context's, and freeing it waits for the kernel.
                unsafe { self.kernels.scramble(start, len, key) }
            }
        }
    }

    fn elapsed_milliseconds(&self, start: Event, end: Event) -> Result<f32> {
        let recorded = |Event(event)| match self.events.get(event)? {
            &(event, true) => Ok(event),
            _ => Err(unknown("recorded event", event)),
        };
        let mut milliseconds = 0.0;
        // SAFETY: it writes one float.
        unsafe { call!(cuEventElapsedTime(&mut milliseconds, recorded(start)?, recorded(end)?)) }?;
        Ok(milliseconds)
    }

    /// Makes a call whose answer is only that it is done.
    fn act(&mut self, call: &Call) -> Result<()> {
        // SAFETY: every handle is from this context's tables, and the guard has checked each region.
        unsafe {
            match *call {
                Call::Free(Buffer(start)) => {
                    self.buffers.remove(&start).ok_or_else(|| unknown("buffer", start))?;
                    // `cuMemFree` does not promise to wait.
                    self.kernels.owner.synchronize()?;
                    call!(cuMemFree_v2(start))?;
                }
                Call::Synchronize(Point::Device) => self.kernels.owner.synchronize()?,
                Call::Synchronize(Point::Stream(stream)) => call!(cuStreamSynchronize(self.stream(stream)?))?,
                Call::Synchronize(Point::Event(event)) => call!(cuEventSynchronize(self.event(event)?))?,
                Call::LaunchBuiltin(kernel) => self.launch_builtin(kernel)?,
                Call::Launch(ref launch) => self.modules.launch(launch, self.stream(launch.stream)?)?,
                Call::Fill { region, byte, stream } => copies::fill(region, byte, self.stream(stream)?)?,
                Call::CopyWithin { from, to, stream } => {
                    copies::start(End::Device(from), End::Device(to), from, self.stream(stream)?)?;
                }
                Call::DestroyEvent(event) => call!(cuEventDestroy_v2(self.events.remove(event.0)?.0))?,
                Call::Record(event, stream) => {
                    call!(cuEventRecord(self.event(event)?, self.stream(stream)?))?;
                    self.events.get_mut(event.0)?.1 = true;
                }
                Call::DestroyStream(stream) => call!(cuStreamDestroy_v2(self.streams.remove(stream.0)?))?,
                Call::WaitForEvent(stream, event) => {
                    call!(cuStreamWaitEvent(self.stream(stream)?, self.event(event)?, 0))?
                }
                Call::UnloadModule(module) => self.modules.unload(module)?,
                Call::SetFunctionAttribute { function, attribute, value } => {
                    self.modules.set_attribute(function, attribute, value)?
                }
                Call::SetLimit(limit, value) => numbered!(cuCtxSetLimit(limit, value))?,
                _ => unreachable!("`call` answers the others"),
            }
        }
        Ok(())
    }

    /// The source and the target of a copy.
    fn ends(&mut self, Transfer { direction, host, device, .. }: Transfer) -> Result<(End, End)> {
        let (host, device) = (End::Host(self.host_buffers.get_mut(host.0)?.memory.bytes().cast()), End::Device(device));
        Ok(if direction == Direction::Upload { (host, device) } else { (device, host) })
    }

    /// Waits for this buffer's copies and for nothing after them, so that another buffer's can go on.
    fn await_copies(&mut self, buffer: HostBuffer) -> Result<()> {
        if let &HostSide { is_busy: true, copied, .. } = self.host_buffers.get(buffer.0)? {
            self.enter()?;
            // SAFETY: the event lives as long as the buffer.
            unsafe { call!(cuEventSynchronize(copied)) }?;
            self.host_buffers.get_mut(buffer.0)?.is_busy = false;
        }
        Ok(())
    }
}

impl Context for CudaContext {
    fn call(&mut self, call: &Call) -> Result<Answer> {
        self.enter()?;
        let (mut least, mut greatest, mut value) = (0, 0, 0usize);
        // SAFETY: every handle is from this context's tables, and each call writes values of the types given.
        let number = unsafe {
            match *call {
                Call::Allocate(len) => self.allocate_cleared(len)?,
                Call::Query(Point::Device) => {
                    return Err(crate::Error::Refused("a whole device cannot be queried".into()));
                }
                Call::Query(Point::Stream(stream)) => is_ready(call!(cuStreamQuery(self.stream(stream)?)))?.into(),
                Call::Query(Point::Event(event)) => is_ready(call!(cuEventQuery(self.event(event)?)))?.into(),
                Call::CreateEvent { is_timed } => self.events.insert((new_event(is_timed)?, false)),
                Call::Elapsed(start, end) => {
                    return Ok(Answer::Milliseconds(self.elapsed_milliseconds(start, end)?.into()));
                }
                Call::CreateStream { is_blocking, priority } => self.streams.insert(new_stream(is_blocking, priority)?),
                Call::Priorities => {
                    call!(cuCtxGetStreamPriorityRange(&mut least, &mut greatest))?;
                    return Ok(Answer::Pair(least as u64, greatest as u64));
                }
                Call::LoadModule(ref image) => return self.modules.load(image),
                Call::FindFunction { module, ref name } => {
                    return self.modules.find_function(module, name).map(Answer::Function);
                }
                Call::FindVariable { module, ref name } => return self.modules.find_variable(module, name),
                Call::Occupancy { function, threads, shared_bytes, flags } => {
                    self.modules.occupancy(function, threads, shared_bytes, flags)?
                }
                Call::MemoryInfo => return modules::memory().map(|(free, total)| Answer::Pair(free, total)),
                Call::Limit(limit) => numbered!(cuCtxGetLimit(&raw mut value, limit)).map(|()| value as u64)?,
                _ => return self.act(call).map(|()| Answer::Done),
            }
        };
        Ok(Answer::Number(number))
    }

    fn allocate_host(&mut self, len: usize, memory: Memory) -> Result<HostBuffer> {
        self.enter()?;
        let copied = new_event(false)?;
        let memory = HostMemory::new(len, memory).inspect_err(|_| {
            // SAFETY: nothing else has the event.
            let _ = unsafe { call!(cuEventDestroy_v2(copied)) };
        })?;
        Ok(HostBuffer(self.host_buffers.insert(HostSide { memory, copied, is_busy: false })))
    }

    fn free_host(&mut self, buffer: HostBuffer) -> Result<()> {
        // If this fails, a copy may still run, and the memory stays until the context ends.
        self.await_copies(buffer)?;
        self.enter()?;
        let HostSide { memory, copied, .. } = self.host_buffers.remove(buffer.0)?;
        // SAFETY: the context is current, the buffer's copies are done, and the handle is gone.
        unsafe { memory.free().and(call!(cuEventDestroy_v2(copied)).map_err(Into::into)) }
    }

    fn host(&mut self, buffer: HostBuffer) -> Result<&mut [u8]> {
        self.await_copies(buffer)?;
        let bytes = self.host_buffers.get_mut(buffer.0)?.memory.bytes();
        // SAFETY: they are initialised, no copy uses them, and none can start while `self` is borrowed.
        Ok(unsafe { &mut *bytes })
    }

    fn is_copied(&mut self, buffer: HostBuffer) -> Result<bool> {
        self.enter()?;
        let side = self.host_buffers.get_mut(buffer.0)?;
        // SAFETY: the event lives as long as the buffer.
        side.is_busy = side.is_busy && !is_ready(unsafe { call!(cuEventQuery(side.copied)) })?;
        Ok(!side.is_busy)
    }

    fn start_copy(&mut self, transfer: Transfer) -> Result<()> {
        // One event can follow only one stream.
        self.await_copies(transfer.host)?;
        let ((from, to), stream) = (self.ends(transfer)?, self.stream(transfer.stream)?);
        self.enter()?;
        // SAFETY: the guard has checked both ends, and whatever shows or frees either waits for the copy first.
        unsafe { copies::start(from, to, transfer.device, stream) }?;
        let side = self.host_buffers.get_mut(transfer.host.0)?;
        side.is_busy = true;
        // SAFETY: the event is the current context's.
        let recorded = unsafe { call!(cuEventRecord(side.copied, stream)) };
        // With no event, the end of the copy can be known only now.
        recorded.or_else(|failure| self.synchronize().and(Err(failure.into())))
    }

    /// Where it can, it makes the one call that a local program would.
    fn copy(&mut self, transfer: Transfer) -> Result<()> {
        let Transfer { host, device, stream, .. } = transfer;
        if device.height > 1 || stream != StreamId::default() {
            return self.start_copy(transfer).and_then(|()| self.await_copies(host));
        }
        let (ends, address) = (self.ends(transfer)?, copies::address(device));
        self.enter()?;
        // SAFETY: the guard has checked both ends, and the driver is done with the host's when it returns.
        unsafe {
            match ends {
                (End::Host(host), _) => call!(cuMemcpyHtoD_v2(address, host, device.width)),
                (_, End::Host(host)) => call!(cuMemcpyDtoH_v2(host, address, device.width)),
                _ => unreachable!("a transfer has an end on the host"),
            }
        }?;
        // Only an upload of pageable memory returns early, once the driver has staged it.
        let is_staged =
            matches!((ends.0, &self.host_buffers.get(host.0)?.memory), (End::Host(_), HostMemory::Pageable(_)));
        if is_staged { self.synchronize() } else { Ok(()) }
    }
}
