//! Byte streams between two machines.

mod rdma;
mod tcp;

use std::io;
use std::net::SocketAddr;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// How long a stream or listener waits before it gives `WouldBlock`.
pub(crate) const TICK: Duration = Duration::from_millis(250);
/// How long a client waits for a connection, and either side for the other's part of the greeting.
pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// A connection. One thread may send while another receives or sends. It closes on drop, after what was sent.
pub(crate) trait Stream: Send + Sync {
    /// Sends some of the bytes at once, or gives `WouldBlock` after a [`TICK`] in which none could go.
    fn send(&self, bytes: &[u8]) -> io::Result<usize>;

    /// The same for two parts, of which the first is not empty. Sent together, they wake the peer once.
    fn send_both(&self, [first, _]: [&[u8]; 2]) -> io::Result<usize> {
        self.send(first)
    }

    /// Receives some bytes, none if the peer has closed, or gives `WouldBlock` after a [`TICK`] in which none came.
    fn receive(&self, into: &mut [u8]) -> io::Result<usize>;

    /// The same without waiting.
    fn receive_now(&self, into: &mut [u8]) -> io::Result<usize>;

    /// Its descriptor, if another process could use that.
    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        None
    }
}

pub(crate) trait Listener: Send + Sync {
    /// The bound address, with the port that was chosen for port 0.
    fn address(&self) -> io::Result<SocketAddr>;

    /// The next connection and its peer, or `WouldBlock` after a [`TICK`] in which none came.
    fn accept(&self) -> io::Result<(Arc<dyn Stream>, SocketAddr)>;
}

/// How the bytes travel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Transport {
    /// The kernel's TCP, whatever the fabric below it.
    Tcp,
    /// RDMA through rsockets, on InfiniBand or RoCE.
    Rdma,
}

impl Transport {
    /// Its name in flags and files.
    pub fn key(self) -> &'static str {
        match self {
            Self::Tcp => "tcp",
            Self::Rdma => "rdma",
        }
    }

    /// Its name in a sentence.
    pub fn label(self) -> &'static str {
        match self {
            Self::Tcp => "TCP sockets (not RDMA, whatever the fabric)",
            Self::Rdma => "RDMA through rsockets",
        }
    }

    pub(crate) fn listen(self, address: SocketAddr) -> Result<Box<dyn Listener>> {
        let listener = match self {
            Self::Tcp => tcp::listen(address),
            Self::Rdma => rdma::listen(address),
        };
        listener.map_err(|cause| Error::Unavailable(format!("cannot listen on {address}: {cause}")))
    }

    /// Gives up after [`CONNECT_TIMEOUT`].
    pub(crate) fn connect(self, address: SocketAddr) -> io::Result<Arc<dyn Stream>> {
        match self {
            Self::Tcp => tcp::connect(address),
            Self::Rdma => rdma::connect(address),
        }
    }
}
