//! A small API-remoting layer for CUDA, in the manner of rCUDA, built to be measured.
//!
//! An application calls a [`Context`]. A [`Device`] gives one on this machine, and a [`Client`] is one whose device
//! is behind a [`Server`]. Both keep to the rules in [`conformance`]. Launches go out without waiting, and copies are
//! pipelined in chunks. CUDA and RDMA are loaded at run time, so the program starts without either.
//!
//! The server trusts nothing that it reads: a bad client loses its own connection and harms no other.
//!
//! This crate knows nothing of the simulator.

mod api;
mod channel;
mod client;
pub mod conformance;
mod device;
mod error;
mod handles;
mod memory;
mod pause;
mod protocol;
mod routine;
mod server;
mod token;
mod transport;

pub use api::{Buffer, Context, Direction, Event, HostBuffer, Kernel, Memory, Transfer};
pub use client::{Client, Endpoint, Site};
pub use device::{Description, Device, Guard, LONGEST_KERNEL};
pub use error::{Error, Result};
pub use pause::pause;
pub use routine::Routine;
pub use server::{Background, Limits, Server};
pub use token::Token;
pub use transport::Transport;
