//! Copies and fills, of one row or of several.

use std::ffi::c_void;
use std::ptr;

use cudarc::driver::sys::{CUDA_MEMCPY2D, CUdeviceptr, CUmemorytype, CUstream};

use super::driver::call;
use crate::{Region, Result};

/// One end of a copy.
#[derive(Clone, Copy)]
pub(super) enum End {
    /// Its rows have no gaps.
    Host(*mut c_void),
    Device(Region),
}

pub(super) fn address(region: Region) -> CUdeviceptr {
    region.buffer.0 + region.offset as u64
}

/// Starts a copy of the width and height of `shape`.
///
/// # Safety
/// A context is current, and both ends are its own, are that large, and stay until the copy is done.
pub(super) unsafe fn start(from: End, to: End, Region { width, height, .. }: Region, stream: CUstream) -> Result<()> {
    let [source, target] = [from, to].map(|end| match end {
        End::Host(start) => (CUmemorytype::CU_MEMORYTYPE_HOST, start, 0, width),
        End::Device(region) => (CUmemorytype::CU_MEMORYTYPE_DEVICE, ptr::null_mut(), address(region), region.pitch),
    });
    // SAFETY: the caller vouches for both ends.
    let started = unsafe {
        match (from, to, height) {
            (End::Host(host), End::Device(_), 1) => call!(cuMemcpyHtoDAsync_v2(target.2, host, width, stream)),
            (End::Device(_), End::Host(host), 1) => call!(cuMemcpyDtoHAsync_v2(host, source.2, width, stream)),
            (End::Device(_), End::Device(_), 1) => call!(cuMemcpyDtoDAsync_v2(target.2, source.2, width, stream)),
            _ => {
                let copy = CUDA_MEMCPY2D {
                    srcXInBytes: 0,
                    srcY: 0,
                    srcMemoryType: source.0,
                    srcHost: source.1,
                    srcDevice: source.2,
                    srcArray: ptr::null_mut(),
                    srcPitch: source.3,
                    dstXInBytes: 0,
                    dstY: 0,
                    dstMemoryType: target.0,
                    dstHost: target.1,
                    dstDevice: target.2,
                    dstArray: ptr::null_mut(),
                    dstPitch: target.3,
                    WidthInBytes: width,
                    Height: height,
                };
                call!(cuMemcpy2DAsync_v2(&copy, stream))
            }
        }
    };
    Ok(started?)
}

/// # Safety
/// The region is the current context's.
pub(super) unsafe fn fill(
    region @ Region { width, height, pitch, .. }: Region,
    byte: u8,
    stream: CUstream,
) -> Result<()> {
    // SAFETY: the caller vouches for it.
    let started = unsafe {
        match height {
            1 => call!(cuMemsetD8Async(address(region), byte, width, stream)),
            _ => call!(cuMemsetD2D8Async(address(region), pitch, byte, width, height, stream)),
        }
    };
    Ok(started?)
}
