//! Allocations.

use super::{Out, give, in_context};
use crate::code::Outcome;
use crate::code::{self, require};
use crate::context::Context;
use crate::device;
use crate::driver::Driver;
use crate::heap::Heap;

/// Of the current context's device.
fn free_bytes(driver: &mut Driver) -> usize {
    let ordinal = driver.current().ordinal;
    let sharing = driver.contexts.values().filter(|context| context.ordinal == ordinal);
    device::MEMORY - sharing.map(|context| context.device.bytes()).sum::<usize>()
}

fn free(driver: &mut Driver, heap: fn(&mut Context) -> &mut Heap, start: usize) -> Outcome {
    let is_known = |context: &mut Context| heap(context).find(start).is_some();
    let is_foreign = !is_known(driver.current()) && driver.contexts.values_mut().any(is_known);
    assert!(!is_foreign, "the allocation is another context's");
    let freed = heap(driver.current()).free(start).ok_or(code::INVALID_VALUE)?;
    driver.assert_unused(&freed);
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuMemGetInfo_v2(free: Out<usize>, total: Out<usize>) -> u32 {
    in_context("cuMemGetInfo_v2", |driver| give(free, free_bytes(driver)).and(give(total, device::MEMORY)))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAlloc_v2(start: Out<usize>, len: usize) -> u32 {
    in_context("cuMemAlloc_v2", |driver| {
        require(len <= free_bytes(driver), code::OUT_OF_MEMORY)?;
        give(start, driver.current().device.allocate(len)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAllocHost_v2(start: Out<usize>, len: usize) -> u32 {
    in_context("cuMemAllocHost_v2", |driver| give(start, driver.current().pinned.allocate(len)?))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFree_v2(start: usize) -> u32 {
    in_context("cuMemFree_v2", |driver| free(driver, |context| &mut context.device, start))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFreeHost(start: usize) -> u32 {
    in_context("cuMemFreeHost", |driver| free(driver, |context| &mut context.pinned, start))
}
