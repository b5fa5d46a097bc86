//! What one client may take.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rgpusim_remoting::{Call, Context, Kernel, LONGEST_KERNEL, Limits};

use super::scene::{MIB, Scene, assert_fails, assert_says};
use super::wire::{DOWNLOAD, MESSAGE};

#[test]
fn a_client_may_hold_the_memory_that_it_was_promised_and_no_more() {
    let mut scene = Scene::with(None, Limits { memory: 8 * MIB, ..Limits::default() });
    let (mut client, mut other) = (scene.client(), scene.client());
    // The server's four staging buffers of 512 KiB count too.
    assert_eq!(client.memory_limit(), 6 * MIB);
    let all = client.allocate(6 * MIB).unwrap();
    assert_fails(client.allocate(1), "memory limit");
    assert_fails(other.allocate(usize::MAX), "memory limit");
    other.allocate(6 * MIB).unwrap();
    client.free(all).unwrap();
    client.allocate(6 * MIB).unwrap();
    scene.assert_unharmed();
}

#[test]
fn a_server_without_programs_takes_no_module() {
    let mut scene = Scene::new();
    let mut client = scene.client();
    assert_fails(client.call(&Call::LoadModule(vec![0; 3 * MIB])), "start it with `--programs`");
    assert_fails(scene.endpoint().gpus(), "start it with `--programs`");
    assert_eq!(client.synchronize(), Ok(()));
    scene.assert_unharmed();
}

#[test]
fn a_kernel_over_the_limit_is_refused_once_and_the_client_goes_on() {
    let mut scene = Scene::new();
    let mut client = scene.client();
    for time in [LONGEST_KERNEL + Duration::from_nanos(1), Duration::MAX] {
        client.launch(Kernel::Work(time)).unwrap();
        assert_fails(client.synchronize(), "over the limit of 1s");
        assert_eq!(client.synchronize(), Ok(()));
    }
    scene.assert_unharmed();
}

#[test]
fn a_client_too_many_is_refused_until_another_leaves() {
    let mut scene = Scene::with(None, Limits { clients: 2, ..Limits::default() });
    let second = scene.client();
    assert_fails(scene.endpoint().connect(), "the limit of 2 clients");
    drop(second);
    let _third = scene.client_once_a_seat_is_free();
    assert_fails(scene.endpoint().connect(), "the limit of 2 clients");
    scene.assert_unharmed();
}

#[test]
fn clients_that_neither_talk_nor_read_are_dropped() {
    let mut scene = Scene::with(None, Limits { clients: 4, idle: Duration::from_millis(1500), ..Limits::default() });
    let (mut idle, mut watched, mut stalled) = (scene.client(), scene.seated(), scene.seated());
    stalled.start_copy(DOWNLOAD, 64 * MIB);
    let endpoint = scene.endpoint().clone();
    // The three seats are all free when three new clients get in and stay in.
    let (mut newcomers, (arrive, arrivals)) = (Vec::new(), mpsc::channel());
    // On another thread, since a full server keeps a newcomer waiting for longer than the others may be silent.
    thread::spawn(move || {
        (0..20).filter_map(|_| endpoint.connect().ok()).take(3).try_for_each(|new| arrive.send(new).ok())
    });
    for _ in 0..600 {
        newcomers.extend(arrivals.try_iter());
        newcomers.iter_mut().for_each(|client| client.synchronize().unwrap());
        scene.assert_unharmed();
        if newcomers.len() == 3 {
            break;
        }
        thread::sleep(Duration::from_millis(50));
    }
    assert_eq!(newcomers.len(), 3);
    assert_fails(idle.synchronize(), "silent for 1.5s");
    // A heartbeat is due every second, but only to a client that waits: in a bare exchange it would pass for data.
    assert_eq!(watched.read(1), [MESSAGE]);
    assert_says(watched.last_words(), "silent for 1.5s");
    // A farewell inside a frame that was cut short would pass for data too.
    assert!(!stalled.last_words().contains("silent"));
}
