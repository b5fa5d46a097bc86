//! What can go wrong in a simulation.

use crate::Time;

/// Why a policy's decision or allocation is impossible.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Fault(String);

impl Fault {
    /// A fault with this cause.
    pub fn new(cause: impl Into<String>) -> Self {
        Self(cause.into())
    }
}

/// Why a simulation gave no outcome.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SimError {
    /// The cluster is past a limit.
    #[error("{0}")]
    TooLarge(&'static str),
    /// A job cannot be simulated under any policy.
    #[error("job `{job}`: {cause}")]
    InvalidJob {
        /// The job's id.
        job: String,
        /// What is wrong with it.
        cause: String,
    },
    /// A change to the cluster is impossible.
    #[error("{0}")]
    InvalidChange(&'static str),
    /// The policy decided something impossible, or left jobs waiting for ever.
    #[error("the policy {policy} failed at {at} s: {fault}")]
    Policy {
        /// The policy's name.
        policy: String,
        /// The simulated time.
        at: Time,
        /// What it did.
        fault: Fault,
    },
    /// The recorded window is past its limit.
    #[error("the timeline passes the limit of {limit} slices at {at} s; choose a shorter window")]
    LongRecording {
        /// The most slices.
        limit: usize,
        /// The simulated time.
        at: Time,
    },
    /// The shares of links and GPUs did not settle.
    #[error("the shares of links and GPUs did not settle at {0} s; try a larger `model.tolerance`")]
    Unsettled(Time),
}
