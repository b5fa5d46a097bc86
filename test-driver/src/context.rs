//! One context: its memory, its modules and its streams.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::device::DEFAULT_LIMITS;
use crate::heap::Heap;
use crate::library::Function;
use crate::module::Module;
use crate::streams::Streams;

pub(crate) struct Context {
    pub(crate) ordinal: u32,
    pub(crate) device: Heap,
    pub(crate) pinned: Heap,
    pub(crate) modules: BTreeMap<usize, Module>,
    pub(crate) functions: BTreeMap<usize, Function>,
    pub(crate) streams: Streams,
    pub(crate) limits: [usize; DEFAULT_LIMITS.len()],
    pub(crate) sticky_error: Option<u32>,
}

impl Context {
    pub(crate) fn new(handle: usize, ordinal: u32) -> Self {
        Self {
            ordinal,
            device: Heap::default(),
            pinned: Heap::default(),
            modules: BTreeMap::new(),
            functions: BTreeMap::new(),
            streams: Streams::new(handle),
            limits: DEFAULT_LIMITS,
            sticky_error: None,
        }
    }

    /// The allocation or variable that a device address is in.
    pub(crate) fn find(&self, address: usize) -> Option<Range<usize>> {
        let mut variables = self.modules.values().flat_map(|module| module.variables.values());
        self.device.find(address).or_else(|| variables.find(|variable| variable.contains(&address)).cloned())
    }

    pub(crate) fn module(&self, handle: usize) -> &Module {
        self.modules.get(&handle).expect("the module is not the current context's")
    }

    pub(crate) fn function(&mut self, handle: usize) -> &mut Function {
        self.functions.get_mut(&handle).expect("the kernel is not the current context's")
    }

    pub(crate) fn runs_a_program(&self) -> bool {
        self.modules.values().any(|module| module.library.is_some())
    }

    pub(crate) fn fail(&mut self, code: u32) {
        self.sticky_error = Some(code);
        self.streams.clear();
    }
}
