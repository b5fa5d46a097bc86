//! What the network carried.

use crate::Track;

/// A node's ports or a leaf switch's uplink, in one direction, over a run.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct LinkUse {
    /// Which link.
    pub track: Track,
    /// The bytes a second that it can carry.
    pub capacity: f64,
    /// Of copies, exchanges and migrations. Calls carry none.
    pub bytes: f64,
    /// Those of them in the measuring window.
    pub window_bytes: f64,
}
