//! The functions of `rdma/rsocket.h`, found at run time.
#![allow(unsafe_code)]

use std::error::Error;
use std::ffi::{c_int, c_void};
use std::io;
use std::sync::LazyLock;

use libc::{nfds_t, pollfd, sockaddr, socklen_t};
use libloading::Library;

use super::unavailable;

pub(super) const SOL_RDMA: c_int = 0x10000;
pub(super) const RDMA_SQSIZE: c_int = 0;

pub(super) type GiveAddress = unsafe extern "C" fn(c_int, *const sockaddr, socklen_t) -> c_int;
pub(super) type TakeAddress = unsafe extern "C" fn(c_int, *mut sockaddr, *mut socklen_t) -> c_int;

pub(super) struct Rsockets {
    pub(super) rsocket: unsafe extern "C" fn(c_int, c_int, c_int) -> c_int,
    pub(super) rbind: GiveAddress,
    pub(super) rlisten: unsafe extern "C" fn(c_int, c_int) -> c_int,
    pub(super) raccept: TakeAddress,
    pub(super) rconnect: GiveAddress,
    pub(super) rgetsockname: TakeAddress,
    pub(super) rsend: unsafe extern "C" fn(c_int, *const c_void, usize, c_int) -> isize,
    pub(super) rrecv: unsafe extern "C" fn(c_int, *mut c_void, usize, c_int) -> isize,
    pub(super) rpoll: unsafe extern "C" fn(*mut pollfd, nfds_t, c_int) -> c_int,
    pub(super) rfcntl: unsafe extern "C" fn(c_int, c_int, ...) -> c_int,
    pub(super) rsetsockopt: unsafe extern "C" fn(c_int, c_int, c_int, *const c_void, socklen_t) -> c_int,
    pub(super) rgetsockopt: unsafe extern "C" fn(c_int, c_int, c_int, *mut c_void, *mut socklen_t) -> c_int,
    pub(super) rclose: unsafe extern "C" fn(c_int) -> c_int,
    _library: Library,
}

/// The library stays loaded, since it runs threads of its own.
pub(super) fn rsockets() -> io::Result<&'static Rsockets> {
    static LOADED: LazyLock<Result<Rsockets, libloading::Error>> = LazyLock::new(load);
    LOADED.as_ref().map_err(|error| {
        let cause = error.source().unwrap_or(error);
        unavailable(format!("RDMA needs librdmacm ({cause}); install the package librdmacm1 or rdma-core"))
    })
}

fn load() -> Result<Rsockets, libloading::Error> {
    // SAFETY: librdmacm may be loaded at any time. Each field has the type that rsocket.h gives its function, and is
    // kept beside the library.
    unsafe {
        let library = Library::new("librdmacm.so.1")?;
        Ok(Rsockets {
            rsocket: *library.get("rsocket")?,
            rbind: *library.get("rbind")?,
            rlisten: *library.get("rlisten")?,
            raccept: *library.get("raccept")?,
            rconnect: *library.get("rconnect")?,
            rgetsockname: *library.get("rgetsockname")?,
            rsend: *library.get("rsend")?,
            rrecv: *library.get("rrecv")?,
            rpoll: *library.get("rpoll")?,
            rfcntl: *library.get("rfcntl")?,
            rsetsockopt: *library.get("rsetsockopt")?,
            rgetsockopt: *library.get("rgetsockopt")?,
            rclose: *library.get("rclose")?,
            _library: library,
        })
    }
}

/// The result of a C function that sets `errno`.
pub(super) fn checked<T: Default + PartialOrd>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}
