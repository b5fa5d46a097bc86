//! What goes to the server, in order. The caller sends it, or leaves that to a thread in the background.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use super::inbox::Inbox;
use super::rows::HostRows;
use crate::channel::{Channel, HEARTBEAT_INTERVAL, encode, lock};
use crate::protocol::Request;
use crate::{Region, Result};

/// With more bytes than this waiting, the caller has to send them.
pub(super) const MOST_HELD: usize = 64 << 20;
/// The background thread gathers calls for this long after each batch, which spares their callers waking it.
const LINGER: Duration = Duration::from_micros(50);
/// It goes to sleep after so many rounds in which none came.
const EMPTY_ROUNDS: u32 = 20;

pub(super) struct Outbox {
    pub(super) channel: Mutex<Channel>,
    inbox: Arc<Inbox>,
    backlog: Mutex<Backlog>,
    has_work: Condvar,
}

#[derive(Default)]
struct Backlog {
    items: VecDeque<Item>,
    held: usize,
    /// Whether the background thread will look again before it sleeps.
    is_attended: bool,
    is_closed: bool,
}

pub(super) enum Item {
    Frames(Vec<u8>),
    Data(Vec<u8>),
    /// They are read when their turn comes.
    Rows(HostRows, Region),
}

impl Item {
    fn held(&self) -> usize {
        if let Self::Frames(bytes) | Self::Data(bytes) = self { bytes.len() } else { 0 }
    }
}

impl Outbox {
    pub(super) fn new(mut channel: Channel, inbox: &Arc<Inbox>) -> Self {
        let reader = Arc::clone(inbox);
        channel.hears_peer = Some(Box::new(move || reader.hears_server()));
        Self { channel: channel.into(), inbox: Arc::clone(inbox), backlog: Mutex::default(), has_work: Condvar::new() }
    }

    pub(super) fn add(&self, request: &Request, data: impl IntoIterator<Item = Item>) {
        let mut backlog = lock(&self.backlog);
        let last = backlog.items.pop_back_if(|item| matches!(item, Item::Frames(_)));
        let mut frames = if let Some(Item::Frames(frames)) = last { frames } else { Vec::with_capacity(64) };
        backlog.held -= frames.len();
        encode(request, &mut frames);
        for item in [Item::Frames(frames)].into_iter().chain(data) {
            backlog.held += item.held();
            backlog.items.push_back(item);
        }
    }

    /// Sends all that waits.
    pub(super) fn flush(&self) -> Result<()> {
        let mut channel = lock(&self.channel);
        let next = || {
            let mut backlog = lock(&self.backlog);
            backlog.items.pop_front().inspect(|item| backlog.held -= item.held())
        };
        let sent = std::iter::from_fn(next).try_for_each(|item| match item {
            Item::Frames(frames) => {
                channel.queue_frames(&frames);
                Ok(())
            }
            Item::Data(data) => channel.queue_data(&data),
            Item::Rows(host, device) => device.pieces().try_for_each(|piece| channel.queue_data(&host.read(piece))),
        });
        sent.and_then(|()| channel.flush()).map_err(|cause| {
            // The caller's memory is its own again, and the server may have said why it went.
            lock(&self.backlog).items.retain(|item| matches!(item, Item::Frames(_) | Item::Data(_)));
            while self.inbox.hears_server() {}
            self.inbox.lose(&cause)
        })
    }

    /// Sends all that waits, or leaves it to the background thread if that is at work or `in_background` is set.
    pub(super) fn release(&self, in_background: bool) -> Result<()> {
        let mut backlog = lock(&self.backlog);
        if backlog.held > MOST_HELD || !(in_background || backlog.is_attended) {
            drop(backlog);
            return self.flush();
        }
        if !std::mem::replace(&mut backlog.is_attended, true) {
            self.has_work.notify_one();
        }
        Ok(())
    }

    pub(super) fn close(&self) {
        lock(&self.backlog).is_closed = true;
        self.has_work.notify_one();
    }

    /// Until it is closed. Between batches it keeps the server from taking a silent caller for dead.
    pub(super) fn send_in_background(&self, lingers: bool) {
        let mut empty_rounds = 0;
        loop {
            let mut backlog = lock(&self.backlog);
            empty_rounds = if backlog.items.is_empty() { empty_rounds + u32::from(backlog.is_attended) } else { 0 };
            backlog.is_attended &= !backlog.items.is_empty() || (lingers && empty_rounds < EMPTY_ROUNDS);
            let is_idle = |backlog: &mut Backlog| !backlog.is_attended && !backlog.is_closed;
            let woken = self.has_work.wait_timeout_while(backlog, HEARTBEAT_INTERVAL / 2, is_idle);
            let (backlog, wait) = woken.unwrap_or_else(PoisonError::into_inner);
            if backlog.is_closed {
                return;
            }
            drop(backlog);
            // A failure shows at the caller's next call.
            let _ = if wait.timed_out() { lock(&self.channel).send_heartbeat() } else { self.flush() };
            if lingers {
                thread::sleep(LINGER);
            }
        }
    }
}
