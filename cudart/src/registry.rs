//! The modules, kernels and variables that a program has registered, each by its address on the host.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// It is filled before `main`, when no server need be there.
static SYMBOLS: Mutex<BTreeMap<usize, Arc<Symbol>>> = Mutex::new(BTreeMap::new());

/// A fat binary. It is never freed, so its address is its handle.
pub(crate) struct Module {
    pub(crate) image: &'static [u8],
}

impl Module {
    pub(crate) fn key(&'static self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

/// A kernel or a variable.
pub(crate) struct Symbol {
    pub(crate) module: &'static Module,
    pub(crate) name: String,
    pub(crate) is_kernel: bool,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A template's kernel is in every module that launches it, and any will do.
pub(crate) fn register(address: usize, symbol: Arc<Symbol>) {
    lock(&SYMBOLS).entry(address).or_insert(symbol);
}

pub(crate) fn unregister(module: &'static Module) {
    lock(&SYMBOLS).retain(|_, symbol| symbol.module.key() != module.key());
}

pub(crate) fn find(address: usize, is_kernel: bool) -> Option<Arc<Symbol>> {
    lock(&SYMBOLS).get(&address).filter(|symbol| symbol.is_kernel == is_kernel).cloned()
}

pub(crate) fn variables() -> Vec<Arc<Symbol>> {
    lock(&SYMBOLS).values().filter(|symbol| !symbol.is_kernel).cloned().collect()
}
