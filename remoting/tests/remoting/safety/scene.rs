//! A server under test, with a bystander that must come to no harm.

use std::fmt::Display;
use std::thread;
use std::time::{Duration, Instant};

use rgpusim_remoting::{
    Background, Buffer, Client, Context, Device, Direction, Endpoint, Limits, Memory, Result, Server, Token, Transfer,
    Transport,
};

use super::wire::Wire;

pub(super) const MIB: usize = 1 << 20;
/// Only a test that fails waits this long.
pub(super) const GIVE_UP: Duration = Duration::from_secs(30);
const KEEPSAKE: &[u8] = b"the bystander's own bytes";

pub(super) struct Scene {
    server: Background,
    bystander: Client,
    keepsake: Buffer,
}

impl Scene {
    pub(super) fn new() -> Self {
        Self::with(None, Limits { memory: 16 * MIB, ..Limits::default() })
    }

    /// The bystander takes one of the seats.
    pub(super) fn with(token: Option<Token>, limits: Limits) -> Self {
        let server = Server::bind(Device::host(), Transport::Tcp, "127.0.0.1:0".parse().unwrap(), token, limits);
        let server = server.unwrap().spawn();
        let mut bystander = server.endpoint().connect().unwrap();
        let keepsake = bystander.allocate(KEEPSAKE.len()).unwrap();
        copy(&mut bystander, Direction::Upload, keepsake, KEEPSAKE).unwrap();
        Self { server, bystander, keepsake }
    }

    pub(super) fn endpoint(&self) -> &Endpoint {
        self.server.endpoint()
    }

    pub(super) fn client(&self) -> Client {
        self.endpoint().connect().unwrap()
    }

    /// A connection that has said nothing.
    pub(super) fn stranger(&self) -> Wire {
        Wire::connect(&self.endpoint().address)
    }

    /// A connection that is past the greeting and has a seat.
    pub(super) fn seated(&self) -> Wire {
        let mut wire = self.stranger();
        wire.enter();
        wire
    }

    /// A client, as soon as the server has noticed that another left.
    pub(super) fn client_once_a_seat_is_free(&self) -> Client {
        let start = Instant::now();
        loop {
            match self.endpoint().connect() {
                Ok(client) => return client,
                Err(error) => assert!(start.elapsed() < GIVE_UP, "{error}"),
            }
            thread::sleep(Duration::from_millis(10));
        }
    }

    #[track_caller]
    pub(super) fn assert_unharmed(&mut self) {
        let bytes = copy(&mut self.bystander, Direction::Download, self.keepsake, &[0; KEEPSAKE.len()]);
        assert_eq!(bytes.as_deref(), Ok(KEEPSAKE));
    }
}

/// Copies with a host buffer that holds `bytes`, and gives what it holds afterwards.
pub(super) fn copy(client: &mut Client, direction: Direction, device: Buffer, bytes: &[u8]) -> Result<Vec<u8>> {
    let host = client.allocate_host(bytes.len(), Memory::Pinned)?;
    client.host(host)?.copy_from_slice(bytes);
    client.copy(Transfer::new(direction, host, device, 0, bytes.len()))?;
    Ok(client.host(host)?.to_vec())
}

#[track_caller]
pub(super) fn assert_says(text: impl Display, words: &str) {
    assert!(text.to_string().contains(words), "{words:?} is not in {:?}", text.to_string());
}

#[track_caller]
pub(super) fn assert_fails<T>(result: Result<T>, words: &str) {
    assert_says(result.err().expect("it should have failed"), words);
}
