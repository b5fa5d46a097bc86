//! The network, the flows on it, and rgpusim's play of them.

use anyhow::Result;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rgpusim_flows::{Flows, Path, Resource, Timers};
use rgpusim_units::{Rate, Time};

const PORT: &str = "1 GB/s";

pub(super) struct Flow {
    pub(super) from: usize,
    pub(super) to: usize,
    pub(super) bytes: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Fabric {
    pub(super) hosts: usize,
    pub(super) per_switch: usize,
    pub(super) oversubscription: f64,
}

impl Fabric {
    /// Of a port and of an uplink, in bytes a second each way.
    pub(super) fn rates(self) -> Result<(f64, f64)> {
        let port = PORT.parse::<Rate>()?.bytes_per_second();
        Ok((port, port * self.per_switch as f64 / self.oversubscription))
    }

    pub(super) fn random_flows(self, count: usize) -> Vec<Flow> {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let mut draw = |range| random.random_range::<u64, _>(range);
        let flow = |_| {
            let (from, step) = (draw(0..self.hosts as u64) as usize, draw(1..self.hosts as u64) as usize);
            Flow { from, to: (from + step) % self.hosts, bytes: draw(100_000_000..10_000_000_000) }
        };
        (0..count).map(flow).collect()
    }

    /// Sets up, and returns what plays the flows and gives the second at which each ends. One for each host starts at
    /// time zero, and each other when the flow so many places before it ends.
    pub(super) fn player(self, flows: &[Flow]) -> Result<impl Fn() -> Vec<f64> + use<>> {
        let (port, uplink) = self.rates()?;
        let link = |place: usize, way: usize, capacity| Resource { index: (2 * place + way) as u32, capacity };
        let route = |&Flow { from, to, bytes }: &Flow| {
            let [out, into] = [from, to].map(|host| self.hosts + host / self.per_switch);
            let uplinks = [link(out, 0, uplink), link(into, 1, uplink)].into_iter().filter(|_| out != into);
            (bytes as f64, [link(from, 0, port), link(to, 1, port)].into_iter().chain(uplinks).collect::<Path>())
        };
        let routed: Vec<_> = flows.iter().map(route).collect();
        Ok(move || {
            let (mut solver, mut timers) = (Flows::new(4 * self.hosts), Timers::default());
            let start = |solver: &mut Flows, timers: &mut Timers, number: usize, now| {
                if let Some((bytes, path)) = routed.get(number) {
                    solver.start((number % self.hosts) as u32, *bytes, f64::INFINITY, path, now, timers);
                }
            };
            let (mut now, mut ends, mut playing) = (Time::ZERO, vec![0.0; routed.len()], Vec::from_iter(0..self.hosts));
            playing.iter().for_each(|&number| start(&mut solver, &mut timers, number, now));
            while let Some((time, slot)) = solver.next_timer(now, &mut timers) {
                let number = &mut playing[slot as usize];
                (now, ends[*number]) = (time, time.seconds());
                timers.clear(slot);
                solver.stop(slot, routed[*number].0, 1.0, now);
                *number += self.hosts;
                start(&mut solver, &mut timers, *number, now);
            }
            ends
        })
    }
}
