//! TCP.

use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;

use rustix::net::{self, RecvFlags, SendFlags};
use socket2::SockRef;

use super::{CONNECT_TIMEOUT, Listener, Stream, TICK};

/// In a program of C, the signal of a broken connection would end it without a word.
#[cfg(target_os = "linux")]
const SEND_FLAGS: SendFlags = SendFlags::NOSIGNAL;
#[cfg(not(target_os = "linux"))]
const SEND_FLAGS: SendFlags = SendFlags::empty();

pub(super) fn listen(address: SocketAddr) -> io::Result<Box<dyn Listener>> {
    let listener = TcpListener::bind(address)?;
    SockRef::from(&listener).set_read_timeout(Some(TICK))?;
    Ok(Box::new(listener))
}

pub(super) fn connect(address: SocketAddr) -> io::Result<Arc<dyn Stream>> {
    prepare(TcpStream::connect_timeout(&address, CONNECT_TIMEOUT)?)
}

fn prepare(stream: TcpStream) -> io::Result<Arc<dyn Stream>> {
    // Otherwise a small write waits for the last one's acknowledgement, which can take 40 ms.
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(TICK))?;
    stream.set_write_timeout(Some(TICK))?;
    Ok(Arc::new(OwnedFd::from(stream)))
}

impl Listener for TcpListener {
    fn address(&self) -> io::Result<SocketAddr> {
        self.local_addr()
    }

    fn accept(&self) -> io::Result<(Arc<dyn Stream>, SocketAddr)> {
        let (stream, peer) = TcpListener::accept(self)?;
        Ok((prepare(stream)?, peer))
    }
}

/// Any socket of the kernel's.
impl Stream for OwnedFd {
    fn send(&self, bytes: &[u8]) -> io::Result<usize> {
        Ok(net::send(self, bytes, SEND_FLAGS)?)
    }

    fn send_both(&self, parts: [&[u8]; 2]) -> io::Result<usize> {
        Ok(net::sendmsg(self, &parts.map(io::IoSlice::new), &mut Default::default(), SEND_FLAGS)?)
    }

    fn receive(&self, into: &mut [u8]) -> io::Result<usize> {
        Ok(net::recv(self, into, RecvFlags::empty())?.0)
    }

    fn receive_now(&self, into: &mut [u8]) -> io::Result<usize> {
        Ok(net::recv(self, into, RecvFlags::DONTWAIT)?.0)
    }

    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        Some(self.as_fd())
    }
}
