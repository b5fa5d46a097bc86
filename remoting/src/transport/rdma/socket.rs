//! An rsocket that never blocks unless asked to. The library lets one thread send while others send or receive.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_short};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::mpsc;
use std::time::Duration;
use std::{io, thread};

use socket2::SockAddr;

use super::library::{GiveAddress, Rsockets, TakeAddress, checked, rsockets};
use super::timer;
use super::watchlist::Place;

/// How long a close waits for the peer to take what was sent.
const LINGER: Duration = Duration::from_secs(1);
const BACKLOG: c_int = 128;
const OPTION_LEN: libc::socklen_t = size_of::<c_int>() as _;

pub(super) struct Socket {
    library: &'static Rsockets,
    /// Open until the drop.
    fd: c_int,
    place: Option<Place>,
}

impl Socket {
    /// A socket of the same family as `address`.
    pub(super) fn new(address: SocketAddr) -> io::Result<Self> {
        let (library, family) = (rsockets()?, if address.is_ipv4() { libc::AF_INET } else { libc::AF_INET6 });
        // SAFETY: the call takes no pointer.
        Self::adopt(library, checked(unsafe { (library.rsocket)(family, libc::SOCK_STREAM, 0) })?, None)
    }

    fn adopt(library: &'static Rsockets, fd: c_int, place: Option<Place>) -> io::Result<Self> {
        let socket = Self { library, fd, place };
        // SAFETY: the socket is open, and `F_SETFL` takes one int.
        checked(unsafe { (library.rfcntl)(fd, libc::F_SETFL, libc::O_NONBLOCK) })?;
        Ok(socket)
    }

    pub(super) fn set_option(&self, level: c_int, name: c_int, value: c_int) -> io::Result<()> {
        // SAFETY: the socket is open, and the value has the length given.
        checked(unsafe { (self.library.rsetsockopt)(self.fd, level, name, (&raw const value).cast(), OPTION_LEN) })
            .map(drop)
    }

    pub(super) fn option(&self, level: c_int, name: c_int) -> io::Result<c_int> {
        let (mut value, mut len): (c_int, _) = (0, OPTION_LEN);
        // SAFETY: the socket is open, and the value has the length given.
        checked(unsafe { (self.library.rgetsockopt)(self.fd, level, name, (&raw mut value).cast(), &mut len) })?;
        Ok(value)
    }

    pub(super) fn listen(&self, address: SocketAddr) -> io::Result<()> {
        self.give_address(self.library.rbind, address)?;
        // SAFETY: the socket is open.
        checked(unsafe { (self.library.rlisten)(self.fd, BACKLOG) }).map(drop)
    }

    /// Whether the connection is still under way.
    pub(super) fn start_connecting(&mut self, address: SocketAddr) -> io::Result<bool> {
        self.place = Some(Place::take()?);
        match self.give_address(self.library.rconnect, address) {
            Err(cause) if cause.raw_os_error() == Some(libc::EINPROGRESS) => Ok(true),
            other => other.map(|()| false),
        }
    }

    pub(super) fn try_accept(&self) -> io::Result<(Self, SocketAddr)> {
        let place = Place::take()?;
        let (fd, peer) = self.take_address(self.library.raccept)?;
        Ok((Self::adopt(self.library, fd, Some(place))?, peer.as_socket().ok_or(io::ErrorKind::InvalidData)?))
    }

    pub(super) fn local_address(&self) -> io::Result<SocketAddr> {
        Ok(self.take_address(self.library.rgetsockname)?.1.as_socket().ok_or(io::ErrorKind::InvalidData)?)
    }

    fn give_address(&self, call: GiveAddress, address: SocketAddr) -> io::Result<()> {
        let address = SockAddr::from(address);
        // SAFETY: the socket is open, and the address has the length given.
        checked(unsafe { call(self.fd, address.as_ptr().cast(), address.len()) }).map(drop)
    }

    fn take_address(&self, call: TakeAddress) -> io::Result<(c_int, SockAddr)> {
        // SAFETY: the socket is open. The call writes an address into the room that it is told of, and its length.
        unsafe { SockAddr::try_init(|address, len| checked(call(self.fd, address.cast(), len))) }
    }

    pub(super) fn try_send(&self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: the socket is open, and the bytes are copied before the call returns.
        checked(unsafe { (self.library.rsend)(self.fd, bytes.as_ptr().cast(), bytes.len(), 0) })
            .map(isize::cast_unsigned)
    }

    pub(super) fn try_receive(&self, into: &mut [u8]) -> io::Result<usize> {
        // SAFETY: the socket is open, and the call writes at most the length given.
        checked(unsafe { (self.library.rrecv)(self.fd, into.as_mut_ptr().cast(), into.len(), 0) })
            .map(isize::cast_unsigned)
    }

    /// Whether one of these `poll` events, or an error, has come.
    pub(super) fn is_ready(&self, events: c_short) -> io::Result<bool> {
        self.poll(&mut [watch(self.fd, events)], 0)
    }

    /// Sleeps until a connected socket is ready or the time is over.
    pub(super) fn wait(&self, events: c_short, time: Duration) -> io::Result<()> {
        // When its own timeout ends, rpoll miscounts its waiters (rdma-core 56), and later calls spin with no timeout.
        self.poll(&mut [watch(self.fd, events), watch(timer::readable_after(time)?, libc::POLLIN)], -1).map(drop)
    }

    fn poll(&self, watched: &mut [libc::pollfd], timeout: c_int) -> io::Result<bool> {
        // SAFETY: the descriptors are open, and there are as many as the call is told.
        Ok(checked(unsafe { (self.library.rpoll)(watched.as_mut_ptr(), watched.len() as _, timeout) })? > 0)
    }
}

/// The library's thread starts for a connection that is under way, here to a port that nobody can have, and stops when that closes.
pub(super) fn start_and_stop_the_thread() -> io::Result<bool> {
    let nowhere = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
    Socket::new(nowhere)?.start_connecting(nowhere)
}

fn watch(fd: c_int, events: c_short) -> libc::pollfd {
    libc::pollfd { fd, events, revents: 0 }
}

impl Drop for Socket {
    /// rclose waits until all is delivered, which a frozen peer can put off for ever, so another thread calls it.
    fn drop(&mut self) {
        let (rclose, fd, (closing, closed)) = (self.library.rclose, self.fd, mpsc::channel::<()>());
        // SAFETY: the socket is open, nothing else can use it now, and only one of the two calls below happens.
        let close = move || unsafe { rclose(fd) };
        let place = self.place.take();
        match thread::Builder::new().spawn(move || (close(), drop(place), drop(closing))) {
            Ok(_) => _ = closed.recv_timeout(LINGER),
            Err(_) => _ = close(),
        }
    }
}
