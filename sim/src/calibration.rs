//! What calls and copies cost on a local GPU and through the remoting layer.

use serde::Deserialize;

use crate::{Rate, Time};

/// The costs of using a GPU, apart from the network.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Calibration {
    /// On the job's own node. These copy bandwidths are also those of each GPU's PCIe link.
    pub local: PathCosts,
    /// Through the remoting layer, with the wire's own latency taken out.
    pub remote: PathCosts,
}

impl Calibration {
    /// A calibration of these two paths.
    pub fn new(local: PathCosts, remote: PathCosts) -> Self {
        Self { local, remote }
    }
}

/// The costs of one way to reach a GPU.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PathCosts {
    /// A call that waits for its answer.
    pub sync_call: Time,
    /// A call that is sent without waiting.
    pub async_call: Time,
    /// A copy to the device.
    pub h2d: CopyCost,
    /// A copy back to the host.
    pub d2h: CopyCost,
}

/// The cost of a copy in one direction.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CopyCost {
    /// Paid once for each copy.
    pub latency: Time,
    /// The most that one transfer sustains.
    pub bandwidth: Rate,
}
