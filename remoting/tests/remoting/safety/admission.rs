//! Who gets in.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};

use rgpusim_remoting::{Context, Device, Endpoint, Error, Limits, Server, Token, Transport};

use super::scene::{Scene, assert_fails, assert_says};
use super::wire::{ALLOCATE, CALL, GREETING, message, mock};

const OTHER_MAGIC: &[u8] = b"GET / HTTP/1";
const OTHER_VERSION: &[u8] = b"rgpusim\0\x63\0\0\0";

fn token(secret: &str) -> Option<Token> {
    Some(Token::new(secret).unwrap())
}

fn guarded() -> Scene {
    Scene::with(token("sixteen letters or more"), Limits::default())
}

#[test]
fn an_open_address_without_a_token_is_refused_before_any_socket_is_opened() {
    // We hold the port, so a server that tried its socket first would fail with "address in use".
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    for address in [SocketAddr::from((Ipv4Addr::UNSPECIFIED, port)), (Ipv6Addr::UNSPECIFIED, port).into()] {
        let refusal = Server::bind(Device::host(), Transport::Tcp, address, None, Limits::default()).err();
        assert!(matches!(&refusal, Some(Error::Refused(text)) if text.contains("needs a token")), "{refusal:?}");
    }
}

#[test]
fn only_the_right_token_gets_in() {
    let mut scene = guarded();
    let connect = |token| Endpoint { token, ..scene.endpoint().clone() }.connect();
    assert_fails(connect(None), "a token is needed");
    assert_fails(connect(token("sixteen letters or less")), "the token is wrong");
    assert_eq!(connect(token("sixteen letters or more\n")).unwrap().synchronize(), Ok(()));
    scene.assert_unharmed();
}

#[test]
fn each_challenge_is_new_so_that_a_proof_cannot_be_replayed() {
    let scene = guarded();
    assert_ne!(scene.stranger().greet(), scene.stranger().greet());
}

#[test]
fn a_request_in_place_of_the_proof_is_not_executed() {
    let mut scene = guarded();
    let mut stranger = scene.stranger();
    stranger.greet();
    stranger.send(&message(&[CALL, ALLOCATE, 1]));
    assert_says(stranger.last_words(), "did not answer the challenge");
    scene.assert_unharmed();
}

#[test]
fn the_server_drops_another_protocol_or_version() {
    let mut scene = Scene::new();
    for (greeting, reason) in [(OTHER_MAGIC, "does not speak rgpusim's protocol"), (OTHER_VERSION, "version 99")] {
        let mut stranger = scene.stranger();
        stranger.send(greeting);
        assert_eq!(stranger.read(GREETING.len()), GREETING);
        assert_says(stranger.last_words(), reason);
        scene.assert_unharmed();
    }
}

#[test]
fn the_client_leaves_another_protocol_or_version() {
    for (greeting, reason) in [(OTHER_MAGIC, "does not speak rgpusim's protocol"), (OTHER_VERSION, "speaks version 99")]
    {
        let server = mock(|wire| wire.send(greeting));
        assert_fails(server.connect(), &format!("{}: it {reason}", server.address));
    }
}

#[test]
fn a_silent_stranger_takes_no_seat_and_is_dropped() {
    let mut scene = Scene::with(None, Limits { clients: 2, ..Limits::default() });
    let mut stranger = scene.stranger();
    stranger.read(GREETING.len());
    assert_eq!(scene.client().synchronize(), Ok(()));
    assert_says(stranger.last_words(), "did not answer in time");
    scene.assert_unharmed();
}
