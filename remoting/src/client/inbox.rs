//! What comes from the server. Whichever thread waits does the reading, so a plain call involves no second thread.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, Write};
use std::iter::Peekable;
use std::ops::Range;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::rows::HostRows;
use crate::call::out_of_turn;
use crate::channel::{Channel, Frame, broken, lock};
use crate::protocol::Reply;
use crate::region::{CHUNK, Piece};
use crate::transport::TICK;
use crate::{Error, Point, Region, Result};

/// A server that is busy sends a heartbeat every second, so one that is silent for this long is dead.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Inbox {
    address: String,
    state: Mutex<State>,
    /// For threads that wait while another reads.
    has_read: Condvar,
    /// For the background reader.
    has_work: Condvar,
}

#[derive(Default)]
pub(super) struct State {
    /// Taken by the thread that reads.
    channel: Option<Channel>,
    reply: Option<Reply>,
    downloads: BTreeMap<u64, Download>,
    /// The number of the last watch of each point that is not reached.
    pub(super) unreached: HashMap<Point, u64>,
    /// Only the server can say what a query of these gives.
    pub(super) doubtful: HashSet<Point>,
    lost: Option<Error>,
    waiters: usize,
    silence: Duration,
    has_heard: bool,
}

struct Download {
    host: HostRows,
    addresses: Range<usize>,
    pieces: Peekable<Box<dyn Iterator<Item = Piece> + Send>>,
}

impl State {
    pub(super) fn is_downloading_to(&self, addresses: &Range<usize>) -> bool {
        self.downloads
            .values()
            .any(|other| other.addresses.start < addresses.end && addresses.start < other.addresses.end)
    }

    pub(super) fn check(&self) -> Result<()> {
        self.lost.clone().map_or(Ok(()), Err)
    }
}

