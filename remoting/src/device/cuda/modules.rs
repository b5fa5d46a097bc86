//! A program's modules, with their kernels and variables. All of this needs their context to be current.

use std::ffi::{CString, c_void};
use std::ptr;

use cudarc::driver::sys::{self, CUfunction, CUmodule, CUresult, CUstream};

use super::driver::{call, numbered};
use super::gpu::Gpu;
use crate::handles::Handles;
use crate::program::fat_binary_len;
use crate::{Answer, Error, Function, Launch, Result};

/// A module that seems to take more than this is measured again, since other clients allocate too.
const NOTABLE_BYTES: u64 = 16 << 20;

pub(super) struct Modules {
    modules: Handles<CUmodule>,
    functions: Handles<(CUfunction, Function)>,
}

pub(super) fn check_driver(gpu: &Gpu) -> Result<()> {
    // SAFETY: the symbol is only looked up.
    let found = unsafe { sys::culib().get::<unsafe extern "C" fn()>("cuFuncGetParamInfo") };
    let cause = format!("programs need the driver of CUDA 12.4 (550) or later, and this is {}", gpu.description.driver);
    found.map(drop).map_err(|_| Error::Unavailable(cause))
}

/// The free bytes of the GPU, and all.
pub(super) fn memory() -> Result<(u64, u64)> {
    let (mut free, mut total) = (0, 0);
    // SAFETY: it writes two sizes.
    unsafe { call!(cuMemGetInfo_v2(&mut free, &mut total)) }?;
    Ok((free as u64, total as u64))
}

fn c_name(name: &str) -> Result<CString> {
    CString::new(name).map_err(|_| Error::Refused("a name cannot hold a zero".into()))
}

impl Modules {
    pub(super) fn new() -> Self {
        Self { modules: Handles::new("module"), functions: Handles::new("kernel") }
    }

    pub(super) fn load(&mut self, image: &[u8]) -> Result<Answer> {
        if image.first_chunk().and_then(fat_binary_len) != Some(image.len()) {
            return Err(Error::Refused("the module is not a whole fat binary".into()));
        }
        let (module, bytes) = self.load_once(image)?;
        if bytes <= NOTABLE_BYTES {
            return Ok(Answer::Pair(module, bytes));
        }
        self.unload(module)?;
        self.load_once(image).map(|(module, again)| Answer::Pair(module, bytes.min(again)))
    }

    /// Gives the module, and by how much the GPU's free memory fell.
    fn load_once(&mut self, image: &[u8]) -> Result<(u64, u64)> {
        let (before, mut module) = (memory()?.0, ptr::null_mut());
        // SAFETY: the image is as long as it says. If the rest of it misleads the driver, this client's process ends.
        unsafe { call!(cuModuleLoadData(&mut module, image.as_ptr().cast())) }?;
        Ok((self.modules.insert(module), before.saturating_sub(memory()?.0)))
    }

    /// Nothing of it may have been looked up.
    pub(super) fn unload(&mut self, module: u64) -> Result<()> {
        let module = self.modules.remove(module)?;
        // SAFETY: the handle is gone.
        Ok(unsafe { call!(cuModuleUnload(module)) }?)
    }

    pub(super) fn find_function(&mut self, module: u64, name: &str) -> Result<Function> {
        let (module, name, mut function) = (*self.modules.get(module)?, c_name(name)?, ptr::null_mut());
        let (mut parameters, mut attributes) = (Vec::new(), [0; _]);
        // SAFETY: the module is loaded, and each call writes values of the types given.
        unsafe {
            call!(cuModuleGetFunction(&mut function, module, name.as_ptr()))?;
            loop {
                let (mut offset, mut size) = (0usize, 0usize);
                match numbered!(cuFuncGetParamInfo(function, parameters.len(), &raw mut offset, &raw mut size)) {
                    Err(past_the_last) if past_the_last.is(CUresult::CUDA_ERROR_INVALID_VALUE) => break,
                    found => found?,
                }
                let place = u16::try_from(offset).ok().zip(u16::try_from(size).ok());
                parameters.push(place.ok_or_else(|| Error::Refused("the kernel's parameters are too large".into()))?);
            }
            for (number, value) in (0u32..).zip(&mut attributes) {
                let _ = numbered!(cuFuncGetAttribute(ptr::from_mut::<i32>(value), number, function));
            }
        }
        let found = Function { handle: 0, parameters, attributes };
        Ok(Function { handle: self.functions.insert((function, found.clone())), ..found })
    }

    pub(super) fn find_variable(&self, module: u64, name: &str) -> Result<Answer> {
        let (module, name, mut address, mut len) = (*self.modules.get(module)?, c_name(name)?, 0, 0);
        // SAFETY: the module is loaded, and it writes an address and a size.
        unsafe { call!(cuModuleGetGlobal_v2(&mut address, &mut len, module, name.as_ptr())) }?;
        Ok(Answer::Pair(address, len as u64))
    }

    pub(super) fn set_attribute(&self, function: u64, attribute: u32, value: i32) -> Result<()> {
        let function = self.functions.get(function)?.0;
        // SAFETY: the driver checks the number.
        Ok(unsafe { numbered!(cuFuncSetAttribute(function, attribute, value)) }?)
    }

    pub(super) fn occupancy(&self, function: u64, threads: i32, shared_bytes: usize, flags: u32) -> Result<u64> {
        let (function, mut blocks) = (self.functions.get(function)?.0, 0);
        // SAFETY: it writes one integer.
        unsafe {
            call!(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
                &mut blocks,
                function,
                threads,
                shared_bytes,
                flags
            ))
        }?;
        Ok(blocks as u64)
    }

    pub(super) fn launch(&self, launch: &Launch, stream: CUstream) -> Result<()> {
        let &Launch { grid: [x, y, z], block: [bx, by, bz], shared_bytes, ref arguments, .. } = launch;
        let (function, layout) = self.functions.get(launch.function)?;
        if arguments.len() != layout.argument_bytes() {
            return Err(Error::Refused(format!("the kernel takes {} B of arguments", layout.argument_bytes())));
        }
        let at = |&(offset, _): &(u16, u16)| arguments[offset.into()..].as_ptr().cast_mut().cast();
        let mut parameters: Vec<*mut c_void> = layout.parameters.iter().map(at).collect();
        // SAFETY: each pointer has its parameter's bytes, which the driver only reads, before it returns.
        Ok(unsafe {
            call!(cuLaunchKernel(
                *function,
                x,
                y,
                z,
                bx,
                by,
                bz,
                shared_bytes,
                stream,
                parameters.as_mut_ptr(),
                ptr::null_mut()
            ))
        }?)
    }
}
