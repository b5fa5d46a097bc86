//! The protocol written out by hand, so that a test can break it, as a client or as a server.

use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;

use rgpusim_remoting::{Endpoint, Transport};

use super::scene::GIVE_UP;

pub(super) const GREETING: &[u8] = b"rgpusim\0\x02\0\0\0";
pub(super) const CHUNK: usize = 512 << 10;

// The kinds of frame.
pub(super) const MESSAGE: u8 = 1;
pub(super) const DATA: u8 = 2;
pub(super) const HEARTBEAT: u8 = 3;

// The tags of requests.
pub(super) const PROVE: usize = 0;
pub(super) const CALL: usize = 1;
const COPY: usize = 2;
pub(super) const LOAD_MODULE: usize = 3;
pub(super) const PING: usize = 5;
// The tag of a call.
pub(super) const ALLOCATE: usize = 0;

// The tags of replies, and of an answer.
const CHALLENGE: u8 = 0;
const WELCOME: u8 = 1;
const ANSWER: u8 = 3;
const NUMBER: u8 = 1;

pub(super) const UPLOAD: usize = 0;
pub(super) const DOWNLOAD: usize = 1;

pub(super) fn header(kind: u8, len: usize) -> Vec<u8> {
    [&[kind], &len.to_le_bytes()[..3]].concat()
}

pub(super) fn frame(kind: u8, body: &[u8]) -> Vec<u8> {
    [&header(kind, body.len()), body].concat()
}

/// A tag and its fields, each as a variable-length integer.
pub(super) fn message(numbers: &[usize]) -> Vec<u8> {
    frame(MESSAGE, &numbers.iter().flat_map(|number| postcard::to_stdvec(number).unwrap()).collect::<Vec<_>>())
}

pub(super) struct Wire(TcpStream);

impl Wire {
    fn new(stream: TcpStream) -> Self {
        stream.set_read_timeout(Some(GIVE_UP)).unwrap();
        stream.set_nodelay(true).unwrap();
        Self(stream)
    }

    pub(super) fn connect(address: &str) -> Self {
        Self::new(TcpStream::connect(address).unwrap())
    }

    pub(super) fn send(&mut self, bytes: &[u8]) {
        self.0.write_all(bytes).unwrap();
    }

    pub(super) fn read(&mut self, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        self.0.read_exact(&mut bytes).unwrap();
        bytes
    }

    /// The body of the next frame that is not a heartbeat.
    pub(super) fn receive(&mut self) -> Vec<u8> {
        let header = self.read(4);
        let body = self.read(u32::from_le_bytes([header[1], header[2], header[3], 0]) as usize);
        if header[0] == HEARTBEAT { self.receive() } else { body }
    }

    /// Goes as far as a client can with no token, and gives the challenge.
    pub(super) fn greet(&mut self) -> Vec<u8> {
        self.send(GREETING);
        assert_eq!(self.read(GREETING.len()), GREETING);
        let challenge = self.receive();
        assert_eq!(challenge[0], CHALLENGE);
        challenge
    }

    pub(super) fn enter(&mut self) {
        self.greet();
        // No proof, and the first GPU in the first zone.
        self.send(&message(&[PROVE, 0, 1, 0, 0]));
        assert_eq!(self.receive()[0], WELCOME);
    }

    /// The server's part of `enter`.
    pub(super) fn welcome(&mut self) {
        self.send(&[GREETING, &frame(MESSAGE, &[CHALLENGE; 33])].concat());
        self.read(GREETING.len());
        self.receive();
        // A stand-in with no name and no driver, and 100 B for each client.
        self.send(&frame(MESSAGE, &[WELCOME, 0, 0, 1, 100]));
    }

    /// Allocates a buffer, and announces a copy of all of it.
    pub(super) fn start_copy(&mut self, direction: usize, len: usize) {
        self.send(&message(&[CALL, ALLOCATE, len]));
        let [ANSWER, NUMBER, buffer] = self.receive()[..] else { panic!("no buffer was allocated") };
        // Its number, its one row, the default stream, and that it blocks.
        self.send(&message(&[COPY, 1, direction, buffer.into(), 0, len, 1, len, 0, 1]));
    }

    /// Closes our half. The peer may have closed first.
    pub(super) fn finish(&mut self) {
        let _ = self.0.shutdown(Shutdown::Write);
    }

    /// All that the peer sends until it closes, which it must.
    pub(super) fn last_words(mut self) -> String {
        let mut bytes = Vec::new();
        if let Err(cause) = self.0.read_to_end(&mut bytes) {
            assert_eq!(cause.kind(), ErrorKind::ConnectionReset, "the peer did not close");
        }
        String::from_utf8_lossy(&bytes).into()
    }
}

/// A server that plays this part to one client, and is silent from then on.
pub(super) fn mock(part: impl FnOnce(&mut Wire) + Send + 'static) -> Endpoint {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        let mut wire = Wire::new(listener.accept().unwrap().0);
        part(&mut wire);
        wire.last_words();
    });
    Endpoint { address, transport: Transport::Tcp, token: None }
}
