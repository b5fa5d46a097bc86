//! Launches, and what can be asked about a kernel. A kernel's handle is the address under which it is registered.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::slice;

use rgpusim_remoting::{Answer, Call, Function, Launch, Properties};

use super::Out;
use crate::gpu::Turn;
use crate::registry;
use crate::runtime::{Caller, DEVICE};
use crate::status::{
    INVALID_CONFIGURATION, INVALID_FUNCTION, INVALID_HANDLE, INVALID_VALUE, MISSING_CONFIGURATION, OUT_OF_RESOURCES,
    Outcome, Status, require, stop,
};

/// Attributes of a function.
const MOST_THREADS: usize = 0;
const MOST_DYNAMIC_SHARED: usize = 8;

#[repr(C)]
#[derive(Clone, Copy)]
struct Dim3([u32; 3]);

#[repr(C)]
#[derive(Clone, Copy)]
struct Configuration {
    grid: Dim3,
    block: Dim3,
    shared_bytes: usize,
    stream: usize,
}

/// `cudaLaunchConfig_t`.
#[repr(C)]
struct LaunchConfig {
    configuration: Configuration,
    attributes: usize,
    attribute_count: u32,
}

thread_local! {
    /// Of `<<<...>>>`, while the arguments are evaluated. It is never dropped, since destructors may still launch.
    static CONFIGURATIONS: ManuallyDrop<RefCell<Vec<Configuration>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

#[unsafe(no_mangle)]
extern "C" fn __cudaPushCallConfiguration(grid: Dim3, block: Dim3, shared_bytes: usize, stream: usize) -> u32 {
    CONFIGURATIONS.with(|stack| stack.borrow_mut().push(Configuration { grid, block, shared_bytes, stream }));
    0
}

#[unsafe(no_mangle)]
extern "C" fn __cudaPopCallConfiguration(
    grid: Out<Dim3>,
    block: Out<Dim3>,
    shared_bytes: Out<usize>,
    stream: Out<usize>,
) -> Status {
    let Some(last) = CONFIGURATIONS.with(|stack| stack.borrow_mut().pop()) else { return MISSING_CONFIGURATION };
    let set = grid.set(last.grid).and(block.set(last.block)).and(shared_bytes.set(last.shared_bytes));
    set.and(stream.set(last.stream)).err().unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn __cudaGetKernel(kernel: Out<usize>, on_host: usize) -> Status {
    kernel.set(on_host).err().unwrap_or(0)
}

export! { caller;
    cudaGetKernel(kernel: Out<usize>, on_host: usize) =>
        registry::find(on_host, true).ok_or(INVALID_FUNCTION).and_then(|_| kernel.set(on_host));
    cudaLaunchKernel | cudaLaunchKernel_ptsz(
        kernel: usize, grid: Dim3, block: Dim3, arguments: *const *const u8, shared_bytes: usize, stream: usize
    ) => launch(caller, kernel, Configuration { grid, block, shared_bytes, stream }, arguments);
    __cudaLaunchKernel | __cudaLaunchKernel_ptsz(
        kernel: usize, grid: Dim3, block: Dim3, arguments: *const *const u8, shared_bytes: usize, stream: usize
    ) => launch(caller, kernel, Configuration { grid, block, shared_bytes, stream }, arguments);

        cudaLaunchKernelExC | cudaLaunchKernelExC_ptsz(config: &LaunchConfig, kernel: usize, arguments: *const *const u8) =>
        match config.attribute_count {
            0 => launch(caller, kernel, config.configuration, arguments),
            _ => stop("the program gives a launch attributes, which do not work on a remote GPU"),
        };

    cudaFuncGetAttributes(into: Out<u8>, kernel: usize) =>
        into.set_bytes(&with_function(caller, kernel, |_, function| Ok(attributes(&function)))?);
    cudaFuncSetAttribute(kernel: usize, attribute: u32, value: i32) => set_attribute(caller, kernel, attribute, value);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks: Out<i32>, kernel: usize, threads: i32, shared_bytes: usize) =>
        blocks.set(occupancy(caller, kernel, threads, shared_bytes, 0)?);
    cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        blocks: Out<i32>, kernel: usize, threads: i32, shared_bytes: usize, flags: u32
    ) => blocks.set(occupancy(caller, kernel, threads, shared_bytes, flags)?);

    // These are hints, which change no result.
    cudaFuncSetCacheConfig(kernel: usize, _preference: u32) => registry::find(kernel, true).map(drop).ok_or(INVALID_FUNCTION);
    cudaFuncSetSharedMemConfig(kernel: usize, _bank_size: u32) => registry::find(kernel, true).map(drop).ok_or(INVALID_FUNCTION);
}

