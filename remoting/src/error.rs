//! Why a call failed.

use serde::{Deserialize, Serialize};

/// The result of a call.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed. It crosses the wire as it is.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Error {
    /// This machine lacks the device or transport. The text says what is missing and what to try.
    #[error("{0}")]
    Unavailable(String),
    /// The call named something that does not exist, or is past a limit. Nothing has changed.
    #[error("{0}")]
    Refused(String),
    /// The device failed, with CUDA's code.
    #[error("the device failed: {1}")]
    Device(u32, String),
    /// The peer is gone, silent, or does not keep to the protocol.
    #[error("{0}")]
    Connection(String),
    /// Bytes or times came back wrong.
    #[error("{0}")]
    Wrong(String),
}
