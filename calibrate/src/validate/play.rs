//! Makes the calls of a program for real.

use std::time::{Duration, Instant};

use rgpusim_remoting::{Client, Context, Direction, Kernel, Memory, Result, Transfer, pause};
use rgpusim_sim::{CallKind, PathCosts, Program, Time, WorkKind};

/// The time of one run of what [`one_stream`](super::one_stream::one_stream) made for this `device`.
pub(super) fn play(program: &Program, device: &PathCosts, client: &mut Client) -> Result<Duration> {
    let largest = program.work().iter().map(|work| work.bytes.get() as usize).fold(1, usize::max);
    let (buffer, host) = (client.allocate(largest)?, client.allocate_host(largest, Memory::Pinned)?);
    // The recorded program's pages were there before its copies.
    client.host(host)?.fill(1);
    client.launch(Kernel::Scramble { buffer, key: 0 })?;
    client.synchronize()?;

    let (start, mut host_time) = (Instant::now(), HostTime::default());
    for (index, call) in program.calls().iter().enumerate() {
        // The recorded time holds what the call costs locally, and so does the call that we are about to make.
        let included = match call.kind {
            CallKind::Host | CallKind::Local => Time::ZERO,
            CallKind::Async => device.async_call,
            CallKind::Query | CallKind::Blocking => device.sync_call,
        };
        host_time.spend(call.host.seconds() - included.seconds());
        match (program.work()[program.issued_by(index)].first(), call.kind) {
            (Some(work), _) if work.kind == WorkKind::Kernel => {
                client.launch(Kernel::Work(Duration::from_nanos(work.time.nanos())))?;
            }
            (Some(work), _) => {
                let direction = if work.kind == WorkKind::Upload { Direction::Upload } else { Direction::Download };
                client.copy(Transfer::new(direction, host, buffer, 0, work.bytes.get() as usize))?;
            }
            (None, CallKind::Host | CallKind::Local) => {}
            (None, CallKind::Async) => client.launch(Kernel::Empty)?,
            (None, _) if program.awaited_by(index).is_empty() => client.round_trip()?,
            (None, _) => client.synchronize()?,
        }
    }
    let time = start.elapsed();
    client.free(buffer)?;
    client.free_host(host)?;
    Ok(time)
}

/// Every pause ends a little late. The next is that much shorter, or thousands of them would add up.
#[derive(Default)]
struct HostTime {
    owed: f64,
}

impl HostTime {
    fn spend(&mut self, seconds: f64) {
        self.owed += seconds;
        if self.owed > 0.0 {
            let (start, whole) = (Instant::now(), Duration::from_secs_f64(self.owed));
            pause(|| whole.saturating_sub(start.elapsed()));
            self.owed -= start.elapsed().as_secs_f64();
        }
    }
}
