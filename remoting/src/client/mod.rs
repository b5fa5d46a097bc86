//! The client: a [`Context`] whose device is on a server.

mod endpoint;
mod inbox;
mod measuring;
mod outbox;
mod rows;

use std::net::SocketAddr;
use std::ops::Range;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use serde::{Deserialize, Serialize};

pub use self::endpoint::Endpoint;
use self::inbox::{Inbox, PATIENCE};
pub use self::measuring::Site;
use self::outbox::{Item, MOST_HELD, Outbox};
pub use self::rows::HostRows;
use crate::call::out_of_turn;
use crate::channel::{Channel, closed};
use crate::handles::Handles;
use crate::memory::zeroed;
use crate::protocol::{LARGEST_MODULE, RemoteCopy, Reply, Request};
use crate::region::CHUNK;
use crate::routine::Stopwatch;
use crate::{
    Answer, Call, Context, Description, Direction, Error, HostBuffer, Memory, Point, Region, Result, StreamId, Transfer,
};

/// Which calls make a round trip. Each design has the savings of those before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Design {
    /// Every call does.
    Blocking,
    /// A call that has no answer is sent without waiting.
    #[default]
    Async,
    /// Another thread sends those, in batches.
    Batched,
    /// The server tells when work is done, so that the client answers queries.
    LocalQueries,
}

/// When a copy returns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Returns {
    /// Once it is done.
    Done,
    /// Once an upload's bytes have been taken, so that the caller may change them.
    Taken,
    /// At once.
    AtOnce,
}

/// A connection to a server, which frees the client's memory when it closes.
pub struct Client {
    inbox: Arc<Inbox>,
    outbox: Arc<Outbox>,
    /// The reader and the sender, once they are needed.
    threads: Vec<JoinHandle<()>>,
    design: Design,
    peer: SocketAddr,
    device: Description,
    memory_limit: usize,
    issued: usize,
    /// With whether a copy that did not wait may be using it.
    host_buffers: Handles<(Vec<u8>, bool)>,
    stopwatch: Stopwatch,
}

impl Client {
    fn new(
        address: &str,
        channel: Channel,
        peer: SocketAddr,
        device: Description,
        memory_limit: usize,
        design: Design,
    ) -> Self {
        let mut writer = channel.heart().channel();
        writer.patience = PATIENCE;
        let inbox = Arc::new(Inbox::new(address.into(), channel));
        let (outbox, host_buffers) = (Arc::new(Outbox::new(writer, &inbox)), Handles::new("host buffer"));
        let (threads, issued, stopwatch) = Default::default();
        Self { inbox, outbox, threads, design, peer, device, memory_limit, issued, host_buffers, stopwatch }
    }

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

    /// Starts the threads that work while the caller does not call. They also keep an idle connection open.
    pub fn start_threads(&mut self) -> Result<()> {
        if self.threads.is_empty() {
            let (inbox, outbox, lingers) =
                (Arc::clone(&self.inbox), Arc::clone(&self.outbox), self.design >= Design::Batched);
            let failed = |cause| Error::Unavailable(format!("cannot start a thread: {cause}"));
            self.threads.push(thread::Builder::new().spawn(move || inbox.read_in_background()).map_err(failed)?);
            self.threads
                .push(thread::Builder::new().spawn(move || outbox.send_in_background(lingers)).map_err(failed)?);
        }
        Ok(())
    }

    /// A request and its reply, which waits for nothing on the device.
    pub fn round_trip(&mut self) -> Result<()> {
        self.ask(&Request::Ping, []).map(drop)
    }

    fn ask(&mut self, request: &Request, data: impl IntoIterator<Item = Item>) -> Result<Reply> {
        self.inbox.state().check()?;
        self.outbox.add(request, data);
        self.outbox.flush()?;
        self.inbox.reply()
    }

    /// Sends a request that has no reply, as the design has it. It adds work before these points.
    fn tell(&mut self, request: &Request, data: Vec<Item>, points: [Option<Point>; 2]) -> Result<()> {
        self.inbox.state().check()?;
        let in_background = self.design >= Design::Batched || !data.is_empty();
        if in_background {
            self.start_threads()?;
        }
        self.outbox.add(request, data);
        if self.design == Design::LocalQueries && points[0].is_some() {
            // The default stream follows the others.
            let default = Some(Point::Stream(StreamId::default())).filter(|default| points[0] != Some(*default));
            let mut state = self.inbox.state();
            let was_idle = state.unreached.is_empty();
            for point in points.into_iter().chain([default]).flatten() {
                state.unreached.insert(point, self.issued as u64);
                self.outbox.add(&Request::Watch(point, self.issued as u64), []);
            }
            was_idle.then(|| self.inbox.wake_reader());
        }
        if self.design == Design::Blocking { self.round_trip() } else { self.outbox.release(in_background) }
    }

    /// What the server has said of a point, if that is enough.
    fn known(&self, point: Point) -> Result<Option<bool>> {
        let mut state = self.inbox.state();
        state.check()?;
        let is_reached = !state.unreached.contains_key(&point);
        Ok((point != Point::Device && !(is_reached && state.doubtful.remove(&point))).then_some(is_reached))
    }

