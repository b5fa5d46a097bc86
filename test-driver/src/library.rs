//! A program's kernels and variables, compiled for the CPU with the headers in `cpu/`.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::{fs, slice};

use tempfile::NamedTempFile;

use crate::code::{Outcome, require};
use crate::device::SHARED_PER_BLOCK;
use crate::trap::{self, Abandon};

/// Runs one thread of a kernel.
pub(crate) type Call = unsafe extern "C" fn();

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Shape {
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    pub(crate) shared_bytes: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Parameter {
    pub(crate) offset: usize,
    pub(crate) size: usize,
}

pub(crate) enum Body {
    Empty,
    Work,
    Scramble,
    Compiled(Arc<Library>, Call),
}

pub(crate) struct Function {
    pub(crate) body: Body,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) most_shared_bytes: u32,
    /// The share of the cache that it wants as shared memory, in percent, or -1.
    pub(crate) carveout: i32,
}

impl Function {
    pub(crate) fn new(body: Body, parameters: Vec<Parameter>) -> Self {
        Self { body, parameters, most_shared_bytes: SHARED_PER_BLOCK, carveout: -1 }
    }
}

#[repr(C)]
struct Launch {
    call: Call,
    shape: Shape,
    arguments: *const u8,
    argument_bytes: usize,
}

/// A table ends with a null name.
#[repr(C)]
struct Row<T> {
    name: *const c_char,
    value: T,
}

#[repr(C)]
struct Kernel {
    call: Option<Call>,
    parameters: *const Parameter,
    parameter_count: usize,
}

#[repr(C)]
struct Variable {
    address: usize,
    size: usize,
}

pub(crate) struct Library {
    run: unsafe extern "C" fn(&Launch) -> u32,
    abandon: Abandon,
    free_stacks: unsafe extern "C" fn(),
    loaded: libloading::Library,
}

impl Library {
    /// Loads a copy of the file, so that each module has variables of its own.
    pub(crate) fn load(path: &Path) -> Arc<Self> {
        let copy = NamedTempFile::new().expect("there is a temporary folder");
        fs::copy(path, &copy).expect("TEST_DRIVER_KERNELS names a file");
        // SAFETY: the library has no constructors, and the types are those of `block.h`.
        unsafe {
            let loaded = libloading::Library::new(copy.path()).expect("TEST_DRIVER_KERNELS names a library");
            Arc::new(Self {
                run: export(&loaded, "test_driver_run"),
                abandon: export(&loaded, "test_driver_abandon"),
                free_stacks: export(&loaded, "test_driver_free_stacks"),
                loaded,
            })
        }
    }

    pub(crate) fn kernels(self: &Arc<Self>) -> Vec<(String, Function)> {
        // SAFETY: the layout is that of `table.h`.
        unsafe {
            self.table("test_driver_kernels", |kernel: &Kernel| {
                let body = Body::Compiled(Arc::clone(self), kernel.call.expect("a kernel has a body"));
                Function::new(body, slice::from_raw_parts(kernel.parameters, kernel.parameter_count).to_vec())
            })
        }
    }

    pub(crate) fn variables(&self) -> Vec<(String, Range<usize>)> {
        // SAFETY: the layout is that of `table.h`.
        unsafe { self.table("test_driver_variables", |&Variable { address, size }| address..address + size) }
    }

    /// `call` must be this library's, with its arguments, and no other kernel may be running.
    pub(crate) unsafe fn run(&self, call: Call, shape: Shape, arguments: &[u8]) -> Outcome {
        let launch = Launch { call, shape, arguments: arguments.as_ptr(), argument_bytes: arguments.len() };
        // SAFETY: the caller's promise. The kernel is the user's own code, and is trusted as any test is.
        let code = trap::guard(self.abandon, || unsafe { (self.run)(&launch) });
        require(code == 0, code)
    }

    unsafe fn table<T, U>(&self, name: &str, read: impl Fn(&T) -> U) -> Vec<(String, U)> {
        // SAFETY: the caller gives the type of the rows.
        unsafe {
            let first: *const Row<T> = export(&self.loaded, name);
            let rows = (0..).map(|index| &*first.add(index)).take_while(|row| !row.name.is_null());
            rows.map(|row| (CStr::from_ptr(row.name).to_string_lossy().into_owned(), read(&row.value))).collect()
        }
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: none of its kernels is running or will run.
        unsafe { (self.free_stacks)() }
    }
}

unsafe fn export<T: Copy>(library: &libloading::Library, name: &str) -> T {
    // SAFETY: the caller gives the right type.
    *unsafe { library.get(name) }.expect("`build_kernels` built the library")
}
