//! Stands between a client and a server on loopback, to count their bytes or to damage them.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

pub(super) struct Relay {
    pub(super) address: String,
    /// From the clients and to them, over all connections.
    bytes: Arc<[AtomicUsize; 2]>,
}

impl Relay {
    /// `tamper` gets each byte from a client with its number.
    pub(super) fn new(server: &str, tamper: impl Fn(usize, &mut u8) + Clone + Send + 'static) -> Self {
        let (listener, server) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.to_owned());
        let relay = Self { address: listener.local_addr().unwrap().to_string(), bytes: Arc::default() };
        let bytes = Arc::clone(&relay.bytes);
        thread::spawn(move || {
            for client in listener.incoming() {
                let ends = [client.unwrap(), TcpStream::connect(&server).unwrap()];
                for way in [0, 1] {
                    let [from, to] = [way, 1 - way].map(|end| ends[end].try_clone().unwrap());
                    let (bytes, tamper) = (Arc::clone(&bytes), tamper.clone());
                    thread::spawn(move || {
                        pass(from, to, &bytes[way], |number, byte| {
                            if way == 0 {
                                tamper(number, byte)
                            }
                        })
                    });
                }
            }
        });
        relay
    }

    pub(super) fn bytes(&self) -> [usize; 2] {
        [0, 1].map(|way| self.bytes[way].load(Ordering::SeqCst))
    }
}

fn pass(mut from: TcpStream, mut to: TcpStream, count: &AtomicUsize, tamper: impl Fn(usize, &mut u8)) {
    let _ = to.set_nodelay(true);
    let mut bytes = [0; 1 << 16];
    while let Ok(len @ 1..) = from.read(&mut bytes) {
        let first = count.fetch_add(len, Ordering::SeqCst);
        (first..).zip(&mut bytes[..len]).for_each(|(number, byte)| tamper(number, byte));
        if to.write_all(&bytes[..len]).is_err() {
            break;
        }
    }
    let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
}
