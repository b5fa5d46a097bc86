//! The C interface. Its callers keep to `cuda.h`: every pointer is valid for what that says of it.
//!
//! Handles and device addresses are `usize`, and a pointer that is only written to is `&mut MaybeUninit`.

#![allow(unsafe_code, non_snake_case)]

mod contexts;
mod control;
mod copies;
mod devices;
mod events;
mod kernels;
mod memory;
mod modules;
mod streams;

use std::mem::{MaybeUninit, take};
use std::sync::Mutex;
use std::thread;

use crate::code;
use crate::code::Outcome;
use crate::driver::{DRIVER, Driver};
use crate::streams::LEGACY;

type Out<'a, T> = &'a mut MaybeUninit<T>;

/// Held while a kernel's time passes, so that contexts take turns.
static ENGINE: Mutex<()> = Mutex::new(());

/// A call that needs no context.
fn global(name: &'static str, body: impl FnOnce(&mut Driver) -> Outcome) -> u32 {
    let mut driver = DRIVER.lock().unwrap();
    assert!(driver.is_initialised || matches!(name, "cuInit" | "cuDriverGetVersion"), "{name} came before cuInit");
    let outcome = driver.take_step("call").and(driver.take_step(name)).and_then(|()| body(&mut driver));
    let work = take(&mut driver.unslept);
    drop(driver);
    if !work.is_zero() {
        let _turn = ENGINE.lock().unwrap();
        thread::sleep(work);
    }
    outcome.err().unwrap_or(0)
}

/// A call on the current context.
fn in_context(name: &'static str, body: impl FnOnce(&mut Driver) -> Outcome) -> u32 {
    let result = global(name, |driver| driver.current().sticky_error.map_or_else(|| body(driver), Err));
    if code::is_sticky(result) {
        DRIVER.lock().unwrap().current().fail(result);
    }
    result
}

/// A call that names a stream. The body gets the stream's one true handle.
fn in_stream(name: &'static str, stream: usize, body: impl FnOnce(&mut Driver, usize) -> Outcome) -> u32 {
    const ALSO_LEGACY: usize = 1;
    let stream = if stream == ALSO_LEGACY { LEGACY } else { stream };
    in_context(name, |driver| {
        if driver.current().streams.is_blocking.contains_key(&stream) {
            return body(driver, stream);
        }
        let exists = driver.contexts.values().any(|context| context.streams.is_blocking.contains_key(&stream));
        assert!(exists, "there is no such stream");
        Err(code::INVALID_HANDLE)
    })
}

/// The end of a call that gives one value.
fn give<T>(out: Out<T>, value: T) -> Outcome {
    out.write(value);
    Ok(())
}
