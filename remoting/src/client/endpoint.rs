//! Reaching a server, and getting in.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::inbox::PATIENCE;
use super::{Client, Design};
use crate::call::out_of_turn;
use crate::channel::{Channel, Frame, broken};
use crate::protocol::{Choice, Reply, Request};
use crate::region::CHUNK;
use crate::transport::CONNECT_TIMEOUT;
use crate::{Error, Properties, Result, Token, Transport};

/// A driver can take long to start, and the server sends heartbeats even if that hangs.
const LONGEST_START: Duration = Duration::from_secs(120);

/// Where a server is, and how to get in.
#[derive(Clone, Serialize, Deserialize)]
pub struct Endpoint {
    /// `HOST:PORT`.
    pub address: String,
    /// What the server listens on.
    pub transport: Transport,
    /// The server's token, if it has one.
    pub token: Option<Token>,
}

impl Endpoint {
    /// A new client of the server's first device.
    pub fn connect(&self) -> Result<Client> {
        self.connect_to(0, 0, Design::default())
    }

    /// A new client of one of its [GPUs](Endpoint::gpus). Clients of different zones get different addresses.
    pub fn connect_to(&self, gpu: u8, zone: u8, design: Design) -> Result<Client> {
        match self.enter(Some(Choice { gpu, zone }))? {
            (channel, peer, Reply::Welcome { device, memory_limit }) => {
                Ok(Client::new(&self.address, channel, peer, device, memory_limit, design))
            }
            _ => Err(self.unusable(out_of_turn())),
        }
    }

    /// The GPUs on which the server runs programs.
    pub fn gpus(&self) -> Result<Vec<Properties>> {
        if let (.., Reply::Gpus(gpus)) = self.enter(None)? { Ok(gpus) } else { Err(self.unusable(out_of_turn())) }
    }

    fn unusable(&self, cause: Error) -> Error {
        broken(format!("cannot use the server at {}: {cause}", self.address))
    }

    fn enter(&self, choice: Option<Choice>) -> Result<(Channel, SocketAddr, Reply)> {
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
        let mut prove = || {
            channel.deadline = Some(Instant::now() + CONNECT_TIMEOUT);
            channel.greet()?;
            let Reply::Challenge(challenge) = reply(&mut channel)? else { return Err(out_of_turn()) };
            channel.deadline = Some(Instant::now() + LONGEST_START);
            channel.send(&Request::Prove(token.as_ref().map(|token| token.prove(&challenge)), choice))?;
            reply(&mut channel)
        };
        let reply = prove().map_err(|cause| self.unusable(cause))?;
        channel.deadline = None;
        Ok((channel, peer, reply))
    }
}

fn reply(channel: &mut Channel) -> Result<Reply> {
    loop {
        match channel.receive(CHUNK)? {
            Frame::Heartbeat => {}
            Frame::Message(Reply::Failed(error)) => return Err(error),
            Frame::Message(reply) => return Ok(reply),
            Frame::Data(_) => return Err(out_of_turn()),
        }
    }
}
