//! The devices that execute calls: CUDA, and a stand-in on the host.

mod cuda;
mod guard;
mod host;
mod timeshare;

use std::sync::Arc;

pub(crate) use self::cuda::Cuda;
pub use self::guard::Guard;
use crate::{Context, Description, Properties, Result};

/// A device that serves many clients.
trait Backend: Send + Sync {
    fn describe(&self) -> Description;

    /// A context for the calling thread. The guard has checked the ranges and limits of every call to it.
    fn open(&self) -> Result<Box<dyn Context>>;

    fn as_cuda(&self) -> Option<&Cuda> {
        None
    }
}

/// A device of this machine. A clone is the same device.
#[derive(Clone)]
pub struct Device(Arc<dyn Backend>);

impl Device {
    /// The first GPU that CUDA shows.
    pub fn cuda() -> Result<Self> {
        Ok(Self(Arc::new(Cuda::new(0, None)?)))
    }

    /// The stand-in: its memory is the host's, and its kernels are timers that share the device equally.
    pub fn host() -> Self {
        Self(Arc::new(host::Host::default()))
    }

    /// What it is.
    pub fn describe(&self) -> Description {
        self.0.describe()
    }

    /// A context that may hold `memory_limit` bytes, on the device and the host together.
    pub fn open(&self, memory_limit: usize) -> Result<Guard> {
        Ok(Guard::new(self.0.open()?, memory_limit, None))
    }

    pub(crate) fn as_cuda(&self) -> Option<&Cuda> {
        self.0.as_cuda()
    }
}

impl Cuda {
    /// A context that takes a program's modules too. Those can bring the whole process down.
    pub(crate) fn open_for_programs(&self, memory_limit: usize) -> Result<Guard> {
        let resident_threads = Properties::resident_threads(&self.properties()?);
        Ok(Guard::new(self.open()?, memory_limit, Some(resident_threads)))
    }
}
