//! Where the time of one app goes, when it has a GPU and the way there to itself.

use super::App;
use super::rates::Rates;
use crate::{Calibration, Rate, Time};

/// Where a GPU is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Reach {
    /// In the host.
    Local,
    /// Behind a link.
    Remote {
        /// Of the payload, in each direction.
        bandwidth: Rate,
        /// One way.
        latency: Time,
    },
}

/// The seconds of a cycle, along the chain of steps that decides it. What hides behind those is not counted.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Breakdown {
    /// The CPU, and what calls cost locally.
    pub host: f64,
    /// With memsets and copies within the device.
    pub kernels: f64,
    /// Between the host and the device.
    pub copies: f64,
    /// The wire's latency.
    pub round_trips: f64,
    /// What the remoting layer adds to calls, and to the start of copies.
    pub layer: f64,
    /// Collectives, stalls and the gaps between kernels.
    pub other: f64,
}

impl Breakdown {
    /// The whole cycle.
    pub fn total(&self) -> f64 {
        self.host + self.kernels + self.copies + self.round_trips + self.layer + self.other
    }
}

impl Reach {
    fn rate_and_latency(self) -> (f64, Option<Time>) {
        match self {
            Self::Local => (f64::INFINITY, None),
            Self::Remote { bandwidth, latency } => (bandwidth.bytes_per_second(), Some(latency)),
        }
    }
}

impl App {
    /// A cycle on one GPU. A program runs on the GPU that was recorded, whatever the calibration's PCIe link.
    pub fn breakdown(&self, calibration: &Calibration, reach: Reach) -> Breakdown {
        if self.overlaps() {
            return self.longest_chain(calibration, reach, self.program.is_none(), f64::INFINITY);
        }
        let (link, latency) = reach.rate_and_latency();
        let (local, demand) = (self.cycle.demand(calibration, None), self.cycle.demand(calibration, latency));
        let [up, down] = self.top_rates(calibration, latency.is_some());
        let round_trips = demand.round_trips * 2.0 * latency.unwrap_or_default().seconds();
        let setups = local.upload.setup + local.download.setup;
        Breakdown {
            host: local.fixed - setups,
            kernels: demand.kernel,
            copies: setups + demand.upload.flowing(up.min(link)) + demand.download.flowing(down.min(link)),
            round_trips,
            layer: demand.fixed - local.fixed - round_trips,
            other: 0.0,
        }
    }

    pub(super) fn longest_chain(
        &self,
        calibration: &Calibration,
        reach: Reach,
        has_pcie: bool,
        gpu_link: f64,
    ) -> Breakdown {
        let (link, latency) = reach.rate_and_latency();
        let [up, down] = if has_pcie { self.top_rates(calibration, latency.is_some()) } else { [f64::INFINITY; 2] };
        let mut rates = Rates::alone(calibration, latency, [up.min(link), down.min(link)]);
        rates.per_byte[2] = gpu_link.recip();
        let tallies = self.program.iter().map(|program| program.longest_chain(&rates)).chain(self.cycle.tallies());
        let longer = |a: Breakdown, b: Breakdown| if b.total() > a.total() { b } else { a };
        tallies.map(|tally| tally.at(&rates)).fold(Breakdown::default(), longer)
    }
}
