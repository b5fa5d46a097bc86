//! The life of one CUDA context, and which one is current on this thread.

use std::cell::Cell;
use std::ptr;

use cudarc::driver::sys::{CUcontext, CUctx_flags, CUresult};

use super::driver::{Failure, call};
use super::gpu::Gpu;
use crate::{Error, Result};

thread_local! {
    /// What we last made current here, so that a timed call needs no second call to the driver.
    static CURRENT: Cell<CUcontext> = const { Cell::new(ptr::null_mut()) };
}

/// A context of its own, not the shared primary one. It stays on its thread.
///
/// Dropping it frees all that was made in it: device and pinned memory, events and modules.
pub(super) struct Owner(CUcontext);

impl Owner {
    pub(super) fn new(gpu: &Gpu) -> Result<Self> {
        let (mut context, mut popped) = (ptr::null_mut(), ptr::null_mut());
        CURRENT.set(ptr::null_mut());
        // SAFETY: a `Gpu` is a valid device of an initialised driver. The flags are those of a plain CUDA program.
        unsafe { call!(cuCtxCreate_v2(&mut context, CUctx_flags::CU_CTX_SCHED_AUTO as u32, gpu.device)) }
            .map_err(explain)?;
        let owner = Self(context);
        // Creation pushes onto the thread's stack. Were it left there, a destroyed context could resurface.
        // SAFETY: it writes one handle.
        unsafe { call!(cuCtxPopCurrent_v2(&mut popped)) }?;
        Ok(owner)
    }

    /// Makes this the context that the thread's calls go to.
    pub(super) fn enter(&self) -> Result<()> {
        if CURRENT.get() != self.0 {
            CURRENT.set(ptr::null_mut());
            // SAFETY: the context lives as long as `self`.
            unsafe { call!(cuCtxSetCurrent(self.0)) }?;
            CURRENT.set(self.0);
        }
        Ok(())
    }

    pub(super) fn synchronize(&self) -> Result<()> {
        self.enter()?;
        // SAFETY: a context is current.
        Ok(unsafe { call!(cuCtxSynchronize()) }?)
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        // A context that has failed gives its error again here, and must go all the same.
        let _ = self.synchronize();
        // SAFETY: nothing uses the context after its owner, and no other thread has seen it.
        let _ = unsafe { call!(cuCtxDestroy_v2(self.0)) };
        CURRENT.set(ptr::null_mut());
    }
}

fn explain(failure: Failure) -> Error {
    if failure.is(CUresult::CUDA_ERROR_OUT_OF_MEMORY) {
        Error::Refused("the GPU has no memory left for another CUDA context".into())
    } else {
        failure.explained(
            "; each client needs its own context, so `nvidia-smi -q -d COMPUTE` must show the mode `Default`",
        )
    }
}
