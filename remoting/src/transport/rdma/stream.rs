//! Streams and listeners on rsockets, which have no timeouts of their own.

use std::ffi::{c_int, c_short};
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::library::{RDMA_SQSIZE, SOL_RDMA};
use super::socket::Socket;
use super::{advice, memlock, unavailable, watchlist};
use crate::transport::{CONNECT_TIMEOUT, Listener, Stream, TICK};

/// A wait is spent awake for this long, so that a short call pays for no system call and no interrupt.
const SPIN: Duration = Duration::from_micros(100);
/// A thread of the library takes the events of new connections, and rpoll can miss them, so we look this often.
const CONNECTION_CHECK: Duration = Duration::from_millis(10);

pub(crate) fn listen(address: SocketAddr) -> io::Result<Box<dyn Listener>> {
    let socket = open(address)?;
    socket.listen(address).map_err(|cause| advice::on_using(address, cause))?;
    Ok(Box::new(socket))
}

pub(crate) fn connect(address: SocketAddr) -> io::Result<Arc<dyn Stream>> {
    let mut socket = open(address)?;
    reach(&mut socket, address).map_err(|cause| advice::on_using(address, cause))?;
    into_stream(socket)
}

/// Accepted sockets inherit these buffers. rsockets never holds small writes back, so it needs no `TCP_NODELAY`.
fn open(address: SocketAddr) -> io::Result<Socket> {
    let socket = Socket::new(address).map_err(advice::on_opening)?;
    // rsockets doubles what it is given.
    let half = (memlock::buffer_size()? / 2) as c_int;
    socket.set_option(libc::SOL_SOCKET, libc::SO_SNDBUF, half)?;
    socket.set_option(libc::SOL_SOCKET, libc::SO_RCVBUF, half)?;
    watchlist::make_room(super::socket::start_and_stop_the_thread);
    Ok(socket)
}

fn reach(socket: &mut Socket, address: SocketAddr) -> io::Result<()> {
    let start = Instant::now();
    socket.start_connecting(address)?;
    while !socket.is_ready(libc::POLLOUT)? {
        if start.elapsed() > CONNECT_TIMEOUT {
            return Err(ErrorKind::TimedOut.into());
        }
        thread::sleep(CONNECTION_CHECK);
    }
    match socket.option(libc::SOL_SOCKET, libc::SO_ERROR)? {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(code)),
    }
}

/// Only RDMA has a send queue, so a library that fell back to TCP cannot have its times recorded as RDMA's.
fn into_stream(socket: Socket) -> io::Result<Arc<dyn Stream>> {
    match socket.option(SOL_RDMA, RDMA_SQSIZE) {
        Ok(1..) => Ok(Arc::new(socket)),
        _ => Err(unavailable("librdmacm made a connection that is not RDMA; check `rdma link` at both ends")),
    }
}

fn would_block<T>(result: &io::Result<T>) -> bool {
    result.as_ref().is_err_and(|cause| cause.kind() == ErrorKind::WouldBlock)
}

/// Repeats an attempt that would block for up to a [`TICK`]. `rest` is told how long that has taken so far.
fn persist<T>(mut attempt: impl FnMut() -> io::Result<T>, rest: impl Fn(Duration) -> io::Result<()>) -> io::Result<T> {
    let mut start = None;
    loop {
        let result = attempt();
        if !would_block(&result) {
            return result;
        }
        match start.get_or_insert_with(Instant::now).elapsed() {
            waited if waited >= TICK => return result,
            waited => rest(waited)?,
        }
    }
}

fn spin_or_sleep(socket: &Socket, events: c_short, waited: Duration) -> io::Result<()> {
    if waited < SPIN { Ok(()) } else { socket.wait(events, TICK - waited) }
}

impl Stream for Socket {
    fn send(&self, bytes: &[u8]) -> io::Result<usize> {
        persist(|| self.try_send(bytes), |waited| spin_or_sleep(self, libc::POLLOUT, waited))
    }

    fn receive(&self, into: &mut [u8]) -> io::Result<usize> {
        persist(|| self.try_receive(into), |waited| spin_or_sleep(self, libc::POLLIN, waited))
    }

    fn receive_now(&self, into: &mut [u8]) -> io::Result<usize> {
        self.try_receive(into)
    }
}

impl Listener for Socket {
    fn address(&self) -> io::Result<SocketAddr> {
        self.local_address()
    }

    fn accept(&self) -> io::Result<(Arc<dyn Stream>, SocketAddr)> {
        let nap = |_| {
            thread::sleep(CONNECTION_CHECK);
            Ok(())
        };
        let (socket, peer) = persist(|| self.try_accept(), nap)?;
        Ok((into_stream(socket)?, peer))
    }
}
