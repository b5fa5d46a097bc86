//! Modules and their symbols: as nvcc's code registers them, and through the documented calls for libraries.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::slice;
use std::sync::{Arc, Mutex};

use rgpusim_remoting::program::fat_binary_len;

use super::Out;
use crate::registry::{self, Module, Symbol, lock};
use crate::runtime::{Caller, DEVICE};
use crate::status::{INVALID_HANDLE, INVALID_SYMBOL, INVALID_VALUE, Outcome, require, stop};

/// What a program has looked up by name, by the module's key.
static NAMED: Mutex<BTreeMap<(usize, String), Arc<Symbol>>> = Mutex::new(BTreeMap::new());

/// What nvcc puts around a fat binary.
#[repr(C)]
struct Wrapper {
    magic: u32,
    version: u32,
    image: *const u8,
}

const WRAPPER_MAGIC: u32 = 0x4662_43b1;

/// The fat binary that begins here, or that a wrapper here points to.
fn image(start: *const u8) -> &'static [u8] {
    // SAFETY: every kind of module has at least 16 bytes, and a fat binary is as long as those say.
    unsafe {
        let wrapper = start.cast::<Wrapper>().read_unaligned();
        let start = if wrapper.magic == WRAPPER_MAGIC { wrapper.image } else { start };
        let len = fat_binary_len(&*start.cast());
        slice::from_raw_parts(
            start,
            len.unwrap_or_else(|| stop("a module must be a fat binary, as `nvcc -fatbin` makes")),
        )
    }
}

fn symbol(module: &'static Module, name: *const c_char, is_kernel: bool) -> Symbol {
    // SAFETY: the name is a C string.
    Symbol { module, name: unsafe { CStr::from_ptr(name) }.to_string_lossy().into(), is_kernel }
}

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterFatBinary(wrapper: *const u8) -> &'static Module {
    Box::leak(Box::new(Module { image: image(wrapper) }))
}

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterFatBinaryEnd(_: usize) {}

#[unsafe(no_mangle)]
extern "C" fn __cudaUnregisterFatBinary(module: &'static Module) {
    registry::unregister(module);
}

// The arguments after the name say nothing that the driver does not know.
#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterFunction(module: &'static Module, on_host: usize, _: usize, name: *const c_char) {
    registry::register(on_host, symbol(module, name, true).into());
}

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterVar(module: &'static Module, on_host: usize, _: usize, name: *const c_char) {
    registry::register(on_host, symbol(module, name, false).into());
}

export! { caller;
    cudaGetSymbolAddress(address: Out<usize>, symbol: usize) => address.set(registered_variable(caller, symbol)?.0);
    cudaGetSymbolSize(size: Out<usize>, symbol: usize) => size.set(registered_variable(caller, symbol)?.1);

    // The options after the image only tune the compiler.
    cudaLibraryLoadData(library: Out<&'static Module>, code: *const u8) => {
        require(!code.is_null(), INVALID_VALUE)?;
        library.set(Box::leak(Box::new(Module { image: image(code).to_vec().leak() })))
    };
    cudaLibraryUnload(library: Option<&'static Module>) => library.map(registry::unregister).ok_or(INVALID_HANDLE);
    cudaLibraryGetKernel(kernel: Out<usize>, library: Option<&'static Module>, name: *const c_char) => {
        let symbol = named(library, name, true)?;
        caller.on(DEVICE.get(), |turn| turn.function(&symbol).map(drop))?;
        kernel.set(Arc::as_ptr(&symbol).addr()).map(|()| registry::register(Arc::as_ptr(&symbol).addr(), symbol))
    };
    cudaLibraryGetGlobal(address: Out<usize>, size: Out<usize>, library: Option<&'static Module>, name: *const c_char) => {
        let (start, len) = caller.variable(DEVICE.get(), &named(library, name, false)?)?;
        address.offer(start);
        size.offer(len);
        Ok(())
    };
}

/// The same symbol each time, so that each GPU is asked for it once.
fn named(library: Option<&'static Module>, name: *const c_char, is_kernel: bool) -> Outcome<Arc<Symbol>> {
    require(!name.is_null(), INVALID_VALUE)?;
    let symbol = symbol(library.ok_or(INVALID_HANDLE)?, name, is_kernel);
    Ok(Arc::clone(lock(&NAMED).entry((symbol.module.key(), symbol.name.clone())).or_insert_with(|| symbol.into())))
}

pub(super) fn registered_variable(caller: &Caller, on_host: usize) -> Outcome<(usize, usize)> {
    caller.variable(DEVICE.get(), &registry::find(on_host, false).ok_or(INVALID_SYMBOL)?)
}
