//! The raw samples.

use rgpusim_remoting::{Direction, Memory};

use rgpusim_sim::Rate;

use super::robust::{median, slope};

/// A rate is fitted from this size up, which is above the burst of a shaped link and fills the pipeline.
const LARGE: usize = 1 << 20;
/// On a link too slow for two such sizes, these will do.
const ABOVE_A_BURST: usize = 256 << 10;

/// Less than this is within the burst of a shaped link.
const CLEAR_GAIN: f64 = 1.1;

/// What an operation went through.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// The device alone, on the server.
    Local,
    /// The remoting layer, the network and the device.
    Remote,
    /// The network alone.
    Wire,
}

/// What was timed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    /// A synchronisation of an idle stream. On the bare wire, a byte there and a byte back.
    SyncCall,
    /// A round trip on the bare wire, while another client makes copies in this direction.
    CallBehind(Direction),
    /// The recording of an event, in a long run of them.
    Record,
    /// The launch of an empty kernel, in a long run of them.
    Launch,
    /// The same, with the host busy for a while before each.
    SpacedLaunch,
    /// A kernel of fixed work, and the wait for it.
    Kernel,
    /// A copy that waits. On the bare wire, the bytes one way and a byte the other, listed as pinned.
    Copy(Direction, Memory),
    /// The same bytes on each of several connections at once, on the bare wire, until the last has arrived.
    Streams(Direction),
}

impl Route {
    /// Its name in tables.
    pub fn key(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Remote => "remote",
            Self::Wire => "wire",
        }
    }
}

impl Operation {
    /// Its name in tables.
    pub fn key(self) -> &'static str {
        match self {
            Self::SyncCall => "sync_call",
            Self::CallBehind(Direction::Upload) => "call_behind_h2d",
            Self::CallBehind(Direction::Download) => "call_behind_d2h",
            Self::Record => "record",
            Self::Launch => "launch",
            Self::SpacedLaunch => "spaced_launch",
            Self::Kernel => "kernel",
            Self::Streams(Direction::Upload) => "streams_h2d",
            Self::Streams(Direction::Download) => "streams_d2h",
            Self::Copy(Direction::Upload, _) => "h2d",
            Self::Copy(Direction::Download, _) => "d2h",
        }
    }
}

/// The repeats of one operation.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Probe {
    /// What it went through.
    pub route: Route,
    /// What it was.
    pub operation: Operation,
    /// The size of a copy.
    pub bytes: usize,
    /// In the tests of sharing and of streams, how many clients did it at once.
    pub sharers: Option<usize>,
    /// The time of each repeat. That of a call is the mean of a batch.
    pub seconds: Vec<f64>,
}

impl Probe {
    /// The median time.
    pub fn median(&self) -> f64 {
        median(self.seconds.iter().copied())
    }

    /// The mean time.
    pub fn mean(&self) -> f64 {
        self.seconds.iter().sum::<f64>() / self.seconds.len() as f64
    }
}

/// All probes of a run.
#[derive(Debug, Clone, Default)]
pub struct Samples(Vec<Probe>);

impl Samples {
    pub(super) fn add(&mut self, new: Probe) {
        let key = |probe: &Probe| (probe.route, probe.operation, probe.bytes, probe.sharers);
        match self.0.iter_mut().find(|probe| key(probe) == key(&new)) {
            Some(probe) => probe.seconds.extend(new.seconds),
            None => self.0.push(new),
        }
    }

    /// The probes of one client on its own, by rising size.
    pub fn alone(&self, route: Route, operation: Operation) -> impl Iterator<Item = &Probe> + Clone {
        self.0.iter().filter(move |probe| (probe.route, probe.operation, probe.sharers) == (route, operation, None))
    }

    /// The median time of a call, or zero if it was not measured.
    pub fn call(&self, route: Route, operation: Operation) -> f64 {
        self.alone(route, operation).next().map_or(0.0, Probe::median)
    }

    /// The copies that a rate is fitted to: the large ones, or on a very slow link the largest two.
    pub(super) fn large_copies(&self, route: Route, direction: Direction, memory: Memory) -> Vec<&Probe> {
        let probes = self.alone(route, Operation::Copy(direction, memory));
        let mut probes: Vec<_> = probes.filter(|probe| probe.bytes >= ABOVE_A_BURST).collect();
        probes.split_off(probes.partition_point(|probe| probe.bytes < LARGE).min(probes.len().saturating_sub(2)))
    }

    /// The rate that large copies sustain, if they were measured and took longer with size.
    pub fn rate(&self, route: Route, direction: Direction, memory: Memory) -> Option<Rate> {
        let point = |probe: &Probe| (probe.bytes as f64, probe.median());
        let points: Vec<_> = self.large_copies(route, direction, memory).into_iter().map(point).collect();
        Rate::new(slope(&points).recip())
    }

    /// What several connections carry together on the bare wire, if that was measured.
    pub fn rate_of_streams(&self, direction: Direction) -> Option<Rate> {
        let probe = self.0.iter().find(|probe| probe.operation == Operation::Streams(direction))?;
        Rate::new((probe.bytes * probe.sharers?) as f64 / probe.median())
    }

    /// The bare wire's capacity. One connection gives it more exactly, if that fills it.
    pub(super) fn capacity(&self, direction: Direction) -> Option<Rate> {
        let one = self.rate(Route::Wire, direction, Memory::Pinned)?;
        let several = self.rate_of_streams(direction);
        several.filter(|several| several.bytes_per_second() > CLEAR_GAIN * one.bytes_per_second()).or(Some(one))
    }

    /// For each number of clients, how many times as long an operation took as with one.
    pub fn slowdowns(&self, route: Route, operation: Operation) -> Vec<(usize, f64)> {
        let probes = self.0.iter().filter(|probe| (probe.route, probe.operation) == (route, operation));
        let means: Vec<_> = probes.filter_map(|probe| Some((probe.sharers?, probe.mean()))).collect();
        means.iter().map(|&(sharers, mean)| (sharers, mean / means[0].1)).collect()
    }

    /// A table with a row for each repeat.
    pub fn csv(&self) -> String {
        let mut table = String::from("route,operation,memory,bytes,sharing_clients,repeat,seconds\n");
        for Probe { route, operation, bytes, sharers, seconds } in &self.0 {
            let memory = match (route, operation) {
                (Route::Local | Route::Remote, Operation::Copy(_, Memory::Pinned)) => "pinned",
                (Route::Local | Route::Remote, Operation::Copy(_, Memory::Pageable)) => "pageable",
                _ => "",
            };
            let (route, operation) = (route.key(), operation.key());
            let sharers = sharers.map(|sharers| sharers.to_string()).unwrap_or_default();
            for (repeat, seconds) in seconds.iter().enumerate() {
                table += &format!("{route},{operation},{memory},{bytes},{sharers},{repeat},{seconds:.5e}\n");
            }
        }
        table
    }
}
