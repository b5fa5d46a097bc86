//! The client: a [`Context`] whose device is on a server.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::{Duration, Instant};

use crate::channel::{Channel, Frame, broken};
use crate::device::check_range;
use crate::handles::Handles;
use crate::memory::zeroed;
use crate::protocol::{CHUNK, Exchange, RemoteCopy, Reply, Request, chunks};
use crate::routine::Stopwatch;
use crate::transport::CONNECT_TIMEOUT;
use crate::{
    Buffer, Context, Description, Direction, Error, Event, HostBuffer, Kernel, Memory, Result, Routine, Token,
    Transfer, Transport,
};

/// A server that is busy sends a heartbeat every second, so one that is silent for this long is dead.
const PATIENCE: Duration = Duration::from_secs(5);
/// A server whose device hangs still sends heartbeats.
const LONGEST_CALL: Duration = Duration::from_secs(120);

/// Where a server is, and how to get in.
#[derive(Clone)]
pub struct Endpoint {
    /// `HOST:PORT`.
    pub address: String,
    /// What the server listens on.
    pub transport: Transport,
    /// The server's token, if it has one.
    pub token: Option<Token>,
}

/// Where a routine runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Site {
    /// On the server, beside its device.
    Local,
    /// On the client, through the remoting layer.
    Remote,
}

/// A connection to a server, which frees the client's memory when it closes.
pub struct Client {
    line: Line,
    peer: SocketAddr,
    device: Description,
    memory_limit: usize,
    /// Our own memory never meets the device, so its kind chooses the server's staging buffers.
    host_buffers: Handles<(Vec<u8>, Memory)>,
    stopwatch: Stopwatch,
}

/// A channel that names the server in its errors, and stays broken after one.
struct Line {
    address: String,
    channel: Result<Channel>,
}

impl Line {
    fn talk<T>(&mut self, talk: impl FnOnce(&mut Channel) -> Result<T>) -> Result<T> {
        let channel = self.channel.as_mut().map_err(|error| error.clone())?;
        channel.deadline = Some(Instant::now() + LONGEST_CALL);
        talk(channel).map_err(|error| match error {
            Error::Connection(cause) => {
                let error = broken(format!("lost the server at {}: {cause}", self.address));
                self.channel = Err(error.clone());
                error
            }
            other => other,
        })
    }

    /// Sends a request, and takes from its reply what `expect` finds there.
    fn ask<T>(&mut self, request: &Request, expect: fn(Reply) -> Option<T>) -> Result<T> {
        self.talk(|channel| channel.send(request).and_then(|()| reply(channel, expect)))
    }
}

fn done(reply: Reply) -> Option<()> {
    matches!(reply, Reply::Done).then_some(())
}

fn reply<T>(channel: &mut Channel, expect: fn(Reply) -> Option<T>) -> Result<T> {
    match channel.receive(CHUNK)? {
        Frame::Message(Reply::Failed(error)) => Err(error),
        Frame::Message(reply) => expect(reply).ok_or_else(out_of_turn),
        Frame::Data(_) => Err(out_of_turn()),
    }
}

fn out_of_turn() -> Error {
    broken("its reply does not answer the request")
}

impl Endpoint {
    /// A new client.
    pub fn connect(&self) -> Result<Client> {
        let Self { address, transport, token } = self;
        let unreachable = |cause: io::Error| match cause.kind() {
            io::ErrorKind::Unsupported => Error::Unavailable(format!("cannot connect to {address}: {cause}")),
            _ => broken(format!(
                "cannot reach a server at {address} over {}: {cause}; start `rgpusim serve` there, with `--listen` if \
                 it is another machine",
                transport.key()
            )),
        };
        let mut connection = Err(io::ErrorKind::NotFound.into());
        for peer in address.to_socket_addrs().map_err(unreachable)? {
            connection = connection.or_else(|_| transport.connect(peer).map(|stream| (stream, peer)));
        }
        let (stream, peer) = connection.map_err(unreachable)?;
        let mut channel = Channel::new(stream, PATIENCE);
        let (device, memory_limit) = enter(&mut channel, token.as_ref())
            .map_err(|cause| broken(format!("cannot use the server at {address}: {cause}")))?;
        let line = Line { address: address.clone(), channel: Ok(channel) };
        let (host_buffers, stopwatch) = (Handles::new("host buffer"), Stopwatch::default());
        Ok(Client { line, peer, device, memory_limit, host_buffers, stopwatch })
    }
}

fn enter(channel: &mut Channel, token: Option<&Token>) -> Result<(Description, usize)> {
    channel.deadline = Some(Instant::now() + CONNECT_TIMEOUT);
    channel.greet()?;
    let challenge = reply(channel, |reply| if let Reply::Challenge(bytes) = reply { Some(bytes) } else { None })?;
    channel.deadline = Some(Instant::now() + LONGEST_CALL);
    channel.send(&Request::Prove(token.map(|token| token.prove(&challenge))))?;
    reply(channel, |reply| match reply {
        Reply::Welcome { device, memory_limit } => Some((device, memory_limit)),
        _ => None,
    })
}

