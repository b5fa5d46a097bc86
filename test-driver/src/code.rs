//! Values of `CUresult`.

#![expect(missing_docs, reason = "the names are CUDA's")]

use std::ffi::CStr;

macro_rules! codes {
    ($($name:ident = $value:literal,)*) => {
        $(pub const $name: u32 = $value;)*

        pub(crate) fn name(code: u32) -> Option<&'static CStr> {
            let name = match code {
                $($name => concat!("CUDA_ERROR_", stringify!($name), "\0"),)*
                _ => return None,
            };
            CStr::from_bytes_with_nul(name.as_bytes()).ok()
        }
    };
}

codes! {
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    STUB_LIBRARY = 34,
    DEVICE_UNAVAILABLE = 46,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    INVALID_IMAGE = 200,
    NO_BINARY_FOR_GPU = 209,
    UNSUPPORTED_LIMIT = 215,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
    NOT_READY = 600,
    ILLEGAL_ADDRESS = 700,
    LAUNCH_OUT_OF_RESOURCES = 701,
    ASSERT = 710,
    LAUNCH_FAILED = 719,
}

pub(crate) type Outcome = Result<(), u32>;

/// Whether the error ends its context.
pub(crate) fn is_sticky(code: u32) -> bool {
    matches!(code, ILLEGAL_ADDRESS | LAUNCH_OUT_OF_RESOURCES | ASSERT | LAUNCH_FAILED)
}

pub(crate) fn require(condition: bool, code: u32) -> Outcome {
    if condition { Ok(()) } else { Err(code) }
}
