//! The driver and its contexts.

use std::ffi::{CStr, c_char};
use std::ptr;

use super::{Out, give, global, in_context};
use crate::context::Context;
use crate::driver::{DRIVER, STACK};
use crate::{code, device};

/// All of `CUctx_flags`.
const CONTEXT_FLAGS: u32 = 0xff;

#[unsafe(no_mangle)]
extern "C" fn cuInit(flags: u32) -> u32 {
    assert_eq!(flags, 0);
    global("cuInit", |driver| {
        driver.is_initialised = true;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDriverGetVersion(version: Out<i32>) -> u32 {
    global("cuDriverGetVersion", |driver| {
        version.write(driver.version);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(error: u32, name: Out<*const c_char>) -> u32 {
    let known = code::name(error);
    name.write(known.map_or(ptr::null(), CStr::as_ptr));
    known.map_or(code::INVALID_VALUE, |_| 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxCreate_v2(context: Out<usize>, flags: u32, device: i32) -> u32 {
    assert_eq!(flags & !CONTEXT_FLAGS, 0);
    global("cuCtxCreate_v2", |driver| {
        let handle = *context.write(driver.issue());
        driver.contexts.insert(handle, Context::new(handle, device::ordinal(device)));
        STACK.with_borrow_mut(|stack| stack.push(handle));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxPopCurrent_v2(context: Out<usize>) -> u32 {
    global("cuCtxPopCurrent_v2", |_| {
        context.write(STACK.with_borrow_mut(Vec::pop).expect("no context is current"));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetCurrent(context: usize) -> u32 {
    global("cuCtxSetCurrent", |driver| {
        assert!(driver.contexts.contains_key(&context), "there is no such context");
        STACK.with_borrow_mut(|stack| {
            stack.pop();
            stack.push(context);
        });
        Ok(())
    })
}

/// Frees all that the context holds, as CUDA does. It never fails, so a context that is left is the caller's leak.
#[unsafe(no_mangle)]
extern "C" fn cuCtxDestroy_v2(context: usize) -> u32 {
    let mut driver = DRIVER.lock().unwrap();
    driver.contexts.remove(&context).expect("there is no such context");
    driver.events.retain(|_, event| event.context != context);
    STACK.with_borrow_mut(|stack| {
        stack.pop_if(|current| *current == context);
        assert!(!stack.contains(&context), "a destroyed context stays on the thread's stack");
    });
    0
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSynchronize() -> u32 {
    in_context("cuCtxSynchronize", |driver| {
        let end = driver.current().streams.end_of_all();
        driver.finish(end)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetLimit(value: Out<usize>, limit: u32) -> u32 {
    in_context("cuCtxGetLimit", |driver| {
        give(value, *driver.current().limits.get(limit as usize).ok_or(code::UNSUPPORTED_LIMIT)?)
    })
}

/// The limit is only remembered.
#[unsafe(no_mangle)]
extern "C" fn cuCtxSetLimit(limit: u32, value: usize) -> u32 {
    in_context("cuCtxSetLimit", |driver| {
        *driver.current().limits.get_mut(limit as usize).ok_or(code::UNSUPPORTED_LIMIT)? = value;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetStreamPriorityRange(least: Option<Out<i32>>, greatest: Option<Out<i32>>) -> u32 {
    in_context("cuCtxGetStreamPriorityRange", |_| {
        least.map(|least| least.write(device::PRIORITIES.0));
        greatest.map(|greatest| greatest.write(device::PRIORITIES.1));
        Ok(())
    })
}
