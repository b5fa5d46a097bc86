//! A connection from its greeting to its end: who gets in, and how many.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use super::Service;
use super::attendance::{attend, say_farewell};
use super::session::LONGEST_REQUEST;
use super::worker::Assignment;
use crate::channel::{Channel, Frame, broken, closed};
use crate::protocol::{Choice, Reply, Request};
use crate::token::random_bytes;
use crate::transport::{CONNECT_TIMEOUT, Stream};
use crate::{Error, Result};

/// A limited number of places.
pub(super) struct Seats(Arc<AtomicUsize>);

/// A place, which is free again on drop.
pub(super) struct Seat(Arc<AtomicUsize>);

impl Seats {
    pub(super) fn new(count: usize) -> Self {
        Self(Arc::new(count.into()))
    }

    pub(super) fn take(&self) -> Option<Seat> {
        let taken = self.0.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |free| free.checked_sub(1));
        taken.ok().map(|_| Seat(Arc::clone(&self.0)))
    }

    /// A program that resets its device is back before its last worker has ended.
    fn take_soon(&self) -> Option<Seat> {
        (0..200).find_map(|_| self.take().ok_or_else(|| thread::sleep(Duration::from_millis(10))).ok())
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.0.fetch_add(1, Ordering::SeqCst);
    }
}

/// Serves one connection, and returns why it ended. Its memory and its seat are free before it closes.
pub(super) fn serve(stream: Arc<dyn Stream>, stranger: Seat, service: &Service) -> Error {
    let mut channel = Channel::new(Arc::clone(&stream), service.limits.idle);
    channel.stop = Arc::clone(&service.stop);
    let ended = admit(&mut channel, service).and_then(|choice| {
        let Some(choice) = choice else {
            let (_, gpus) = service.programs.as_ref().ok_or_else(no_programs)?;
            return channel.send(&Reply::Gpus(gpus.clone())).map(|()| None);
        };
        let full =
            || Error::Refused(format!("the limit of {} clients is reached (`--max-clients`)", service.limits.clients));
        let _seat = service.clients.take_soon().ok_or_else(full)?;
        drop(stranger);
        host(&mut channel, &*stream, choice, service).map(Some)
    });
    ended.map_or_else(
        |ending| {
            say_farewell(&mut channel, &ending);
            ending
        },
        |ending| ending.unwrap_or_else(closed),
    )
}

fn no_programs() -> Error {
    Error::Refused("it runs no programs; start it with `--programs`".into())
}

fn admit(channel: &mut Channel, service: &Service) -> Result<Option<Choice>> {
    channel.deadline = Some(Instant::now() + CONNECT_TIMEOUT);
    channel.greet()?;
    let challenge = random_bytes()?;
    channel.send(&Reply::Challenge(challenge))?;
    let Frame::Message(Request::Prove(proof, choice)) = channel.receive(LONGEST_REQUEST)? else {
        return Err(broken("it did not answer the challenge"));
    };
    channel.deadline = None;
    Err(Error::Refused(match (&service.token, proof) {
        (Some(_), None) => "a token is needed, by `RGPUSIM_TOKEN` or `--token-file`".into(),
        (Some(token), Some(proof)) if !token.accepts(&challenge, &proof) => "the token is wrong".into(),
        _ => return Ok(choice),
    }))
}

/// Gives the ending of which a worker has told the client. One of which the client has yet to be told is an error.
fn host(channel: &mut Channel, stream: &dyn Stream, choice: Choice, service: &Service) -> Result<Error> {
    let Service { device, limits, .. } = service;
    match (&service.programs, device.as_cuda()) {
        (Some((command, gpus)), Some(cuda)) if usize::from(choice.gpu) < gpus.len() => {
            let assignment = Assignment { limits: *limits, choice, steps_per_second: cuda.steps_per_second };
            command.run(stream, &assignment, &service.stop)
        }
        _ if choice.gpu > 0 => Err(Error::Refused(format!("it offers no GPU {}", choice.gpu))),
        // The built-in kernels end by themselves.
        _ => attend(channel, *limits, || Ok((device.open(limits.memory)?, device.describe(), None)), &|_, _| {})
            .map(|never| match never {}),
    }
}
