//! Loads and launches the kernels of `kernels.ptx`.

use std::ffi::{CStr, c_void};
use std::ptr;

use cudarc::driver::sys::{CUdeviceptr, CUfunction};

use super::driver::{STREAM, call};
use super::gpu::Gpu;
use super::owner::Owner;
use crate::Result;

const PTX: &str = concat!(include_str!("kernels.ptx"), "\0");
const SCRAMBLE_THREADS: u32 = 256;
/// Enough to fill any GPU. Past this, each thread takes several bytes.
const MOST_SCRAMBLE_BLOCKS: usize = 4096;

/// A context with the kernels loaded.
pub(super) struct Kernels {
    pub(super) owner: Owner,
    empty: CUfunction,
    work: CUfunction,
    scramble: CUfunction,
}

impl Kernels {
    pub(super) fn in_new_context(gpu: &Gpu) -> Result<Self> {
        let (owner, mut module) = (Owner::new(gpu)?, ptr::null_mut());
        owner.enter()?;
        // SAFETY: the text ends in a zero.
        unsafe { call!(cuModuleLoadData(&mut module, PTX.as_ptr().cast())) }.map_err(|failure| {
            failure.explained("; the kernels need compute capability 5.0 and the driver's libnvidia-ptxjitcompiler")
        })?;
        let find = |name: &CStr| {
            let mut function = ptr::null_mut();
            // SAFETY: the module is the current context's.
            unsafe { call!(cuModuleGetFunction(&mut function, module, name.as_ptr())) }.map(|()| function)
        };
        Ok(Self { empty: find(c"empty")?, work: find(c"work")?, scramble: find(c"scramble")?, owner })
    }

    pub(super) fn empty(&self) -> Result<()> {
        // SAFETY: it has no parameters.
        unsafe { self.launch(self.empty, 1, 1, &mut []) }
    }

    /// One thread takes the GPU's whole time slice, and draws too little power to bring the clock down.
    pub(super) fn work(&self, mut steps: u64) -> Result<()> {
        // SAFETY: it takes one u64, and writes only to its module.
        unsafe { self.launch(self.work, 1, 1, &mut [(&raw mut steps).cast()]) }
    }

    /// # Safety
    /// `bytes` is the start of `len` bytes of this context, which stay until the kernel is done.
    pub(super) unsafe fn scramble(&self, mut bytes: CUdeviceptr, len: usize, key: u8) -> Result<()> {
        let blocks = len.div_ceil(SCRAMBLE_THREADS as usize).clamp(1, MOST_SCRAMBLE_BLOCKS) as u32;
        let (mut len, mut key) = (len as u64, u32::from(key));
        let mut parameters = [(&raw mut bytes).cast(), (&raw mut len).cast(), (&raw mut key).cast()];
        // SAFETY: it takes two u64 and a u32, and keeps to the bytes that the caller vouches for.
        unsafe { self.launch(self.scramble, blocks, SCRAMBLE_THREADS, &mut parameters) }
    }

    /// # Safety
    /// `parameters` point to valid values of the types that `function` declares.
    unsafe fn launch(
        &self,
        function: CUfunction,
        blocks: u32,
        threads: u32,
        parameters: &mut [*mut c_void],
    ) -> Result<()> {
        self.owner.enter()?;
        let parameters = if parameters.is_empty() { ptr::null_mut() } else { parameters.as_mut_ptr() };
        // SAFETY: the function is the current context's, and the driver copies the values before it returns.
        unsafe { call!(cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, STREAM, parameters, ptr::null_mut()))? }
        Ok(())
    }
}
