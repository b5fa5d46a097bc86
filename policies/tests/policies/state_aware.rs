//! When `state-aware` moves a process, and when it does not.

use rgpusim_sim::{GpuQueue, Outcome};

use crate::world::{World, ends, runs};

fn mapped(world: World) -> World {
    World { mapping: "state-aware", ..world.played(GpuQueue::Fifo) }
}

fn moves(outcome: &Outcome) -> Vec<u64> {
    runs(outcome).iter().map(|run| run.tally.moves).collect()
}

/// Two nodes of one GPU. Job 0 runs a kernel on the first from 3 to 4 s, and asks for its last at 7 s. Job 1, with these
/// keys and this run time, has then taken that GPU, because job 2 kept the other busy until 6.5 s.
fn blocked(state: &str, submit: f64, runtime: f64, blocker: &str) -> World {
    mapped(World::of(&[(2, 1), (4, 1)]))
        .app(&format!("host = '3 s'; kernel = '1 s'; gpu_memory = '8 GiB'; state = '{state}'"))
        .job(0.0, 8.0, (1, 1, 1))
        .app(&format!("{blocker}; gpu_memory = '1 GiB'"))
        .job(submit, runtime, (1, 1, 1))
        .app("kernel = '6.5 s'; gpu_memory = '1 GiB'")
        .job(0.0, 6.5, (1, 3, 1))
}

/// The kernel in the way runs from 6 to 12 s, and its process has a duty of 0.5. A move sheds that load, so it is
/// charged at 10 x (1 - 0.5) = 5 times its time, against a backlog of 6 s: it must take under 1.2 s.
fn blocked_for_six_seconds(state: &str) -> World {
    blocked(state, 0.0, 12.0, "host = '6 s'; kernel = '6 s'")
}

#[test]
fn it_moves_when_the_wait_exceeds_the_charge_for_the_move() {
    // 5 GB at 5 GB/s take 1 s: the kernel runs from 8 to 9 s.
    let outcome = blocked_for_six_seconds("5 GB").run("fifo", "pool");
    assert_eq!((ends(&outcome), moves(&outcome)), (vec![9.0, 12.0, 6.5], vec![1, 0, 0]));
}

#[test]
fn it_stays_when_the_move_would_not_repay_its_charge() {
    // 7.5 GB take 1.5 s, and are charged 7.5 s: the kernel waits, and runs from 12 to 13 s.
    let outcome = blocked_for_six_seconds("7.5 GB").run("fifo", "pool");
    assert_eq!((ends(&outcome), moves(&outcome)), (vec![13.0, 12.0, 6.5], vec![0, 0, 0]));
}

#[test]
fn no_load_makes_it_move_for_longer_than_it_would_wait() {
    // The kernel in the way has a duty of 1, which brings the charge down to the move's own time: 1 s for each GB.
    // Against a backlog of 6 s, 4 GB move and run from 11 to 12 s, and 8 GB wait until 12 s.
    let end = |state| {
        let mut world = blocked(state, 6.0, 6.0, "kernel = '6 s'");
        world.network.bandwidth = "1 GB/s".parse().unwrap();
        ends(&world.run("fifo", "pool"))[0]
    };
    assert_eq!([end("4 GB"), end("8 GB")], [12.0, 13.0]);
}

#[test]
fn it_stays_when_the_idle_gpu_lacks_the_memory() {
    // A job that runs no kernel before 99 s holds some of the second GPU's 16 GiB, and job 0 needs 8.
    let end = |held: &str| {
        let world = blocked_for_six_seconds("5 GB")
            .app(&format!("host = '99 s'; kernel = '1 s'; gpu_memory = '{held}'"))
            .job(0.0, 100.0, (1, 1, 1));
        ends(&world.run("fifo", "pool"))[0]
    };
    assert_eq!([end("8 GiB"), end("9 GiB")], [9.0, 13.0]);
}

#[test]
fn the_first_kernel_balances_the_load_whatever_the_state() {
    // Two jobs of ten 1 s kernels start on one GPU, where they would take 20 s. One goes next door before it has state.
    let world = mapped(World::of(&[(2, 1), (2, 1)]))
        .app("kernel = '1 s'; gpu_memory = '8 GiB'; state = '8 GiB'")
        .job(0.0, 10.0, (1, 1, 1))
        .job(0.0, 10.0, (1, 1, 1));
    let outcome = world.run("fifo", "pool");
    assert_eq!((ends(&outcome), moves(&outcome)), (vec![10.0, 10.0], vec![0, 0]));
    assert_eq!(runs(&outcome).iter().map(|run| run.tally.kernels.remote).sum::<u64>(), 10);
}

#[test]
fn it_prefers_a_gpu_that_is_twice_as_fast() {
    // Ten kernels of 1 s take 5 s there, and the job copies nothing.
    let world = mapped(World::of(&[(1, 1)]).node(0, 1, "fast", 2.0)).app("kernel = '1 s'").job(0.0, 10.0, (1, 1, 1));
    assert_eq!(ends(&world.run("fifo", "pool")), [5.0]);
}
