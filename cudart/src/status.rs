//! CUDA's error codes, which the runtime and the driver share, and the end of a program that cannot go on.

use std::ffi::CStr;
use std::fmt::Display;
use std::io::{self, Write};

use rgpusim_remoting::flush_c_output;
use rgpusim_remoting::program::CANNOT_RUN;

pub(crate) type Status = i32;
pub(crate) type Outcome<T = ()> = Result<T, Status>;

pub(crate) const INVALID_VALUE: Status = 1;
pub(crate) const OUT_OF_MEMORY: Status = 2;
pub(crate) const NOT_INITIALISED: Status = 3;
pub(crate) const INVALID_CONFIGURATION: Status = 9;
pub(crate) const INVALID_PITCH: Status = 12;
pub(crate) const INVALID_SYMBOL: Status = 13;
pub(crate) const INVALID_DIRECTION: Status = 21;
pub(crate) const MISSING_CONFIGURATION: Status = 52;
pub(crate) const INVALID_FUNCTION: Status = 98;
pub(crate) const INVALID_DEVICE: Status = 101;
pub(crate) const NO_PEER_ACCESS: Status = 217;
pub(crate) const INVALID_HANDLE: Status = 400;
pub(crate) const NOT_READY: Status = 600;
pub(crate) const OUT_OF_RESOURCES: Status = 701;
pub(crate) const PEER_NOT_ENABLED: Status = 705;
pub(crate) const ALREADY_REGISTERED: Status = 712;
pub(crate) const NOT_REGISTERED: Status = 713;

/// Whether it leaves the device's context unusable.
pub(crate) fn is_sticky(status: Status) -> bool {
    matches!(status, 214 | 700 | 702 | 710 | 714..=719 | 999)
}

pub(crate) fn require(holds: bool, otherwise: Status) -> Outcome {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// Its name and its description.
pub(crate) fn words(status: Status) -> (&'static CStr, &'static CStr) {
    match status {
        0 => (c"cudaSuccess", c"no error"),
        1 => (c"cudaErrorInvalidValue", c"invalid argument"),
        2 => (c"cudaErrorMemoryAllocation", c"out of memory"),
        3 => (c"cudaErrorInitializationError", c"initialization error"),
        9 => (c"cudaErrorInvalidConfiguration", c"invalid configuration argument"),
        12 => (c"cudaErrorInvalidPitchValue", c"invalid pitch argument"),
        13 => (c"cudaErrorInvalidSymbol", c"invalid device symbol"),
        21 => (c"cudaErrorInvalidMemcpyDirection", c"invalid copy direction for memcpy"),
        52 => (c"cudaErrorMissingConfiguration", c"the launch has no configuration"),
        98 => (c"cudaErrorInvalidDeviceFunction", c"invalid device function"),
        100 => (c"cudaErrorNoDevice", c"no device was found"),
        101 => (c"cudaErrorInvalidDevice", c"invalid device ordinal"),
        200 => (c"cudaErrorInvalidKernelImage", c"the kernel image is invalid"),
        209 => (c"cudaErrorNoKernelImageForDevice", c"the program has no kernel image for this GPU"),
        214 => (c"cudaErrorECCUncorrectable", c"uncorrectable ECC error"),
        215 => (c"cudaErrorUnsupportedLimit", c"the GPU has no such limit"),
        217 => (c"cudaErrorPeerAccessUnsupported", c"these devices have no peer access"),
        218 => (c"cudaErrorInvalidPtx", c"the PTX does not compile"),
        222 => (c"cudaErrorUnsupportedPtxVersion", c"the PTX is too new for the server's driver"),
        400 => (c"cudaErrorInvalidResourceHandle", c"invalid resource handle"),
        500 => (c"cudaErrorSymbolNotFound", c"named symbol not found"),
        600 => (c"cudaErrorNotReady", c"device not ready"),
        700 => (c"cudaErrorIllegalAddress", c"an illegal memory access was encountered"),
        701 => (c"cudaErrorLaunchOutOfResources", c"too many resources requested for launch"),
        702 => (c"cudaErrorLaunchTimeout", c"the launch timed out"),
        705 => (c"cudaErrorPeerAccessNotEnabled", c"peer access is not enabled"),
        710 => (c"cudaErrorAssert", c"device-side assert triggered"),
        712 => (c"cudaErrorHostMemoryAlreadyRegistered", c"the memory is registered already"),
        713 => (c"cudaErrorHostMemoryNotRegistered", c"the memory is not registered"),
        714 => (c"cudaErrorHardwareStackError", c"hardware stack error"),
        715 => (c"cudaErrorIllegalInstruction", c"illegal instruction"),
        716 => (c"cudaErrorMisalignedAddress", c"misaligned address"),
        717 => (c"cudaErrorInvalidAddressSpace", c"wrong address space"),
        718 => (c"cudaErrorInvalidPc", c"invalid program counter"),
        719 => (c"cudaErrorLaunchFailure", c"unspecified launch failure"),
        801 => (c"cudaErrorNotSupported", c"operation not supported"),
        999 => (c"cudaErrorUnknown", c"unknown error"),
        _ => (c"unrecognized error code", c"unrecognized error code"),
    }
}

pub(crate) fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "rgpusim: {text}");
}

/// Runs none of the program's handlers, which would call us again.
#[allow(unsafe_code)]
pub(crate) fn stop(cause: impl Display) -> ! {
    flush_c_output();
    note(cause);
    // SAFETY: it has no conditions.
    unsafe { libc::_exit(CANNOT_RUN.into()) }
}
