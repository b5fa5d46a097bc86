//! How a remoting layer treats calls.

use schemars::JsonSchema;
use serde::Deserialize;

/// The design of a remoting layer. Each has the savings of those before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Design {
    /// Every call makes a round trip.
    Blocking,
    /// Launches and their like are sent without waiting, and the client answers what it knows.
    #[default]
    Async,
    /// Those calls go in batches, sent in the background, and cost the host no more than locally.
    Batched,
    /// The server tells the client when work is done, so the client answers queries too.
    LocalQueries,
}

impl Design {
    /// From the costliest.
    pub const ALL: [Self; 4] = [Self::Blocking, Self::Async, Self::Batched, Self::LocalQueries];

    /// As files and flags spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Blocking => "blocking",
            Self::Async => "async",
            Self::Batched => "batched",
            Self::LocalQueries => "local-queries",
        }
    }

    pub(crate) fn batches(self) -> bool {
        self >= Self::Batched
    }
}
