//! Frames over a stream, and the rule for when a silent peer is dead.
//!
//! A frame is a kind byte, a length of three bytes, little-endian, and that many bytes.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::protocol::{MAGIC, VERSION};
use crate::region::CHUNK;
use crate::transport::Stream;
use crate::{Error, Result};

const MESSAGE: u8 = 1;
const DATA: u8 = 2;
/// Empty. It tells a waiting peer that this end lives.
const HEARTBEAT: u8 = 3;
pub(crate) const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);
/// Data up to this size is copied, to share a system call with its header.
const BUFFER: usize = 32 << 10;

pub(crate) enum Frame<T> {
    Message(T),
    /// So many bytes follow, for [`Channel::read`].
    Data(usize),
    Heartbeat,
}

pub(crate) struct Channel {
    stream: Arc<dyn Stream>,
    /// It is held while a frame is sent, so that no heartbeat falls inside one.
    pulse: Arc<Mutex<Pulse>>,
    /// A write has failed, perhaps inside a frame, where the peer would take anything more for data.
    is_torn: bool,
    outbox: Vec<u8>,
    inbox: Vec<u8>,
    unread: Range<usize>,
    /// How long the peer may be silent.
    pub(crate) patience: Duration,
    /// When to give up, however much the peer says.
    pub(crate) deadline: Option<Instant>,
    /// Ends it, once it is set.
    pub(crate) stop: Arc<AtomicBool>,
    /// If another channel does the reading: whether that hears the peer, while a write is stalled.
    pub(crate) hears_peer: Option<Box<dyn Fn() -> bool + Send>>,
}

/// Sends heartbeats from another thread.
pub(crate) struct Heart {
    stream: Arc<dyn Stream>,
    pulse: Arc<Mutex<Pulse>>,
}

#[derive(Default)]
struct Pulse {
    may_beat: bool,
    /// How often the channel has been used, by which a hang shows.
    activity: u64,
    /// The rest of a heartbeat that went only in part. It goes before anything else.
    owed: &'static [u8],
}

impl Heart {
    /// Beats if the channel's thread is busy, and then gives a number that stands still while that hangs.
    pub(crate) fn beat(&self) -> Result<Option<u64>> {
        let mut pulse = lock(&self.pulse);
        if !pulse.may_beat {
            return Ok(None);
        }
        let bytes = if pulse.owed.is_empty() { &[HEARTBEAT, 0, 0, 0] } else { pulse.owed };
        match self.stream.send(bytes) {
            Ok(sent) => pulse.owed = &bytes[sent..],
            Err(cause) if is_stall(&cause) => {}
            Err(_) => return Err(closed()),
        }
        Ok(Some(pulse.activity))
    }

