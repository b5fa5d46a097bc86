//! What a device says of itself.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A device's name.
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

/// What a program can ask about a GPU.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names are CUDA's")]
pub struct Properties {
    pub description: Description,
    pub driver_version: i32,
    pub uuid: [u8; 16],
    /// The bytes that a client may have of it.
    pub memory: usize,
    /// By the driver's numbers.
    pub attributes: Vec<Option<i32>>,
}

impl Properties {
    /// Zero if the driver does not know it.
    pub fn attribute(&self, number: usize) -> i32 {
        self.attributes.get(number).copied().flatten().unwrap_or(0)
    }

    /// How many threads it runs at once: its multiprocessors times the threads of each.
    pub fn resident_threads(&self) -> usize {
        self.attribute(16) as usize * self.attribute(39) as usize
    }
}
