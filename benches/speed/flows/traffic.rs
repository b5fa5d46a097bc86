//! The network, the flows on it, and rgpusim's play of them.

use anyhow::Result;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rgpusim_sim::{
    Bytes, Calibration, ClusterSpec, CopyCost, Cpus, Message, Network, PathCosts, Performance, Rate, Scenario,
    Settings, Time, Topology, play_traffic,
};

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

    /// Sets up, and returns what plays the flows and gives the second at which each ends.
    pub(super) fn player(self, flows: &[Flow]) -> Result<impl Fn() -> Vec<f64> + use<>> {
        let (mut spec, bandwidth) = (ClusterSpec::default(), PORT.parse()?);
        let hosts = (0..self.hosts).map(|_| spec.add_node("host", Cpus::ONE, Bytes::new(0), None));
        let hosts = hosts.collect::<Result<Vec<_>, _>>()?;
        let topology =
            Topology::FatTree { nodes_per_switch: self.per_switch as u32, oversubscription: self.oversubscription };
        let (latency, queueing) = (Time::ZERO, Time::ZERO);
        let cluster = spec.connect(Network { bandwidth, latency, queueing, topology });
        // There are no GPUs, so the calibration plays no part.
        let copy = CopyCost::new(Time::ZERO, bandwidth);
        let path = PathCosts { sync_call: Time::ZERO, async_call: Time::ZERO, h2d: copy.clone(), d2h: copy };
        let (performance, settings) =
            (Performance::uniform(&cluster, &Calibration::new(path.clone(), path), bandwidth), Settings::default());
        let message = |flow: &Flow| Message { from: hosts[flow.from], to: hosts[flow.to], bytes: flow.bytes as f64 };
        let messages: Vec<_> = flows.iter().map(message).collect();
        Ok(move || {
            let scenario =
                Scenario { cluster: &cluster, performance: &performance, apps: &[], jobs: &[], settings: &settings };
            play_traffic(&scenario, &messages, self.hosts).into_iter().map(Time::seconds).collect()
        })
    }
}