    /// A channel that writes between the frames of the other.
    pub(crate) fn channel(&self) -> Channel {
        Channel { pulse: Arc::clone(&self.pulse), ..Channel::new(Arc::clone(&self.stream), HEARTBEAT_INTERVAL) }
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Appends the frame of a message.
pub(crate) fn encode(message: &impl Serialize, frames: &mut Vec<u8>) {
    let start = frames.len();
    frames.extend([0; 4]);
    *frames = postcard::to_extend(message, std::mem::take(frames)).expect("a message can be encoded");
    let header = header(MESSAGE, frames.len() - start - 4);
    frames[start..][..4].copy_from_slice(&header);
}

fn header(kind: u8, len: usize) -> [u8; 4] {
    ((len as u32) << 8 | u32::from(kind)).to_le_bytes()
}

pub(crate) fn broken(cause: impl ToString) -> Error {
    Error::Connection(cause.to_string())
}

/// The error of a peer that closed its end.
pub(crate) fn closed() -> Error {
    broken("the connection was closed")
}

fn failed(cause: io::Error) -> Error {
    let is_ours = cause.raw_os_error() == Some(libc::EFAULT);
    if is_ours { broken("this program gave a copy a host pointer that is not valid") } else { broken(cause) }
}

fn is_stall(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

impl Channel {
    pub(crate) fn new(stream: Arc<dyn Stream>, patience: Duration) -> Self {
        let ((pulse, outbox, deadline, stop, hears_peer), inbox) = (Default::default(), vec![0; BUFFER]);
        Self { stream, pulse, is_torn: false, outbox, inbox, unread: 0..0, patience, deadline, stop, hears_peer }
    }

    pub(crate) fn heart(&self) -> Heart {
        Heart { stream: Arc::clone(&self.stream), pulse: Arc::clone(&self.pulse) }
    }

    pub(crate) fn allow_heartbeats(&self, allowed: bool) {
        let mut pulse = lock(&self.pulse);
        (pulse.may_beat, pulse.activity) = (allowed, pulse.activity + 1);
    }

    /// Sends our version and checks the peer's.
    pub(crate) fn greet(&mut self) -> Result<()> {
        self.write(&[&MAGIC[..], &VERSION.to_le_bytes()].concat())?;
        let (mut magic, mut version) = ([0; MAGIC.len()], [0; 4]);
        self.read(&mut magic)?;
        if magic != *MAGIC {
            return Err(broken("it does not speak rgpusim's protocol"));
        }
        self.read(&mut version)?;
        match u32::from_le_bytes(version) {
            VERSION => Ok(()),
            other => Err(broken(format!(
                "it speaks version {other} of the protocol and we speak {VERSION}; use the same rgpusim at both ends"
            ))),
        }
    }

    /// Holds a message back, to go with what is sent next.
    pub(crate) fn queue(&mut self, message: &impl Serialize) {
        encode(message, &mut self.outbox);
    }

    /// The same for frames that are encoded already.
    pub(crate) fn queue_frames(&mut self, frames: &[u8]) {
        self.outbox.extend_from_slice(frames);
    }

    /// Sends at most a [`CHUNK`], or holds it back if it is small.
    pub(crate) fn queue_data(&mut self, data: &[u8]) -> Result<()> {
        self.outbox.extend(header(DATA, data.len()));
        if self.outbox.len() + data.len() > BUFFER {
            return self.write(data);
        }
        self.queue_frames(data);
        Ok(())
    }

    pub(crate) fn send(&mut self, message: &impl Serialize) -> Result<()> {
        self.queue(message);
        self.flush()
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        if self.outbox.is_empty() { Ok(()) } else { self.write(&[]) }
    }

    pub(crate) fn send_heartbeat(&mut self) -> Result<()> {
        self.write(&header(HEARTBEAT, 0))
    }

    /// Sends what is queued, and then these bytes with no frame.
    pub(crate) fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if self.is_torn {
            return Err(closed());
        }
        let (mut queued, pulse) = (std::mem::take(&mut self.outbox), Arc::clone(&self.pulse));
        let mut pulse = lock(&pulse);
        pulse.activity += 1;
        let written =
            self.write_all([std::mem::take(&mut pulse.owed), &[]]).and_then(|()| self.write_all([&queued, bytes]));
        if written.is_err() {
            (self.is_torn, pulse.may_beat) = (true, false);
        }
        queued.clear();
        self.outbox = queued;
        written
    }

    fn write_all(&mut self, [mut first, mut second]: [&[u8]; 2]) -> Result<()> {
        let mut last_sign = Instant::now();
        while !(first.is_empty() && second.is_empty()) {
            if first.is_empty() {
                first = std::mem::take(&mut second);
            }
            match if second.is_empty() { self.stream.send(first) } else { self.stream.send_both([first, second]) } {
                Ok(sent) => {
                    let of_first = sent.min(first.len());
                    (first, second, last_sign) = (&first[of_first..], &second[sent - of_first..], Instant::now());
                }
                // A server that waits for its device reads nothing, but it sends heartbeats.
                Err(cause) if is_stall(&cause) && self.hears_anything()? => last_sign = Instant::now(),
                Err(cause) if is_stall(&cause) => {}
                Err(cause) => return Err(failed(cause)),
            }
            self.check_alive(last_sign)?;
        }
        Ok(())
    }

    fn hears_anything(&mut self) -> Result<bool> {
        if let Some(hears_peer) = &self.hears_peer {
            return Ok(hears_peer());
        }
        self.inbox.copy_within(self.unread.clone(), 0);
        self.unread = 0..self.unread.len();
        let room = &mut self.inbox[self.unread.end..];
        let received = if room.is_empty() { 0 } else { received(self.stream.receive(room))? };
        self.unread.end += received;
        Ok(received > 0)
    }

    fn check_alive(&self, last_sign: Instant) -> Result<()> {
        let now = Instant::now();
        if now - last_sign > self.patience {
            Err(broken(format!("it has been silent for {:?}", self.patience)))
        } else if self.deadline.is_some_and(|deadline| now > deadline) {
            Err(broken("it did not answer in time"))
        } else {
            self.check_stop()
        }
    }

    pub(crate) fn check_stop(&self) -> Result<()> {
        if self.stop.load(Ordering::Relaxed) { Err(broken("the server is stopping")) } else { Ok(()) }
    }

    /// Whether a frame has begun to come, at once or else within a tick.
    pub(crate) fn has_input(&mut self, waits: bool) -> Result<bool> {
        if self.unread.is_empty() {
            let receive = if waits { Stream::receive } else { Stream::receive_now };
            self.unread = 0..received(receive(&*self.stream, &mut self.inbox))?;
        }
        Ok(!self.unread.is_empty())
    }

    pub(crate) fn receive<T: DeserializeOwned>(&mut self, longest_message: usize) -> Result<Frame<T>> {
        let mut header = [0; 4];
        self.read(&mut header)?;
        match (header[0], (u32::from_le_bytes(header) >> 8) as usize) {
            (HEARTBEAT, 0) => Ok(Frame::Heartbeat),
            (DATA, len @ 1..=CHUNK) => Ok(Frame::Data(len)),
            (MESSAGE, len) if len <= longest_message => {
                let mut body = vec![0; len];
                self.read(&mut body)?;
                match postcard::take_from_bytes(&body) {
                    Ok((message, [])) => Ok(Frame::Message(message)),
                    Ok(_) => Err(broken("it sent a malformed message (bytes are left over)")),
                    Err(cause) => Err(broken(format!("it sent a malformed message ({cause})"))),
                }
            }
            (kind, len) => Err(broken(format!("it sent a frame of kind {kind} and {len} B, which is not allowed"))),
        }
    }

    /// Reads the header of a data frame, which must be the next and have so many bytes.
    pub(crate) fn expect_data(&mut self, len: usize) -> Result<()> {
        match self.receive::<()>(0)? {
            Frame::Data(found) if found == len => Ok(()),
            _ => Err(broken("its data does not match the copy that it announced")),
        }
    }

    /// Reads such a frame whole.
    pub(crate) fn receive_data(&mut self, into: &mut [u8]) -> Result<()> {
        self.expect_data(into.len()).and_then(|()| self.read(into))
    }

    /// Reads the bytes that have come already, and says how many.
    pub(crate) fn read_now(&mut self, into: &mut [u8]) -> Result<usize> {
        match self.unread.len().min(into.len()) {
            0 => received(self.stream.receive_now(into)),
            len => self.read(&mut into[..len]).map(|()| len),
        }
    }

    /// Fills `into` with the next bytes.
    pub(crate) fn read(&mut self, mut into: &mut [u8]) -> Result<()> {
        let mut last_sign = Instant::now();
        loop {
            let count = self.unread.len().min(into.len());
            into[..count].copy_from_slice(&self.inbox[self.unread.clone()][..count]);
            (self.unread.start, into) = (self.unread.start + count, &mut into[count..]);
            if into.is_empty() {
                return Ok(());
            }
            self.check_alive(last_sign)?;
            let received = if into.len() >= BUFFER {
                let received = received(self.stream.receive(into))?;
                into = &mut into[received..];
                received
            } else {
                self.unread = 0..received(self.stream.receive(&mut self.inbox))?;
                self.unread.end
            };
            if received > 0 {
                last_sign = Instant::now();
            }
        }
    }
}

/// How many bytes came, which may be none.
fn received(outcome: io::Result<usize>) -> Result<usize> {
    match outcome {
        Ok(0) => Err(closed()),
        Ok(received) => Ok(received),
        Err(cause) if is_stall(&cause) => Ok(0),
        Err(cause) => Err(failed(cause)),
    }
}
