//! Calls into the driver, and their errors.

use std::ffi::CStr;
use std::{fmt, ptr};

use cudarc::driver::sys::{self, CUresult, CUstream};

use crate::Error;

/// The current context's own default stream, which blocking copies use too.
pub(super) const STREAM: CUstream = ptr::null_mut();

/// Every function that we call. cudarc panics at the first call of one that the library lacks, so we look first.
pub(super) const FUNCTIONS: &str = "cuCtxCreate_v2 cuCtxDestroy_v2 cuCtxGetLimit cuCtxGetStreamPriorityRange \
    cuCtxPopCurrent_v2 cuCtxSetCurrent cuCtxSetLimit cuCtxSynchronize cuDeviceGet cuDeviceGetAttribute \
    cuDeviceGetCount cuDeviceGetName cuDeviceGetUuid_v2 cuDeviceTotalMem_v2 cuDriverGetVersion cuEventCreate \
    cuEventDestroy_v2 cuEventElapsedTime cuEventQuery cuEventRecord cuEventSynchronize cuFuncGetAttribute \
    cuFuncSetAttribute cuGetErrorName cuInit cuLaunchKernel cuMemAllocHost_v2 cuMemAlloc_v2 cuMemFreeHost cuMemFree_v2 \
    cuMemGetInfo_v2 cuMemcpy2DAsync_v2 cuMemcpyDtoDAsync_v2 cuMemcpyDtoHAsync_v2 cuMemcpyDtoH_v2 cuMemcpyHtoDAsync_v2 \
    cuMemcpyHtoD_v2 cuMemsetD2D8Async cuMemsetD8Async cuModuleGetFunction cuModuleGetGlobal_v2 cuModuleLoadData \
    cuModuleUnload cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags cuStreamCreateWithPriority cuStreamDestroy_v2 \
    cuStreamQuery cuStreamSynchronize cuStreamWaitEvent";

/// Calls one of [`FUNCTIONS`], and gives `Result<(), Failure>`.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        super::driver::check(stringify!($function), cudarc::driver::sys::$function($($argument),*))
    };
}
pub(super) use call;

/// The same for a function that cudarc lacks, or that takes a number which its enums may lack. The arguments must have
/// the function's own types.
macro_rules! numbered {
    ($function:ident($($argument:expr),*)) => {{
        let function = cudarc::driver::sys::culib().get(stringify!($function)).expect("it was looked for at the start");
        let function: unsafe extern "C" fn($(super::driver::inferred!($argument)),*) -> _ = *function;
        super::driver::check(stringify!($function), function($($argument),*))
    }};
}
macro_rules! inferred {
    ($argument:expr) => {
        _
    };
}
pub(super) use {inferred, numbered};

/// A call that failed.
pub(super) struct Failure {
    function: &'static str,
    /// Newer drivers have codes that cudarc's enum lacks, so the driver names it and `Debug` must not.
    code: CUresult,
}

pub(super) fn check(function: &'static str, code: CUresult) -> Result<(), Failure> {
    if code == CUresult::CUDA_SUCCESS { Ok(()) } else { Err(Failure { function, code }) }
}

impl Failure {
    pub(super) fn is(&self, code: CUresult) -> bool {
        self.code == code
    }

    pub(super) fn explained(&self, advice: &str) -> Error {
        Error::Device(self.code as u32, format!("{self}{advice}"))
    }

    /// The error of an allocation. Running out of memory changes nothing, and the context goes on.
    pub(super) fn of_allocation(self, len: usize, kind: &str) -> Error {
        if self.is(CUresult::CUDA_ERROR_OUT_OF_MEMORY) {
            Error::Refused(format!("CUDA has no {kind} memory left for {len} B"))
        } else {
            self.into()
        }
    }
}

/// Whether a query has found its work done.
pub(super) fn is_ready(query: Result<(), Failure>) -> Result<bool, Failure> {
    query
        .map(|()| true)
        .or_else(|failure| if failure.is(CUresult::CUDA_ERROR_NOT_READY) { Ok(false) } else { Err(failure) })
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut name = ptr::null();
        // SAFETY: the library is loaded, since a call failed. It sets `name` to a static string or leaves it null.
        let name = unsafe {
            let _ = sys::cuGetErrorName(self.code, &mut name);
            if name.is_null() { c"an error" } else { CStr::from_ptr(name) }
        };
        write!(f, "{} gave {} ({})", self.function, name.to_string_lossy(), self.code as u32)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.explained("")
    }
}
