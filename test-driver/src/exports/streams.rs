//! Streams and waits.

use super::{Out, give, in_context, in_stream};
use crate::code::{self, require};
use crate::driver::Driver;
use crate::operation::Operation;
use crate::streams::LEGACY;

const NON_BLOCKING: u32 = 1;

/// A priority is a hint, which promises no order.
#[unsafe(no_mangle)]
extern "C" fn cuStreamCreateWithPriority(stream: Out<usize>, flags: u32, _priority: i32) -> u32 {
    in_context("cuStreamCreateWithPriority", |driver| {
        require(flags & !NON_BLOCKING == 0, code::INVALID_VALUE)?;
        let handle = driver.issue();
        driver.current().streams.is_blocking.insert(handle, flags != NON_BLOCKING);
        give(stream, handle)
    })
}

/// Its work stays queued.
#[unsafe(no_mangle)]
extern "C" fn cuStreamDestroy_v2(stream: usize) -> u32 {
    in_stream("cuStreamDestroy_v2", stream, |driver, stream| {
        require(stream != LEGACY, code::INVALID_HANDLE)?;
        driver.current().streams.is_blocking.remove(&stream);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize(stream: usize) -> u32 {
    in_stream("cuStreamSynchronize", stream, Driver::finish_stream)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamQuery(stream: usize) -> u32 {
    in_stream("cuStreamQuery", stream, |driver, stream| {
        let end = driver.current().streams.end_of(stream);
        driver.poll(&end)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitEvent(stream: usize, event: usize, flags: u32) -> u32 {
    in_stream("cuStreamWaitEvent", stream, |driver, stream| {
        require(flags == 0, code::INVALID_VALUE)?;
        let recording = driver.event(event).recording;
        driver.enqueue_after(stream, Operation::Wait, recording).map(drop)
    })
}