fn with_function<T>(
    caller: &Caller,
    kernel: usize,
    act: impl FnOnce(&mut Turn<'_>, Function) -> Outcome<T>,
) -> Outcome<T> {
    let symbol = registry::find(kernel, true).ok_or(INVALID_FUNCTION)?;
    caller.on(DEVICE.get(), |turn| turn.function(&symbol).cloned().and_then(|function| act(turn, function)))
}

/// CUDA reports these at once, though the launch itself does not wait.
fn check(
    Configuration { grid, block, shared_bytes, .. }: Configuration,
    gpu: &Properties,
    function: &Function,
) -> Outcome {
    // The device's attribute 1 bounds a block's threads, and those from 2 to 7 its extents and the grid's.
    let fits = |(extent, attribute): (&u32, usize)| (1..=gpu.attribute(attribute) as u32).contains(extent);
    require(block.0.iter().chain(&grid.0).zip(2..).all(fits), INVALID_CONFIGURATION)?;
    let threads: u32 = block.0.iter().product();
    require(fits((&threads, 1)), INVALID_CONFIGURATION)?;
    require(shared_bytes <= function.attributes[MOST_DYNAMIC_SHARED] as usize, INVALID_VALUE)?;
    require(threads <= function.attributes[MOST_THREADS] as u32, OUT_OF_RESOURCES)
}

fn launch(caller: &Caller, kernel: usize, configuration: Configuration, values: *const *const u8) -> Outcome {
    let Configuration { grid, block, shared_bytes, stream } = configuration;
    let stream = caller.stream(stream)?;
    require(stream.gpu == DEVICE.get(), INVALID_HANDLE)?;

    with_function(caller, kernel, |turn, function| {
        check(configuration, turn.properties(), &function)?;
        require(!values.is_null() || function.parameters.is_empty(), INVALID_VALUE)?;
        let mut arguments = vec![0; function.argument_bytes()];
        for (index, &(offset, size)) in function.parameters.iter().enumerate() {
            // SAFETY: there is a pointer for each parameter, to a value of its size.
            let value = unsafe { slice::from_raw_parts(*values.add(index), size.into()) };
            if value.try_into().is_ok_and(|value| caller.tables().pinned_at(usize::from_ne_bytes(value), 1).is_some()) {
                stop(
                    "a kernel is given pinned memory of the host, which a remote GPU cannot reach; copy it to the device",
                );
            }
            arguments[offset.into()..][..value.len()].copy_from_slice(value);
        }
        let (function, shared_bytes) = (function.handle, shared_bytes as u32);
        turn.tell(Call::Launch(Launch {
            function,
            grid: grid.0,
            block: block.0,
            shared_bytes,
            stream: stream.id,
            arguments,
        }))
    })
}

/// `cudaFuncAttributes` has three sizes, and then the rest in the driver's order.
fn attributes(Function { attributes, .. }: &Function) -> Vec<u8> {
    let sizes = attributes[1..4].iter().flat_map(|&size| (size as usize).to_ne_bytes());
    sizes.chain(attributes[..1].iter().chain(&attributes[4..]).flat_map(|value| value.to_ne_bytes())).collect()
}

fn set_attribute(caller: &Caller, kernel: usize, attribute: u32, value: i32) -> Outcome {
    let symbol = registry::find(kernel, true).ok_or(INVALID_FUNCTION)?;
    caller.on(DEVICE.get(), |turn| {
        let function = turn.function(&symbol)?.handle;
        turn.tell(Call::SetFunctionAttribute { function, attribute, value })?;
        turn.function(&symbol)?.attributes.get_mut(attribute as usize).into_iter().for_each(|known| *known = value);
        Ok(())
    })
}

fn occupancy(caller: &Caller, kernel: usize, threads: i32, shared_bytes: usize, flags: u32) -> Outcome<i32> {
    with_function(caller, kernel, |turn, Function { handle: function, .. }| {
        Ok(turn.ask(Call::Occupancy { function, threads, shared_bytes, flags }, Answer::number)? as i32)
    })
}
