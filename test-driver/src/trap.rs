//! Turns a kernel's segmentation fault into `ILLEGAL_ADDRESS`.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::{mem, ptr};

use crate::code;

/// Jumps out of the running kernel, whose launch then gives the code.
pub(crate) type Abandon = unsafe extern "C" fn(u32) -> !;

/// The thread that is in a kernel, or 0. A signal handler cannot safely use a library's thread-locals.
static THREAD: AtomicUsize = AtomicUsize::new(0);
static ABANDON: AtomicUsize = AtomicUsize::new(0);
/// Ours stays installed, since changing it for each kernel would cost two system calls.
static FORMER_HANDLER: OnceLock<libc::sigaction> = OnceLock::new();

/// Only one kernel may run at a time.
pub(crate) fn guard(abandon: Abandon, kernel: impl FnOnce() -> u32) -> u32 {
    FORMER_HANDLER.get_or_init(install);
    ABANDON.store(abandon as usize, SeqCst);
    THREAD.store(this_thread(), SeqCst);
    let code = kernel();
    THREAD.store(0, SeqCst);
    code
}

fn this_thread() -> usize {
    // SAFETY: it has no conditions.
    unsafe { libc::pthread_self() as usize }
}

fn install() -> libc::sigaction {
    // SAFETY: zeros are a valid `sigaction`, and the handler has the type that its flags ask for.
    unsafe {
        let [mut ours, mut former]: [libc::sigaction; 2] = mem::zeroed();
        ours.sa_sigaction = on_fault as extern "C" fn(c_int) as usize;
        // The handler jumps away, and would otherwise leave the signal blocked.
        ours.sa_flags = libc::SA_NODEFER | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGSEGV, &ours, &mut former);
        former
    }
}

extern "C" fn on_fault(signal: c_int) {
    if THREAD.load(SeqCst) == this_thread() {
        // SAFETY: `guard` stored an `Abandon`, and the jump skips only this frame and the kernel's.
        unsafe { mem::transmute::<usize, Abandon>(ABANDON.load(SeqCst))(code::ILLEGAL_ADDRESS) }
    }
    if let Some(former) = FORMER_HANDLER.get() {
        // SAFETY: it was the process's handler. The fault comes again on return, and goes to it.
        unsafe { libc::sigaction(signal, former, ptr::null_mut()) };
    }
}
