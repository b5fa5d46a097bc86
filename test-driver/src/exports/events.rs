//! Events. Any context may ask about one, but only its own may record it.

use std::time::Duration;

use super::{Out, give, in_context, in_stream};
use crate::code::{self, require};
use crate::driver::{Event, current_handle};
use crate::operation::Operation;

const BLOCKING_SYNC: u32 = 1;
const DISABLE_TIMING: u32 = 2;
const INTERPROCESS: u32 = 4;

#[unsafe(no_mangle)]
extern "C" fn cuEventCreate(event: Out<usize>, flags: u32) -> u32 {
    in_context("cuEventCreate", |driver| {
        let is_timed = flags & DISABLE_TIMING == 0;
        let allowed = if is_timed { BLOCKING_SYNC } else { BLOCKING_SYNC | DISABLE_TIMING | INTERPROCESS };
        require(flags & !allowed == 0, code::INVALID_VALUE)?;
        let (handle, context) = (driver.issue(), current_handle());
        driver.events.insert(handle, Event { context, is_timed, recording: None, reached: Duration::ZERO });
        give(event, handle)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventDestroy_v2(event: usize) -> u32 {
    in_context("cuEventDestroy_v2", |driver| {
        driver.events.remove(&event).expect("there is no such event");
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventRecord(event: usize, stream: usize) -> u32 {
    in_stream("cuEventRecord", stream, |driver, stream| {
        require(driver.event(event).context == current_handle(), code::INVALID_HANDLE)?;
        driver.event(event).recording = Some(driver.enqueue_after(stream, Operation::Record { event }, None)?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventSynchronize(event: usize) -> u32 {
    in_context("cuEventSynchronize", |driver| {
        let recording = driver.event(event).recording;
        driver.finish(recording.into_iter().collect())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventQuery(event: usize) -> u32 {
    in_context("cuEventQuery", |driver| {
        let recording = driver.event(event).recording;
        driver.poll(recording.as_slice())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventElapsedTime(milliseconds: Out<f32>, start: usize, end: usize) -> u32 {
    in_context("cuEventElapsedTime", |driver| {
        let [Some(first), Some(last)] = [start, end].map(|handle| {
            let event = driver.event(handle);
            event.recording.filter(|_| event.is_timed)
        }) else {
            return Err(code::INVALID_HANDLE);
        };
        require(first.context == last.context, code::INVALID_HANDLE)?;
        require(driver.is_done(first) && driver.is_done(last), code::NOT_READY)?;
        let [start, end] = [start, end].map(|handle| driver.event(handle).reached.as_secs_f64());
        give(milliseconds, ((end - start) * 1e3) as f32)
    })
}
