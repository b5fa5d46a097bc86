//! Copies and memsets.

use std::slice;

use super::{in_context, in_stream};
use crate::code::{self, Outcome, require};
use crate::driver::{Driver, current_handle};
use crate::operation::{Extent, Operation, Rows};
use crate::streams::LEGACY;

/// Values of `CUmemorytype`.
const HOST: u32 = 1;
const DEVICE: u32 = 2;

/// Half of `CUDA_MEMCPY2D`.
#[repr(C)]
struct Side {
    x: usize,
    y: usize,
    memory_type: u32,
    host: usize,
    device: usize,
    array: usize,
    pitch: usize,
}

#[repr(C)]
struct Copy2d {
    from: Side,
    to: Side,
    width: usize,
    height: usize,
}

#[derive(Clone, Copy)]
struct Place {
    rows: Rows,
    is_device: bool,
}

impl Side {
    fn place(&self) -> Result<Place, u32> {
        let base = match self.memory_type {
            HOST => self.host,
            DEVICE => self.device,
            other => panic!("the test driver has no memory of type {other}"),
        };
        let start = self.y.checked_mul(self.pitch).and_then(|offset| offset.checked_add(self.x)?.checked_add(base));
        let rows = Rows { start: start.ok_or(code::INVALID_VALUE)?, pitch: self.pitch };
        Ok(Place { rows, is_device: self.memory_type == DEVICE })
    }
}

fn on_host(start: usize) -> Place {
    Place { rows: Rows { start, pitch: 0 }, is_device: false }
}

fn on_device(start: usize) -> Place {
    Place { is_device: true, ..on_host(start) }
}

fn row(width: usize) -> Extent {
    Extent { width, height: 1 }
}

fn is_pinned(driver: &Driver, host: usize) -> bool {
    driver.contexts.values().any(|context| context.pinned.find(host).is_some())
}

/// A program chooses device addresses, so a bad one is an error. The server chooses host addresses and contexts.
fn check(driver: &mut Driver, Place { rows, is_device }: Place, extent: Extent, may_be_foreign: bool) -> Outcome {
    require(extent.height == 1 || extent.width <= rows.pitch, code::INVALID_VALUE)?;
    let end = rows.end(extent).ok_or(code::INVALID_VALUE)?;
    if is_device {
        let found = driver.contexts.iter().find_map(|(&owner, context)| Some((owner, context.find(rows.start)?)));
        let (owner, memory) = found.ok_or(code::INVALID_VALUE)?;
        assert!(may_be_foreign || owner == current_handle(), "the device address is another context's");
        return require(end <= memory.end, code::INVALID_VALUE);
    }
    if is_pinned(driver, rows.start) {
        let memory = driver.current().pinned.find(rows.start).expect("the pinned memory is another context's");
        assert!(end <= memory.end, "the range passes the end of its pinned memory");
    }
    require(rows.start != 0, code::INVALID_VALUE)
}

fn copy(driver: &mut Driver, stream: usize, to: Place, from: Place, extent: Extent) -> Outcome {
    if extent.width == 0 || extent.height == 0 {
        return Ok(());
    }
    let is_between_devices = to.is_device && from.is_device;
    check(driver, to, extent, is_between_devices)?;
    check(driver, from, extent, is_between_devices)?;
    driver.enqueue(stream, Operation::Copy { to: to.rows, from: from.rows, extent })
}

fn fill(driver: &mut Driver, stream: usize, to: Rows, extent: Extent, byte: u8) -> Outcome {
    if extent.width == 0 || extent.height == 0 {
        return Ok(());
    }
    check(driver, Place { rows: to, is_device: true }, extent, false)?;
    driver.enqueue(stream, Operation::Fill { to, extent, byte })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD8_v2(device: usize, byte: u8, len: usize) -> u32 {
    in_context("cuMemsetD8_v2", |driver| fill(driver, LEGACY, on_device(device).rows, row(len), byte))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD8Async(device: usize, byte: u8, len: usize, stream: usize) -> u32 {
    in_stream("cuMemsetD8Async", stream, |driver, stream| fill(driver, stream, on_device(device).rows, row(len), byte))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD2D8Async(
    start: usize,
    pitch: usize,
    byte: u8,
    width: usize,
    height: usize,
    stream: usize,
) -> u32 {
    in_stream("cuMemsetD2D8Async", stream, |driver, stream| {
        fill(driver, stream, Rows { start, pitch }, Extent { width, height }, byte)
    })
}

/// From pageable memory, it returns before the bytes reach the device.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyHtoD_v2(device: usize, host: usize, len: usize) -> u32 {
    in_context("cuMemcpyHtoD_v2", |driver| {
        if len == 0 || is_pinned(driver, host) {
            copy(driver, LEGACY, on_device(device), on_host(host), row(len))?;
            return driver.finish_stream(LEGACY);
        }
        check(driver, on_device(device), row(len), false)?;
        check(driver, on_host(host), row(len), false)?;
        driver.finish_stream(LEGACY)?;
        // SAFETY: `host` has `len` bytes.
        let bytes = unsafe { slice::from_raw_parts(host as *const u8, len) }.to_vec();
        driver.enqueue(LEGACY, Operation::Staged { bytes, device })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoH_v2(host: usize, device: usize, len: usize) -> u32 {
    in_context("cuMemcpyDtoH_v2", |driver| {
        copy(driver, LEGACY, on_host(host), on_device(device), row(len))?;
        driver.finish_stream(LEGACY)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyHtoDAsync_v2(device: usize, host: usize, len: usize, stream: usize) -> u32 {
    in_stream("cuMemcpyHtoDAsync_v2", stream, |driver, stream| {
        copy(driver, stream, on_device(device), on_host(host), row(len))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoHAsync_v2(host: usize, device: usize, len: usize, stream: usize) -> u32 {
    in_stream("cuMemcpyDtoHAsync_v2", stream, |driver, stream| {
        copy(driver, stream, on_host(host), on_device(device), row(len))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyDtoDAsync_v2(to: usize, from: usize, len: usize, stream: usize) -> u32 {
    in_stream("cuMemcpyDtoDAsync_v2", stream, |driver, stream| {
        copy(driver, stream, on_device(to), on_device(from), row(len))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpy2DAsync_v2(request: &Copy2d, stream: usize) -> u32 {
    in_stream("cuMemcpy2DAsync_v2", stream, |driver, stream| {
        let extent = Extent { width: request.width, height: request.height };
        copy(driver, stream, request.to.place()?, request.from.place()?, extent)
    })
}
