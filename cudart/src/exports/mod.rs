//! The C interface. Its callers keep to `cuda_runtime_api.h`: every pointer is valid for what that says of it.
//!
//! Addresses and handles are `usize`.

#![allow(unsafe_code, non_snake_case, clippy::too_many_arguments)]

/// Exports functions, each as the body of a [`crate::runtime::call`]. A second name is that for programs whose threads
/// have their own default streams.
macro_rules! export {
    ($caller:ident; $($name:ident $(| $own:ident)? ($($parameters:tt)*) => $body:expr;)*) => {
        $(export!(@one $caller, $name, [$name false $(, $own true)?] ($($parameters)*) $body);)*
    };
    (@one $caller:ident, $name:ident, [$($symbol:ident $has_own_stream:literal),*] $parameters:tt $body:expr) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $symbol $parameters -> crate::status::Status {
            #[allow(unused_variables)]
            crate::runtime::call(stringify!($name), $has_own_stream, |$caller| $body)
        }
    )*};
}

mod copies;
mod devices;
mod kernels;
mod lacking;
mod memory;
mod modules;
mod streams;

use crate::status::{INVALID_VALUE, Outcome};

/// Where the caller wants a result.
#[repr(transparent)]
struct Out<T>(*mut T);

impl<T> Out<T> {
    fn check(&self) -> Outcome {
        if self.0.is_null() { Err(INVALID_VALUE) } else { Ok(()) }
    }

    fn set(&self, value: T) -> Outcome {
        // SAFETY: it is null or has room for the value.
        self.check().map(|()| unsafe { self.0.write_unaligned(value) })
    }

    /// For a result that the caller may leave out.
    fn offer(&self, value: T) {
        let _ = self.set(value);
    }
}

impl Out<u8> {
    fn set_bytes(&self, bytes: &[u8]) -> Outcome {
        // SAFETY: it is null or has room for the struct of which these are the bytes.
        self.check().map(|()| unsafe { self.0.copy_from(bytes.as_ptr(), bytes.len()) })
    }
}
