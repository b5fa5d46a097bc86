//! The stand-in device. It keeps to the same contract as a GPU, and says nothing of a GPU's speed.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::Backend;
use super::timeshare::Timeshare;
use crate::handles::{Handles, unknown};
use crate::memory::zeroed;
use crate::pause::pause;
use crate::{
    Answer, Call, Context, Description, Direction, Error, Event, HostBuffer, Kernel, Memory, Point, Result, StreamId,
    Transfer,
};

#[derive(Clone)]
pub(super) struct Host {
    epoch: Instant,
    timeshare: Arc<Mutex<Timeshare>>,
}

impl Default for Host {
    fn default() -> Self {
        Self { epoch: Instant::now(), timeshare: Arc::default() }
    }
}

impl Host {
    fn now<T>(&self, act: impl FnOnce(&mut Timeshare) -> T) -> T {
        let mut timeshare = self.timeshare.lock().unwrap_or_else(PoisonError::into_inner);
        timeshare.advance(self.epoch.elapsed().as_secs_f64());
        act(&mut timeshare)
    }
}

impl Backend for Host {
    fn describe(&self) -> Description {
        Description { name: "host stand-in (not a GPU)".into(), driver: "none".into(), is_stand_in: true }
    }

    fn open(&self) -> Result<Box<dyn Context>> {
        Ok(Box::new(HostContext {
            device: self.clone(),
            lane: self.now(Timeshare::open),
            buffers: Handles::new("buffer"),
            host_buffers: Handles::new("host buffer"),
            events: Handles::new("event"),
        }))
    }
}

struct HostContext {
    device: Host,
    lane: u64,
    buffers: Handles<Vec<u8>>,
    host_buffers: Handles<Vec<u8>>,
    events: Handles<()>,
}

impl Drop for HostContext {
    fn drop(&mut self) {
        self.device.now(|timeshare| timeshare.close(self.lane));
    }
}

impl HostContext {
    fn time_left(&self) -> Duration {
        Duration::from_secs_f64(self.device.now(|timeshare| timeshare.time_left(self.lane)))
    }

    fn reached(&self, Event(event): Event) -> Option<f64> {
        self.device.now(|timeshare| timeshare.reached(self.lane, event))
    }

    fn launch_builtin(&mut self, kernel: Kernel) -> Result<()> {
        match kernel {
            Kernel::Empty => {}
            Kernel::Work(time) => self.device.now(|timeshare| timeshare.add_work(self.lane, time.as_secs_f64())),
            // Timers touch no memory, so doing this at once keeps the stream's order.
            Kernel::Scramble { buffer, key } => {
                for period in self.buffers.get_mut(buffer.0)?.chunks_mut(251) {
                    for (byte, position) in period.iter_mut().zip(0u8..) {
                        *byte = byte.wrapping_mul(3).wrapping_add(key).wrapping_add(position);
                    }
                }
            }
        }
        Ok(())
    }
}

fn no_programs() -> Error {
    Error::Refused("the stand-in has one stream and the built-in kernels, and runs no programs".into())
}

impl Context for HostContext {
    fn call(&mut self, call: &Call) -> Result<Answer> {
        match *call {
            Call::Allocate(len) => return Ok(Answer::Number(self.buffers.insert(zeroed(len)?))),
            Call::Free(buffer) => drop(self.buffers.remove(buffer.0)?),
            Call::LaunchBuiltin(kernel) => self.launch_builtin(kernel)?,
            Call::CreateEvent { .. } => return Ok(Answer::Number(self.events.insert(()))),
            Call::Record(event, StreamId(0)) => {
                self.events.get(event.0)?;
                self.device.now(|timeshare| timeshare.record(self.lane, event.0));
            }
            Call::Elapsed(start, end) => {
                let reached = |event: Event| self.reached(event).ok_or_else(|| unknown("recorded event", event.0));
                return Ok(Answer::Milliseconds(1e3 * (reached(end)? - reached(start)?)));
            }
            Call::Query(Point::Event(event)) if self.reached(event).is_some() => return Ok(Answer::Number(1)),
            Call::Query(_) => return Ok(Answer::Number(self.time_left().is_zero().into())),
            Call::Synchronize(_) => pause(|| self.time_left()),
            _ => return Err(no_programs()),
        }
        Ok(Answer::Done)
    }

    fn allocate_host(&mut self, len: usize, _: Memory) -> Result<HostBuffer> {
        Ok(HostBuffer(self.host_buffers.insert(zeroed(len)?)))
    }

    fn free_host(&mut self, buffer: HostBuffer) -> Result<()> {
        self.host_buffers.remove(buffer.0).map(drop)
    }

    fn host(&mut self, buffer: HostBuffer) -> Result<&mut [u8]> {
        Ok(self.host_buffers.get_mut(buffer.0)?)
    }

    fn is_copied(&mut self, _: HostBuffer) -> Result<bool> {
        Ok(true)
    }

    fn start_copy(&mut self, transfer: Transfer) -> Result<()> {
        self.copy(transfer)
    }

    fn copy(&mut self, Transfer { direction, host, device, stream }: Transfer) -> Result<()> {
        if device.height > 1 || stream != StreamId::default() {
            return Err(no_programs());
        }
        self.synchronize()?;
        let host = &mut self.host_buffers.get_mut(host.0)?[..device.width];
        let device = &mut self.buffers.get_mut(device.buffer.0)?[device.offset..][..device.width];
        match direction {
            Direction::Upload => device.copy_from_slice(host),
            Direction::Download => host.copy_from_slice(device),
        }
        Ok(())
    }
}
