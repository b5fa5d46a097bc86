//! Kernels' attributes, and launches.

use std::slice;
use std::sync::Arc;

use super::{Out, give, in_context, in_stream};
use crate::code::{self, require};
use crate::device::{self, LARGEST_BLOCK, LARGEST_GRID, MOST_SHARED_PER_BLOCK, THREADS_PER_BLOCK};
use crate::library::Shape;
use crate::library::{Body, Function};
use crate::operation::Operation;

/// Values of `CUfunction_attribute`.
const MOST_DYNAMIC_SHARED: u32 = 8;
const CARVEOUT: u32 = 9;

#[unsafe(no_mangle)]
extern "C" fn cuFuncGetParamInfo(function: usize, index: usize, offset: Out<usize>, size: Option<Out<usize>>) -> u32 {
    in_context("cuFuncGetParamInfo", |driver| {
        let parameter = driver.current().function(function).parameters.get(index).ok_or(code::INVALID_VALUE)?;
        size.map(|size| size.write(parameter.size));
        give(offset, parameter.offset)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncGetAttribute(value: Out<i32>, attribute: u32, function: usize) -> u32 {
    in_context("cuFuncGetAttribute", |driver| {
        let function = driver.current().function(function);
        let found = match attribute {
            0 => THREADS_PER_BLOCK as i32,
            4 => 32,     // registers
            5 | 6 => 80, // versions of the PTX and the binary
            MOST_DYNAMIC_SHARED => function.most_shared_bytes as i32,
            CARVEOUT => function.carveout,
            // Static shared, constant and local memory, which it does not know; the cache mode; clusters.
            1..=3 | 7 | 10..=15 => 0,
            _ => return Err(code::INVALID_VALUE),
        };
        give(value, found)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncSetAttribute(function: usize, attribute: u32, value: i32) -> u32 {
    in_context("cuFuncSetAttribute", |driver| {
        let function = driver.current().function(function);
        match attribute {
            MOST_DYNAMIC_SHARED if value as u32 <= MOST_SHARED_PER_BLOCK => function.most_shared_bytes = value as u32,
            CARVEOUT if (-1..=100).contains(&value) => function.carveout = value,
            _ => return Err(code::INVALID_VALUE),
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    blocks: Out<u32>,
    function: usize,
    threads: i32,
    shared_bytes: usize,
    flags: u32,
) -> u32 {
    in_context("cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags", |driver| {
        require(threads > 0 && flags <= 1, code::INVALID_VALUE)?;
        let most_shared_bytes = driver.current().function(function).most_shared_bytes as usize;
        let fits = threads as u32 <= THREADS_PER_BLOCK && shared_bytes <= most_shared_bytes;
        give(blocks, if fits { device::resident_blocks(threads as u32, shared_bytes as u32) } else { 0 })
    })
}

fn is_possible(shape: Shape, function: &Function) -> bool {
    let is_within = |sizes: [u32; 3], limits: [u32; 3]| (0..3).all(|axis| (1..=limits[axis]).contains(&sizes[axis]));
    is_within(shape.grid, LARGEST_GRID)
        && is_within(shape.block, LARGEST_BLOCK)
        && shape.block.iter().product::<u32>() <= THREADS_PER_BLOCK
        && shape.shared_bytes <= function.most_shared_bytes
}

/// Copies the arguments, since the caller may change them once the launch returns.
unsafe fn pack(function: &Function, values: *const *const u8) -> Vec<u8> {
    let mut packed = Vec::with_capacity(function.parameters.last().map_or(0, |last| last.offset + last.size));
    for (index, parameter) in function.parameters.iter().enumerate() {
        packed.resize(parameter.offset, 0);
        // SAFETY: there is a pointer for each parameter, to a value of its size.
        packed.extend_from_slice(unsafe { slice::from_raw_parts(*values.add(index), parameter.size) });
    }
    packed
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernel(
    function: usize,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_bytes: u32,
    stream: usize,
    values: *const *const u8,
    extra: usize,
) -> u32 {
    assert_eq!(extra, 0, "the test driver takes arguments only as `kernelParams`");
    let shape = Shape { grid: [grid_x, grid_y, grid_z], block: [block_x, block_y, block_z], shared_bytes };
    in_stream("cuLaunchKernel", stream, |driver, stream| {
        let context = driver.current();
        let function = context.function(function);
        require(is_possible(shape, function), code::INVALID_VALUE)?;
        require(function.parameters.is_empty() || !values.is_null(), code::INVALID_VALUE)?;
        // SAFETY: they are the kernel's arguments.
        let arguments = unsafe { pack(function, values) };
        let word = |at: usize| usize::from_ne_bytes(arguments[at..at + 8].try_into().unwrap());
        let operation = match &function.body {
            Body::Empty => Operation::Work { steps: 0 },
            Body::Work => Operation::Work { steps: word(0) as u64 },
            Body::Scramble => {
                assert_eq!([grid_y, grid_z, block_y, block_z], [1; 4], "the kernel knows only x");
                let (device, len, key) = (word(0), word(8), u32::from_ne_bytes(arguments[16..].try_into().unwrap()));
                let memory = context.find(device).expect("the device address is not the current context's");
                assert!(len <= memory.end - device, "the range passes the end of its device memory");
                Operation::Scramble { device, len, key: key.try_into().expect("the key is one byte") }
            }
            Body::Compiled(library, call) => {
                Operation::Compiled { library: Arc::clone(library), call: *call, shape, arguments }
            }
        };
        driver.enqueue(stream, operation)
    })
}
