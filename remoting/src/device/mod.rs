//! The devices that execute calls: CUDA, and a stand-in on the host.

mod cuda;
mod guard;
mod host;
mod timeshare;

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use self::guard::check_range;
pub use self::guard::{Guard, LONGEST_KERNEL};
use crate::{Context, Result};

/// A device that serves many clients.
trait Backend: Send + Sync {
    fn describe(&self) -> Description;

    /// A context for the calling thread. The guard has checked the handles, ranges and limits of every call to it.
    fn open(&self) -> Result<Box<dyn Context>>;
}

/// What a device says of itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Description {
    /// The model.
    pub name: String,
    /// The driver and its version.
    pub driver: String,
    /// Whether this is the stand-in, and no GPU.
    pub is_stand_in: bool,
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_stand_in { f.write_str(&self.name) } else { write!(f, "{} ({})", self.name, self.driver) }
    }
}

/// A device of this machine. A clone is the same device.
#[derive(Clone)]
pub struct Device(Arc<dyn Backend>);

impl Device {
    /// The first GPU that CUDA shows.
    pub fn cuda() -> Result<Self> {
        Ok(Self(Arc::new(cuda::Cuda::new()?)))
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
        Ok(Guard::new(self.0.open()?, memory_limit))
    }
}
