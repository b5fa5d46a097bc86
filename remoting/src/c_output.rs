//! The standard output of C, which programs and the driver print to.

/// Writes what C's standard output holds. Flushing all streams would wait for any thread that reads one.
#[allow(unsafe_code)]
pub fn flush_c_output() {
    unsafe extern "C" {
        #[cfg_attr(target_os = "macos", link_name = "__stdoutp")]
        static mut stdout: *mut libc::FILE;
    }
    // SAFETY: the C library keeps the stream valid.
    unsafe { libc::fflush(stdout) };
}