impl Client {
    /// The server's device.
    pub fn device(&self) -> &Description {
        &self.device
    }

    /// The bytes that this client may hold on the server.
    pub fn memory_limit(&self) -> usize {
        self.memory_limit
    }

    /// Whether the server was reached by a loopback address.
    pub fn is_loopback(&self) -> bool {
        self.peer.ip().to_canonical().is_loopback()
    }

    /// The time of each of so many cycles. A run holds three buffers of its larger copy, and checks what comes back.
    pub fn time(&mut self, site: Site, routine: &Routine, cycles: u32) -> Result<Vec<Duration>> {
        if site == Site::Local {
            let times = |reply| if let Reply::Times(times) = reply { Some(times) } else { None };
            let times = self.line.ask(&Request::Time(*routine, cycles), times)?;
            return if times.len() == cycles as usize { Ok(times) } else { Err(out_of_turn()) };
        }
        let mut stopwatch = std::mem::take(&mut self.stopwatch);
        let times = stopwatch.time(self, routine, cycles, Duration::MAX);
        self.stopwatch = stopwatch;
        times
    }

    /// A request and its reply, which waits for nothing on the device, as a query does.
    pub fn round_trip(&mut self) -> Result<()> {
        // The server confirms a bare exchange without asking its device, and this one has no rounds.
        self.line.ask(&Request::Bare(Exchange { up: 1, down: 1, count: 0 }), done)
    }

    /// The time of each of `count` exchanges on the bare stream: `up` bytes there and `down` bytes back.
    pub fn time_wire(&mut self, up: usize, down: usize, count: u32) -> Result<Vec<Duration>> {
        let mut scratch = zeroed(up.max(down).min(CHUNK))?;
        self.line.ask(&Request::Bare(Exchange { up, down, count }), done)?;
        self.line.talk(|channel| {
            let exchange = |_| {
                let start = Instant::now();
                chunks(up).try_for_each(|(_, len)| channel.write(&scratch[..len]))?;
                chunks(down).try_for_each(|(_, len)| channel.read(&mut scratch[..len]))?;
                Ok(start.elapsed())
            };
            (0..count).map(exchange).collect()
        })
    }
}

impl Context for Client {
    fn allocate(&mut self, len: usize) -> Result<Buffer> {
        self.line.ask(&Request::Allocate(len), |reply| if let Reply::Buffer(new) = reply { Some(new) } else { None })
    }

    fn free(&mut self, buffer: Buffer) -> Result<()> {
        self.line.ask(&Request::Free(buffer), done)
    }

    fn allocate_host(&mut self, len: usize, memory: Memory) -> Result<HostBuffer> {
        Ok(HostBuffer(self.host_buffers.insert((zeroed(len)?, memory))))
    }

    fn free_host(&mut self, buffer: HostBuffer) -> Result<()> {
        self.host_buffers.remove(buffer.0).map(drop)
    }

    fn host(&mut self, buffer: HostBuffer) -> Result<&mut [u8]> {
        Ok(&mut self.host_buffers.get_mut(buffer.0)?.0)
    }

    fn copy(&mut self, Transfer { direction, host, device, offset, len }: Transfer) -> Result<()> {
        let (bytes, memory) = self.host_buffers.get_mut(host.0)?;
        check_range(0, len, bytes.len())?;
        let request = Request::Copy(RemoteCopy { direction, device, offset, len, memory: *memory });
        self.line.talk(|channel| match direction {
            Direction::Upload => {
                channel.queue(&request)?;
                bytes[..len].chunks(CHUNK).try_for_each(|chunk| channel.send_data(chunk))?;
                reply(channel, done)
            }
            Direction::Download => {
                channel.send(&request)?;
                bytes[..len].chunks_mut(CHUNK).try_for_each(|chunk| match channel.receive(CHUNK)? {
                    Frame::Data(len) if len == chunk.len() => channel.read(chunk),
                    Frame::Message(Reply::Failed(error)) => Err(error),
                    _ => Err(out_of_turn()),
                })
            }
        })
    }

    fn launch(&mut self, kernel: Kernel) -> Result<()> {
        self.line.talk(|channel| channel.send(&Request::Launch(kernel)))
    }

    fn create_event(&mut self) -> Result<Event> {
        self.line.ask(&Request::CreateEvent, |reply| if let Reply::Event(new) = reply { Some(new) } else { None })
    }

    fn record(&mut self, event: Event) -> Result<()> {
        self.line.talk(|channel| channel.send(&Request::Record(event)))
    }

    fn elapsed(&mut self, start: Event, end: Event) -> Result<Duration> {
        let elapsed = |reply| if let Reply::Elapsed(time) = reply { Some(time) } else { None };
        self.line.ask(&Request::Elapsed(start, end), elapsed)
    }

    fn synchronize(&mut self) -> Result<()> {
        self.line.ask(&Request::Synchronize, done)
    }
}
