//! The calls that an application makes, the same on every device, near or far.

use std::time::Duration;

use crate::{Answer, Buffer, Call, Direction, Event, HostBuffer, Kernel, Memory, Point, Region, Result, StreamId};

/// A copy between the first bytes of `host` and a region of the device.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the type's line names each field")]
pub struct Transfer {
    pub direction: Direction,
    pub host: HostBuffer,
    pub device: Region,
    pub stream: StreamId,
}

impl Transfer {
    /// In the default stream.
    pub fn new(direction: Direction, host: HostBuffer, device: Buffer, offset: usize, len: usize) -> Self {
        Self { direction, host, device: Region::linear(device, offset, len), stream: StreamId::default() }
    }
}

/// One client's memory, events and streams on a device. All is freed on drop.
pub trait Context {
    /// Makes a call. One that has no [answer](Call::has_answer) may fail only at the next call that has.
    fn call(&mut self, call: &Call) -> Result<Answer>;

    /// Host memory that is all zeros.
    fn allocate_host(&mut self, len: usize, memory: Memory) -> Result<HostBuffer>;

    /// Frees host memory, after the copies that use it.
    fn free_host(&mut self, buffer: HostBuffer) -> Result<()>;

    /// The bytes of host memory, after the copies that use it.
    fn host(&mut self, buffer: HostBuffer) -> Result<&mut [u8]>;

    /// Whether [`Context::host`] would not have to wait.
    fn is_copied(&mut self, buffer: HostBuffer) -> Result<bool>;

    /// Copies, and may return before it is done. [`Context::host`] waits for it.
    fn start_copy(&mut self, transfer: Transfer) -> Result<()>;

    /// Copies, and waits until the copy and all before it in its stream are done.
    fn copy(&mut self, transfer: Transfer) -> Result<()>;

    /// Device memory that is all zeros.
    fn allocate(&mut self, len: usize) -> Result<Buffer> {
        self.call(&Call::Allocate(len))?.number().map(Buffer)
    }

    /// Frees device memory, after the work given so far.
    fn free(&mut self, buffer: Buffer) -> Result<()> {
        self.call(&Call::Free(buffer)).map(drop)
    }

    /// Starts a built-in kernel without waiting.
    fn launch(&mut self, kernel: Kernel) -> Result<()> {
        self.call(&Call::LaunchBuiltin(kernel)).map(drop)
    }

    /// An event that can be timed.
    fn create_event(&mut self) -> Result<Event> {
        self.call(&Call::CreateEvent { is_timed: true })?.number().map(Event)
    }

    /// Puts an event into the default stream without waiting.
    fn record(&mut self, event: Event) -> Result<()> {
        self.call(&Call::Record(event, StreamId::default())).map(drop)
    }

    /// Whether the device has got there.
    fn query(&mut self, point: Point) -> Result<bool> {
        Ok(self.call(&Call::Query(point))?.number()? == 1)
    }

    /// Waits for two recorded events, and gives the device's time from one to the other, or zero if `end` was first.
    fn elapsed(&mut self, start: Event, end: Event) -> Result<Duration> {
        self.call(&Call::Synchronize(Point::Event(start)))?;
        self.call(&Call::Synchronize(Point::Event(end)))?;
        let milliseconds = self.call(&Call::Elapsed(start, end))?.milliseconds()?;
        Ok(Duration::try_from_secs_f64(milliseconds / 1e3).unwrap_or_default())
    }

    /// Waits until all work is done.
    fn synchronize(&mut self) -> Result<()> {
        self.call(&Call::Synchronize(Point::Device)).map(drop)
    }
}
