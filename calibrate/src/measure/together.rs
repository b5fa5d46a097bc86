//! Several clients at once.

use std::panic::resume_unwind;
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use rgpusim_remoting::{Client, Result, Routine, Site};

/// Starts each client on its routine at the same moment, for so many cycles, and gives each one's cycle times.
pub fn time_together(clients: &mut [Client], site: Site, work: &[(Routine, u32)]) -> Result<Vec<Vec<Duration>>> {
    for (client, (routine, _)) in clients.iter_mut().zip(work) {
        // This makes its buffers, which must not hold up the start.
        client.time(site, routine, 0)?;
    }
    at_once(clients.iter_mut().zip(work), |(client, (routine, cycles))| client.time(site, routine, *cycles))
}

/// Gives each item a thread, and starts them all at the same moment.
pub(super) fn at_once<I: Send, T: Send>(
    items: impl ExactSizeIterator<Item = I>,
    work: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (start, work) = (&Barrier::new(items.len()), &work);
    thread::scope(|scope| {
        let run = |item| {
            scope.spawn(move || {
                start.wait();
                work(item)
            })
        };
        let running: Vec<_> = items.map(run).collect();
        running.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
    })
}
