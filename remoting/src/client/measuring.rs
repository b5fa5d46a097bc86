//! What a client can time: routines, the bare wire, and its own calls on the server.

use std::time::{Duration, Instant};

use super::Client;
use crate::call::out_of_turn;
use crate::channel::lock;
use crate::memory::zeroed;
use crate::protocol::{Exchange, Reply, Request, chunks};
use crate::region::CHUNK;
use crate::{Result, Routine, Timing};

/// Where a routine runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Site {
    /// On the server, beside its device.
    Local,
    /// On the client, through the remoting layer.
    Remote,
}

impl Client {
    /// The time of each of so many cycles. A run holds three buffers of its larger copy, and checks what comes back.
    pub fn time(&mut self, site: Site, routine: &Routine, cycles: u32) -> Result<Vec<Duration>> {
        if site == Site::Local {
            return match self.ask(&Request::Time(*routine, cycles), [])? {
                Reply::Times(times) if times.len() == cycles as usize => Ok(times),
                _ => Err(out_of_turn()),
            };
        }
        let mut stopwatch = std::mem::take(&mut self.stopwatch);
        let times = stopwatch.time(self, routine, cycles, Duration::MAX);
        self.stopwatch = stopwatch;
        times
    }

    /// The time of each of `count` exchanges on the bare stream: `up` bytes there and `down` bytes back.
    pub fn time_wire(&mut self, up: usize, down: usize, count: u32) -> Result<Vec<Duration>> {
        let mut scratch = zeroed(up.max(down).min(CHUNK))?;
        // With the writer locked, no heartbeat passes for data.
        self.outbox.flush()?;
        let mut writer = lock(&self.outbox.channel);
        writer.send(&Request::Bare(Exchange { up, down, count })).map_err(|cause| self.inbox.lose(&cause))?;
        self.inbox.reply()?;
        self.inbox.bare(|channel| {
            let exchange = |_| {
                let start = Instant::now();
                chunks(up).try_for_each(|(_, len)| channel.write(&scratch[..len]))?;
                chunks(down).try_for_each(|(_, len)| channel.read(&mut scratch[..len]))?;
                Ok(start.elapsed())
            };
            (0..count).map(exchange).collect()
        })
    }

    /// Has the server time what this client sends. It must come before any call.
    pub fn profile(&mut self) -> Result<()> {
        self.ask(&Request::Profile, []).map(drop)
    }

    /// How many calls and copies have gone to the server.
    pub fn issued(&self) -> usize {
        self.issued
    }

    /// Waits for all work, and gives what each of those took.
    pub fn timings(&mut self) -> Result<Vec<Timing>> {
        let mut timings = Vec::new();
        while timings.len() < self.issued {
            match self.ask(&Request::Timings(timings.len()), [])? {
                Reply::Timings(more) if !more.is_empty() => timings.extend(more),
                _ => return Err(out_of_turn()),
            }
        }
        Ok(timings)
    }
}