impl Inbox {
    pub(super) fn new(address: String, channel: Channel) -> Self {
        let state = Mutex::new(State { channel: Some(channel), ..State::default() });
        Self { address, state, has_read: Condvar::new(), has_work: Condvar::new() }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub(super) fn expect_download(&self, id: u64, host: HostRows, device: Region) {
        let pieces: Box<dyn Iterator<Item = Piece> + Send> = Box::new(device.pieces());
        let download = Download { host, addresses: host.addresses(device), pieces: pieces.peekable() };
        self.state().downloads.insert(id, download);
    }

    /// Gives up the connection, and returns the error that every call has from now on.
    pub(super) fn lose(&self, cause: &Error) -> Error {
        let lost = self.state().lost.get_or_insert_with(|| self.named(cause)).clone();
        self.wake_reader();
        lost
    }

    fn named(&self, cause: &Error) -> Error {
        broken(format!("lost the server at {}: {cause}", self.address))
    }

    pub(super) fn wake_reader(&self) {
        self.has_work.notify_one();
    }

    pub(super) fn reply(&self) -> Result<Reply> {
        match self.wait(|state| state.reply.take())? {
            Reply::Failed(error) => Err(error),
            reply => Ok(reply),
        }
    }

    /// Until `find` finds something. After a failure too, no thread is writing to the caller's memory.
    pub(super) fn wait<T>(&self, mut find: impl FnMut(&mut State) -> Option<T>) -> Result<T> {
        let mut state = self.state();
        loop {
            match (find(&mut state), &state.lost) {
                (Some(found), _) => return Ok(found),
                (None, Some(lost)) if state.channel.is_some() => return Err(lost.clone()),
                _ => state = self.listen(state, true),
            }
        }
    }

    /// Takes what has come since the last time, or comes within a tick, and says whether there was anything.
    pub(super) fn hears_server(&self) -> bool {
        let mut state = self.listen(self.state(), false);
        let is_being_read = state.channel.is_none();
        (std::mem::take(&mut state.has_heard) || is_being_read) && state.lost.is_none()
    }

    /// Takes downloads and notices while the caller does something else, until the connection is lost.
    pub(super) fn read_in_background(&self) {
        let mut state = self.state();
        while state.lost.is_none() {
            state = if state.downloads.is_empty() && state.unreached.is_empty() {
                self.has_work.wait(state).unwrap_or_else(PoisonError::into_inner)
            } else {
                self.listen(state, true)
            };
        }
    }

    /// Lends the channel for bytes that have no frames.
    pub(super) fn bare<T>(&self, read: impl FnOnce(&mut Channel) -> Result<T>) -> Result<T> {
        let mut channel = self.wait(|state| state.channel.take())?;
        let outcome = read(&mut channel);
        self.state().channel = Some(channel);
        outcome.map_err(|cause| self.lose(&cause))
    }

    /// Reads one frame, or waits while another thread does.
    fn listen<'a>(&'a self, mut state: MutexGuard<'a, State>, expects: bool) -> MutexGuard<'a, State> {
        let Some(mut channel) = state.channel.take() else {
            state.waiters += 1;
            let mut state = self.has_read.wait_timeout(state, TICK).unwrap_or_else(PoisonError::into_inner).0;
            state.waiters -= 1;
            return state;
        };
        let lost = state.check();
        drop(state);
        let start = Instant::now();
        let heard = lost.and_then(|()| self.take_frame(&mut channel));
        let mut state = self.state();
        let failure = match heard {
            Ok(true) => {
                (state.silence, state.has_heard) = (Duration::ZERO, true);
                None
            }
            Ok(false) => {
                // No more than a tick, since it may be this process that was stopped.
                state.silence += start.elapsed().min(TICK) * u32::from(expects);
                (state.silence > PATIENCE).then(|| broken(format!("it has been silent for {PATIENCE:?}")))
            }
            Err(cause) => Some(cause),
        };
        state.lost = state.lost.take().or_else(|| failure.map(|cause| self.named(&cause)));
        state.channel = Some(channel);
        if state.waiters > 0 {
            self.has_read.notify_all();
        }
        state
    }

    fn take_frame(&self, channel: &mut Channel) -> Result<bool> {
        if !channel.has_input(true)? {
            return Ok(false);
        }
        match channel.receive(CHUNK)? {
            Frame::Heartbeat => {}
            Frame::Data(_) => return Err(out_of_turn()),
            Frame::Message(Reply::Failed(farewell @ Error::Connection(_))) => return Err(farewell),
            Frame::Message(Reply::Piece(id)) => self.take_piece(id, channel)?,
            Frame::Message(Reply::Abandoned(id)) => drop(self.state().downloads.remove(&id)),
            Frame::Message(Reply::Reached(point, number, succeeds)) => {
                let mut state = self.state();
                if state.unreached.get(&point) == Some(&number) {
                    state.unreached.remove(&point);
                    state.doubtful.extend((!succeeds).then_some(point));
                }
            }
            Frame::Message(Reply::Printed { is_error, text }) => print(is_error, &text),
            Frame::Message(reply) => self.state().reply.replace(reply).map_or(Ok(()), |_| Err(out_of_turn()))?,
        }
        Ok(true)
    }

    fn take_piece(&self, id: u64, channel: &mut Channel) -> Result<()> {
        let next =
            self.state().downloads.get_mut(&id).and_then(|download| Some((download.host, download.pieces.next()?)));
        match (channel.receive::<()>(0)?, next) {
            (Frame::Data(len), Some((host, piece))) if len == piece.region.bytes() => host.receive(piece, channel)?,
            // It is the rest of a download that has failed.
            (Frame::Data(len), None) => channel.read(&mut vec![0; len])?,
            _ => return Err(out_of_turn()),
        }
        self.state().downloads.extract_if(id..=id, |_, download| download.pieces.peek().is_none()).next();
        Ok(())
    }
}

/// After what the program has printed itself, as the driver would.
fn print(is_error: bool, text: &[u8]) {
    crate::flush_c_output();
    let _ = if is_error {
        io::stderr().write_all(text)
    } else {
        io::stdout().write_all(text).and_then(|()| io::stdout().flush())
    };
}
