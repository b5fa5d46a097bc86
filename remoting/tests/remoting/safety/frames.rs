//! Clients that send nonsense, or die at a bad moment.

use std::cell::RefCell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rgpusim_remoting::{Context, Direction, Limits};

use super::scene::{MIB, Scene, assert_says, copy};
use super::wire::{
    ALLOCATE, CALL, CHUNK, DATA, DOWNLOAD, HEARTBEAT, LOAD_MODULE, MESSAGE, PING, PROVE, UPLOAD, frame, header, message,
};

#[test]
fn a_bad_frame_ends_only_its_own_connection() {
    let mut scene = Scene::new();
    // No body follows an oversized header, so the server must refuse it without waiting for one.
    for (bytes, reason) in [
        (header(MESSAGE, 0xff_ffff), "16777215 B, which is not allowed"),
        (header(DATA, CHUNK + 1), "524289 B, which is not allowed"),
        (header(DATA, 0), "not allowed"),
        (header(HEARTBEAT, 1), "not allowed"),
        (header(9, 0), "kind 9"),
        (frame(DATA, b"x"), "data outside a copy"),
        (message(&[]), "malformed"),
        (message(&[99]), "malformed"),
        (message(&[LOAD_MODULE, usize::MAX]), "a module of"),
        (message(&[CALL, ALLOCATE]), "malformed"),
        (message(&[PING, 7]), "malformed"),
        (message(&[PROVE, 0, 0]), "challenge twice"),
    ] {
        let mut client = scene.seated();
        client.send(&bytes);
        assert_says(client.last_words(), reason);
        scene.assert_unharmed();
    }
}

#[test]
fn a_frame_that_is_cut_at_any_byte_ends_its_connection() {
    let (mut scene, request) = (Scene::new(), message(&[CALL, ALLOCATE, MIB]));
    for cut in 1..request.len() {
        let mut client = scene.seated();
        client.send(&request[..cut]);
        client.finish();
        assert_says(client.last_words(), "the connection was closed");
        scene.assert_unharmed();
    }
}

#[test]
fn an_upload_may_not_bring_more_or_less_than_it_announced() {
    let mut scene = Scene::new();
    for len in [99, 101] {
        let mut client = scene.seated();
        client.start_copy(UPLOAD, 100);
        client.send(&frame(DATA, &vec![1; len]));
        assert_says(client.last_words(), "does not match the copy");
        scene.assert_unharmed();
    }
}

#[test]
fn random_bytes_get_a_farewell_and_harm_nobody() {
    // Bare noise seldom gets past the header, so most of it is framed, and made of numbers small enough for tags.
    let body = vec(prop_oneof![4 => 0..4u8, 2 => 0..26u8, 1 => any::<u8>()], 0..10);
    let request = (prop_oneof![Just(CALL as u8), 0..12u8], body)
        .prop_map(|(tag, body)| frame(MESSAGE, &[vec![tag], body].concat()));
    let noise = vec(prop_oneof![4 => request, 1 => vec(any::<u8>(), 1..40)], 1..5);
    let config = Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let scene = RefCell::new(Scene::new());
    let outcome = TestRunner::new(config).run(&(prop::bool::weighted(0.8), noise), |(is_seated, noise)| {
        let mut scene = scene.borrow_mut();
        let mut client = if is_seated { scene.seated() } else { scene.stranger() };
        client.send(&noise.concat());
        client.finish();
        // A thread that panicked would close with no farewell.
        assert_says(client.last_words(), "it dropped this client");
        scene.assert_unharmed();
        Ok(())
    });
    outcome.unwrap();
}

/// The seat comes free, and the next client sees none of the bytes.
fn assert_recovers(mut scene: Scene) {
    let mut next = scene.client_once_a_seat_is_free();
    let buffer = next.allocate(2 * MIB).unwrap();
    assert!(copy(&mut next, Direction::Download, buffer, &vec![1; 2 * MIB]) == Ok(vec![0; 2 * MIB]));
    scene.assert_unharmed();
}

#[test]
fn a_client_that_dies_in_an_upload_leaves_nothing_behind() {
    let scene = Scene::with(None, Limits { clients: 2, ..Limits::default() });
    let (mut client, chunk) = (scene.seated(), frame(DATA, &vec![7; CHUNK]));
    client.start_copy(UPLOAD, 2 * MIB);
    client.send(&chunk);
    client.send(&chunk[..CHUNK / 2]);
    drop(client);
    assert_recovers(scene);
}

#[test]
fn a_client_that_dies_in_a_download_leaves_nothing_behind() {
    let scene = Scene::with(None, Limits { clients: 2, ..Limits::default() });
    let mut client = scene.seated();
    // More than the sockets hold, so the server is still sending.
    client.start_copy(DOWNLOAD, 64 * MIB);
    assert_eq!([client.receive().len(), client.receive().len()], [2, CHUNK]);
    drop(client);
    assert_recovers(scene);
}
