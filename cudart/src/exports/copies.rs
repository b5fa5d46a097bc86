//! Copies and fills: plain, of rows, between GPUs, and of symbols.

use rgpusim_remoting::{Call, Point};

use super::modules::registered_variable;
use crate::copying::{BY_ADDRESS, Copy, FROM_DEVICE, Rows, TO_DEVICE};
use crate::runtime::{Caller, DEVICE};
use crate::status::{INVALID_DIRECTION, INVALID_VALUE, Outcome, require};

const BETWEEN_DEVICES: u32 = TO_DEVICE | FROM_DEVICE;

export! { caller;
    cudaMemcpy | cudaMemcpy_ptds(to: usize, from: usize, len: usize, kind: u32) =>
        copy(caller, Copy::linear(to, from, len, kind), None);
    cudaMemcpyAsync | cudaMemcpyAsync_ptsz(to: usize, from: usize, len: usize, kind: u32, stream: usize) =>
        copy(caller, Copy::linear(to, from, len, kind), Some(stream));
    cudaMemcpy2D | cudaMemcpy2D_ptds(
        to: usize, to_pitch: usize, from: usize, from_pitch: usize, width: usize, height: usize, kind: u32
    ) => copy(caller, Copy { to: Rows(to, to_pitch), from: Rows(from, from_pitch), width, height, kind }, None);
    cudaMemcpy2DAsync | cudaMemcpy2DAsync_ptsz(
        to: usize, to_pitch: usize, from: usize, from_pitch: usize, width: usize, height: usize, kind: u32, stream: usize
    ) => copy(caller, Copy { to: Rows(to, to_pitch), from: Rows(from, from_pitch), width, height, kind }, Some(stream));

    cudaMemcpyPeer(to: usize, to_device: i32, from: usize, from_device: i32, len: usize) => {
        for gpu in [caller.numbered(to_device)?.number, caller.numbered(from_device)?.number, DEVICE.get()] {
            caller.tell(gpu, Call::Synchronize(Point::Device))?;
        }
        copy(caller, Copy::linear(to, from, len, BETWEEN_DEVICES), None)
    };
    cudaMemcpyPeerAsync(to: usize, to_device: i32, from: usize, from_device: i32, len: usize, stream: usize) => {
        caller.numbered(to_device).and(caller.numbered(from_device))?;
        copy(caller, Copy::linear(to, from, len, BETWEEN_DEVICES), Some(stream))
    };

    cudaMemcpyToSymbol | cudaMemcpyToSymbol_ptds(symbol: usize, from: usize, len: usize, offset: usize, kind: u32) =>
        within(caller, symbol, offset, len, kind, TO_DEVICE)
            .and_then(|to| copy(caller, Copy::linear(to, from, len, kind), None));
    cudaMemcpyToSymbolAsync | cudaMemcpyToSymbolAsync_ptsz(
        symbol: usize, from: usize, len: usize, offset: usize, kind: u32, stream: usize
    ) => within(caller, symbol, offset, len, kind, TO_DEVICE)
            .and_then(|to| copy(caller, Copy::linear(to, from, len, kind), Some(stream)));
    cudaMemcpyFromSymbol | cudaMemcpyFromSymbol_ptds(to: usize, symbol: usize, len: usize, offset: usize, kind: u32) =>
        within(caller, symbol, offset, len, kind, FROM_DEVICE)
            .and_then(|from| copy(caller, Copy::linear(to, from, len, kind), None));
    cudaMemcpyFromSymbolAsync | cudaMemcpyFromSymbolAsync_ptsz(
        to: usize, symbol: usize, len: usize, offset: usize, kind: u32, stream: usize
    ) => within(caller, symbol, offset, len, kind, FROM_DEVICE)
            .and_then(|from| copy(caller, Copy::linear(to, from, len, kind), Some(stream)));

    cudaMemset | cudaMemset_ptds(start: usize, value: i32, len: usize) =>
        caller.fill(Rows(start, len), len, 1, value as u8, 0);
    cudaMemsetAsync | cudaMemsetAsync_ptsz(start: usize, value: i32, len: usize, stream: usize) =>
        caller.fill(Rows(start, len), len, 1, value as u8, stream);
    cudaMemset2D | cudaMemset2D_ptds(start: usize, pitch: usize, value: i32, width: usize, height: usize) =>
        caller.fill(Rows(start, pitch), width, height, value as u8, 0);
    cudaMemset2DAsync | cudaMemset2DAsync_ptsz(
        start: usize, pitch: usize, value: i32, width: usize, height: usize, stream: usize
    ) => caller.fill(Rows(start, pitch), width, height, value as u8, stream);
}

/// It is asynchronous if it names a stream.
fn copy(caller: &Caller, copy: Copy, stream: Option<usize>) -> Outcome {
    // SAFETY: the program keeps to CUDA's rules for its memory.
    unsafe { caller.copy(copy, stream.unwrap_or(0), stream.is_some()) }
}

/// The address of so many bytes of a variable, which is at the `end` of a copy of this kind.
fn within(caller: &Caller, symbol: usize, offset: usize, len: usize, kind: u32, end: u32) -> Outcome<usize> {
    let (start, size) = registered_variable(caller, symbol)?;
    require(kind == BY_ADDRESS || kind & end != 0, INVALID_DIRECTION)?;
    require(offset.saturating_add(len) <= size, INVALID_VALUE).map(|()| start + offset)
}
