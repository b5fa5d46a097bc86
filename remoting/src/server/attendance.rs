//! A client from its welcome to its end.

use std::convert::Infallible;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Instant;

use super::printing::Printing;
use super::session::{Session, overdue};

use crate::channel::{Channel, HEARTBEAT_INTERVAL, broken};
use crate::protocol::Reply;
use crate::{Description, Error, Guard, Limits, Result};

/// Serves the context that `open` gives, and frees it. That waits for the device, so `abandon` is called first. It is
/// also called from another thread, if the client goes or the device hangs while this one is held in the driver.
pub(super) fn attend(
    channel: &mut Channel,
    limits: Limits,
    open: impl FnOnce() -> Result<(Guard, Description, Option<Printing>)>,
    abandon: &(dyn Fn(&mut Channel, &Error) + Sync),
) -> Result<Infallible> {
    let (heart, (attending, ended)) = (channel.heart(), mpsc::channel::<()>());
    let watch = move || {
        let (mut activity, mut since) = (None, Instant::now());
        while ended.recv_timeout(HEARTBEAT_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            match heart.beat() {
                Err(gone) => return abandon(&mut heart.channel(), &gone),
                Ok(now) if now.is_none() || now != activity => (activity, since) = (now, Instant::now()),
                Ok(_) if since.elapsed() >= limits.wait => return abandon(&mut heart.channel(), &overdue(&limits)),
                Ok(_) => {}
            }
        }
    };
    thread::scope(|scope| {
        let _attending = attending;
        thread::Builder::new().spawn_scoped(scope, watch).map_err(broken)?;
        channel.allow_heartbeats(true);
        let (context, device, printing) = open()?;
        let mut session = Session::welcome(channel, context, device, limits, printing)?;
        loop {
            session.answer().inspect_err(|ending| abandon(session.channel, ending))?;
        }
    })
}

/// Tells a client why it is dropped. It may be gone, and then there is nobody to tell.
pub(super) fn say_farewell(channel: &mut Channel, ending: &Error) {
    let farewell = match ending {
        Error::Connection(cause) => broken(format!("it dropped this client, of which it says: {cause}")),
        other => other.clone(),
    };
    channel.deadline = Some(Instant::now() + HEARTBEAT_INTERVAL);
    let _ = channel.send(&Reply::Failed(farewell));
}