    /// Waits until no download is on its way to these addresses.
    fn await_downloads(&self, addresses: &Range<usize>) -> Result<()> {
        self.inbox.wait(|state| (!state.is_downloading_to(addresses)).then_some(()))
    }

    /// Copies between the caller's own memory and the device.
    pub fn copy_rows(
        &mut self,
        direction: Direction,
        host: HostRows,
        device: Region,
        stream: StreamId,
        returns: Returns,
    ) -> Result<()> {
        device.check(usize::MAX)?;
        self.issued += 1;
        let is_large = device.bytes() > MOST_HELD;
        let (id, blocks) = (self.issued as u64, returns == Returns::Done);
        let data = match (direction, returns) {
            (Direction::Download, _) => {
                self.inbox.expect_download(id, host, device);
                Vec::new()
            }
            (Direction::Upload, _) => {
                // On a local GPU the bytes would be read in the stream's order, after an earlier download.
                self.await_downloads(&host.addresses(device))?;
                if returns == Returns::Taken && !is_large {
                    device.pieces().map(|piece| Item::Data(host.read(piece).into_owned())).collect()
                } else {
                    vec![Item::Rows(host, device)]
                }
            }
        };
        let request = Request::Copy(RemoteCopy { id, direction, device, stream, blocks });
        if blocks {
            return self.ask(&request, data).map(drop);
        }
        if direction == Direction::Download {
            self.start_threads()?;
            self.inbox.wake_reader();
        }
        self.tell(&request, data, [Some(Point::Stream(stream)), None])?;
        if returns == Returns::Taken && is_large { self.outbox.flush() } else { Ok(()) }
    }

    #[allow(unsafe_code)]
    fn transfer(&mut self, Transfer { direction, host, device, stream }: Transfer, returns: Returns) -> Result<()> {
        let (bytes, is_busy) = self.host_buffers.get_mut(host.0)?;
        Region::linear(device.buffer, 0, device.bytes()).check(bytes.len())?;
        *is_busy |= returns != Returns::Done;
        // SAFETY: the bytes are enough, and whatever shows or frees them waits for the copy or for the threads' end.
        let rows = unsafe { HostRows::new(bytes.as_mut_ptr(), device.width) };
        self.copy_rows(direction, rows, device, stream, returns)
    }
}

impl Context for Client {
    fn call(&mut self, call: &Call) -> Result<Answer> {
        if let (&Call::Query(point), Design::LocalQueries) = (call, self.design)
            && let Some(is_reached) = self.known(point)?
        {
            // A caller that polls must leave a core to the thread that reads.
            (!is_reached).then(thread::yield_now);
            return Ok(Answer::Number(is_reached.into()));
        }
        if matches!(call, Call::LoadModule(image) if image.len() > LARGEST_MODULE) {
            return Err(Error::Refused(format!("a module may have at most {LARGEST_MODULE} B")));
        }
        self.issued += 1;
        let reply = match call {
            Call::LoadModule(image) => {
                self.ask(&Request::LoadModule(image.len()), image.chunks(CHUNK).map(|chunk| Item::Data(chunk.into())))?
            }
            _ if call.has_answer() => self.ask(&Request::Call(call.clone()), [])?,
            _ => {
                let event = if let &Call::Record(event, _) = call { Some(Point::Event(event)) } else { None };
                match *call {
                    Call::DestroyEvent(event) => drop(self.inbox.state().unreached.remove(&Point::Event(event))),
                    Call::DestroyStream(stream) => drop(self.inbox.state().unreached.remove(&Point::Stream(stream))),
                    _ => {}
                }
                self.tell(&Request::Call(call.clone()), Vec::new(), [call.stream().map(Point::Stream), event])?;
                return Ok(Answer::Done);
            }
        };
        if let Reply::Answer(answer) = reply { Ok(answer) } else { Err(out_of_turn()) }
    }

    fn allocate_host(&mut self, len: usize, _: Memory) -> Result<HostBuffer> {
        Ok(HostBuffer(self.host_buffers.insert((zeroed(len)?, false))))
    }

    fn free_host(&mut self, buffer: HostBuffer) -> Result<()> {
        self.host(buffer)?;
        self.host_buffers.remove(buffer.0).map(drop)
    }

    fn host(&mut self, buffer: HostBuffer) -> Result<&mut [u8]> {
        if !self.is_copied(buffer)? {
            self.synchronize()?;
        }
        let (bytes, is_busy) = self.host_buffers.get_mut(buffer.0)?;
        *is_busy = false;
        Ok(bytes)
    }

    fn is_copied(&mut self, buffer: HostBuffer) -> Result<bool> {
        Ok(!self.host_buffers.get(buffer.0)?.1)
    }

    fn start_copy(&mut self, transfer: Transfer) -> Result<()> {
        self.transfer(transfer, Returns::AtOnce)
    }

    fn copy(&mut self, transfer: Transfer) -> Result<()> {
        self.transfer(transfer, Returns::Done)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.outbox.close();
        self.inbox.lose(&closed());
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}
