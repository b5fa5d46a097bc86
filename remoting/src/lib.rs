//! An API-remoting layer for CUDA, in the manner of rCUDA, built to be measured.
//!
//! An application calls a [`Context`]. A [`Device`] gives one on this machine, and a [`Client`] is one whose device
//! is behind a [`Server`]. Both keep to the rules in [`conformance`]. Launches go out without waiting, and copies are
//! pipelined in chunks. CUDA and RDMA are loaded at run time, so the program starts without either.
//!
//! The crate `rgpusim-cudart` puts CUDA's runtime interface on the client, and [`program`] has what it shares with `exec`.
//!
//! The server trusts nothing that it reads: a bad client loses its own connection and harms no other.
//!
//! This crate knows nothing of the simulator.

mod api;
mod c_output;
mod call;
mod channel;
mod client;
#[cfg(feature = "server")]
pub mod conformance;
mod description;
#[cfg(feature = "server")]
mod device;
mod error;
mod handles;
mod memory;
mod pause;
pub mod program;
mod protocol;
mod region;
mod routine;
#[cfg(feature = "server")]
mod server;
mod terms;
mod token;
mod transport;

pub use api::{Context, Transfer};
pub use c_output::flush_c_output;
pub use call::{Answer, Call, Function, Launch, Point};
pub use client::{Client, Design, Endpoint, HostRows, Returns, Site};
pub use description::{Description, Properties};
#[cfg(feature = "server")]
pub use device::{Device, Guard};
pub use error::{Error, Result};
pub use pause::pause;
pub use protocol::Timing;
pub use region::Region;
pub use routine::Routine;
#[cfg(feature = "server")]
pub use server::{Background, Limits, Server, WorkerCommand, work};
pub use terms::{Buffer, Direction, Event, HostBuffer, Kernel, LONGEST_KERNEL, Memory, StreamId};
pub use token::Token;
pub use transport::Transport;
