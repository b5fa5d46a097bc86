//! Copies and fills between any two kinds of memory, with CUDA's rules for when they return.

#![allow(unsafe_code)]

use std::ptr;

use rgpusim_remoting::program::DEVICE_ADDRESSES;
use rgpusim_remoting::{Call, Direction, HostRows, Region, Returns, StreamId};

use crate::runtime::Caller;
use crate::status::{INVALID_DIRECTION, INVALID_PITCH, INVALID_VALUE, Outcome, require};
use crate::tables::{Stream, Tables};

/// Values of `cudaMemcpyKind`. Its first bit says that the target is on a device, and its second that the source is.
pub(crate) const TO_DEVICE: u32 = 1;
pub(crate) const FROM_DEVICE: u32 = 2;
pub(crate) const BY_ADDRESS: u32 = 4;

/// The first address of some rows, and their pitch.
#[derive(Clone, Copy)]
pub(crate) struct Rows(pub(crate) usize, pub(crate) usize);

pub(crate) struct Copy {
    pub(crate) to: Rows,
    pub(crate) from: Rows,
    pub(crate) width: usize,
    pub(crate) height: usize,
    pub(crate) kind: u32,
}

#[derive(Clone, Copy)]
enum Place {
    Device(usize, Region),
    Host { rows: Rows, is_pinned: bool },
}

impl Copy {
    pub(crate) fn linear(to: usize, from: usize, len: usize, kind: u32) -> Self {
        Self { to: Rows(to, len), from: Rows(from, len), width: len, height: 1, kind }
    }
}

fn pointer(Rows(start, pitch): Rows, row: usize) -> *mut u8 {
    ptr::with_exposed_provenance_mut(start + row * pitch)
}

impl Caller {
    fn place(
        &self,
        rows @ Rows(start, pitch): Rows,
        width: usize,
        height: usize,
        is_said_on_device: bool,
    ) -> Outcome<Place> {
        require(width <= pitch, INVALID_PITCH)?;
        let is_on_device = DEVICE_ADDRESSES.contains(&start);
        let is_known = |tables: &Tables| tables.memory_at(start).is_some() || tables.pinned_at(start, 1).is_some();
        if (is_on_device || is_said_on_device) && !is_known(&self.tables()) {
            self.find_variables();
        }
        let tables = self.tables();
        if let Some((gpu, region)) = tables.region_at(start, [width, height, pitch])? {
            return Ok(Place::Device(gpu, region));
        }
        let span = (height - 1).saturating_mul(pitch).saturating_add(width);
        let is_pinned = tables.pinned_at(start, span).is_some();
        require(start != 0 && (is_pinned || !(is_on_device || is_said_on_device)), INVALID_VALUE)?;
        Ok(Place::Host { rows, is_pinned })
    }

    /// The stream on `gpu` for work that was given to `stream`. If that is another GPU's, the caller has to wait.
    fn stream_on(&self, gpu: usize, stream: Stream) -> Outcome<(StreamId, bool)> {
        if stream.gpu == gpu {
            Ok((stream.id, false))
        } else {
            self.synchronize(stream).map(|()| (StreamId::default(), true))
        }
    }

    /// Gives work to the GPU that has its memory.
    fn within(&self, gpu: usize, stream: Stream, call: impl FnOnce(StreamId) -> Call) -> Outcome {
        let (id, must_wait) = self.stream_on(gpu, stream)?;
        self.tell(gpu, call(id))?;
        if must_wait { self.synchronize(Stream { gpu, ..Stream::default() }) } else { Ok(()) }
    }

    /// # Safety
    /// The host's rows are valid as CUDA asks of its caller: for pinned ones of an asynchronous copy, until it is done.
    pub(crate) unsafe fn copy(
        &self,
        Copy { to, from, width, height, kind }: Copy,
        stream: usize,
        is_async: bool,
    ) -> Outcome {
        require(kind <= BY_ADDRESS, INVALID_DIRECTION)?;
        let stream = self.stream(stream)?;
        if width == 0 || height == 0 {
            return Ok(());
        }
        let target = self.place(to, width, height, kind & TO_DEVICE != 0)?;
        let source = self.place(from, width, height, kind & FROM_DEVICE != 0)?;
        // SAFETY: the caller vouches for its rows, and our own are used only by copies that wait.
        unsafe {
            match (source, target) {
                (Place::Device(gpu, from), Place::Device(other, to)) if gpu == other => {
                    self.within(gpu, stream, |stream| Call::CopyWithin { from, to, stream })
                }
                (Place::Device(..), Place::Device(..)) => {
                    let mut between = vec![0u8; width * height];
                    let rows = Rows(between.as_mut_ptr().expose_provenance(), width);
                    let between = Place::Host { rows, is_pinned: false };
                    self.cross(Direction::Download, between, source, stream, false)?;
                    self.cross(Direction::Upload, between, target, stream, false)
                }
                (Place::Host { .. }, Place::Device(..)) => {
                    self.cross(Direction::Upload, source, target, stream, is_async)
                }
                (Place::Device(..), Place::Host { .. }) => {
                    self.cross(Direction::Download, target, source, stream, is_async)
                }
                (Place::Host { .. }, Place::Host { .. }) => {
                    self.synchronize(stream)?;
                    (0..height).for_each(|row| ptr::copy(pointer(from, row), pointer(to, row), width));
                    Ok(())
                }
            }
        }
    }

    /// # Safety
    /// As for [`Caller::copy`].
    unsafe fn cross(
        &self,
        direction: Direction,
        host: Place,
        device: Place,
        stream: Stream,
        is_async: bool,
    ) -> Outcome {
        let (Place::Host { rows, is_pinned }, Place::Device(gpu, region)) = (host, device) else {
            return Err(INVALID_VALUE);
        };
        let (stream, must_wait) = self.stream_on(gpu, stream)?;
        let returns = match direction {
            _ if must_wait || !is_async => Returns::Done,
            _ if is_pinned => Returns::AtOnce,
            Direction::Upload => Returns::Taken,
            Direction::Download => Returns::Done,
        };
        // SAFETY: the caller vouches for them.
        let host = unsafe { HostRows::new(pointer(rows, 0), rows.1) };
        self.on(gpu, |turn| turn.copy(direction, host, region, stream, returns))
    }

    pub(crate) fn fill(&self, rows: Rows, width: usize, height: usize, byte: u8, stream: usize) -> Outcome {
        let stream = self.stream(stream)?;
        if width == 0 || height == 0 {
            return Ok(());
        }
        match self.place(rows, width, height, true).map_err(|_| INVALID_VALUE)? {
            Place::Device(gpu, region) => self.within(gpu, stream, |stream| Call::Fill { region, byte, stream }),
            Place::Host { .. } => {
                self.synchronize(stream)?;
                // SAFETY: the rows lie in one block of pinned memory.
                (0..height).for_each(|row| unsafe { pointer(rows, row).write_bytes(byte, width) });
                Ok(())
            }
        }
    }
}
