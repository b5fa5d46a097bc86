//! Modules, and finding things in them.

use std::env;
use std::ffi::{CStr, c_char};

use super::{Out, give, in_context};
use crate::library::Function;
use crate::library::Library;
use crate::module::{Module, plain_name};
use crate::{code, ptx};

const FAT_BINARY: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();

/// A fat binary's contents are not read: every one stands for the same library.
unsafe fn read(image: *const c_char) -> Result<(Module, Vec<(String, Function)>), u32> {
    // SAFETY: the magic number has no zero byte, so the comparison stops within a short C string.
    if (0..FAT_BINARY.len()).all(|index| unsafe { *image.cast::<u8>().add(index) } == FAT_BINARY[index]) {
        let library = Library::load(env::var_os("TEST_DRIVER_KERNELS").ok_or(code::NO_BINARY_FOR_GPU)?.as_ref());
        let variables = library.variables().into_iter().map(|(name, memory)| (plain_name(&name), memory)).collect();
        let kernels = library.kernels();
        return Ok((Module { variables, library: Some(library), ..Module::default() }, kernels));
    }
    // SAFETY: any other image is a C string.
    let kernels = ptx::kernels(&unsafe { CStr::from_ptr(image) }.to_string_lossy());
    Ok((Module::default(), kernels.ok_or(code::INVALID_IMAGE)?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadData(out: Out<usize>, image: *const c_char) -> u32 {
    in_context("cuModuleLoadData", |driver| {
        // SAFETY: the image is a fat binary or a C string.
        let (mut module, kernels) = unsafe { read(image) }?;
        for (name, function) in kernels {
            let handle = driver.issue();
            module.functions.insert(plain_name(&name), handle);
            driver.current().functions.insert(handle, function);
        }
        let handle = driver.issue();
        driver.current().modules.insert(handle, module);
        give(out, handle)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuModuleUnload(module: usize) -> u32 {
    in_context("cuModuleUnload", |driver| {
        let module = driver.current().modules.remove(&module).expect("the module is not the current context's");
        for handle in module.functions.values() {
            driver.current().functions.remove(handle);
        }
        module.variables.values().for_each(|memory| driver.assert_unused(memory));
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetFunction(function: Out<usize>, module: usize, name: *const c_char) -> u32 {
    // SAFETY: the name is a C string.
    let name = plain_name(&unsafe { CStr::from_ptr(name) }.to_string_lossy());
    in_context("cuModuleGetFunction", |driver| {
        give(function, *driver.current().module(module).functions.get(&name).ok_or(code::NOT_FOUND)?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetGlobal_v2(
    address: Option<Out<usize>>,
    size: Option<Out<usize>>,
    module: usize,
    name: *const c_char,
) -> u32 {
    // SAFETY: the name is a C string.
    let name = plain_name(&unsafe { CStr::from_ptr(name) }.to_string_lossy());
    in_context("cuModuleGetGlobal_v2", |driver| {
        let memory = driver.current().module(module).variables.get(&name).ok_or(code::NOT_FOUND)?;
        address.map(|address| address.write(memory.start));
        size.map(|size| size.write(memory.len()));
        Ok(())
    })
}
