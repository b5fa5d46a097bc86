//! What work costs on each GPU model, and on the hardware on which the jobs' run times were recorded.

use crate::{Calibration, Cluster, Rate, Time};

/// The link between the GPUs of one node, as a ring all-reduce finds it.
#[derive(Debug, Clone, PartialEq)]
pub struct GpuLink(Vec<(u32, Time, Rate)>);

impl GpuLink {
    /// The same rate for any number of GPUs, with no start-up time.
    pub fn steady(rate: Rate) -> Self {
        Self(vec![(u32::MAX, Time::ZERO, rate)])
    }

    /// The start-up time and the rate of rings of up to so many GPUs. `None` unless the counts rise from 2 or more.
    pub fn by_ring(rings: Vec<(u32, Time, Rate)>) -> Option<Self> {
        (rings.first()?.0 >= 2 && rings.is_sorted_by(|a, b| a.0 < b.0)).then_some(Self(rings))
    }

    /// The bytes a second that each of so many GPUs sends to the next.
    pub fn rate(&self, gpus: u32) -> f64 {
        self.ring(gpus).2.bytes_per_second()
    }

    /// The seconds before they flow. A ring of n takes 2 (n - 1) steps, so that extends the table to any length.
    pub fn start_up(&self, gpus: u32) -> f64 {
        let (known, start_up, _) = self.ring(gpus);
        start_up.seconds() * f64::from(gpus.saturating_sub(1)) / f64::from(known - 1)
    }

    pub(crate) fn rates(&self) -> impl Iterator<Item = f64> {
        self.0.iter().map(|ring| ring.2.bytes_per_second())
    }

    fn ring(&self, gpus: u32) -> (u32, Time, Rate) {
        self.0[self.0.partition_point(|ring| ring.0 < gpus).min(self.0.len() - 1)]
    }
}

/// What work costs on one GPU model.
#[derive(Debug, Clone, PartialEq)]
pub struct GpuCosts {
    /// Its calls and copies.
    pub calibration: Calibration,
    /// Its exchanges.
    pub link: GpuLink,
    /// Its kernels, on the scale of [`GpuModel::speed`](crate::GpuModel::speed).
    pub speed: f64,
    /// The apps, by index, whose kernels have a speed of their own there.
    pub app_speeds: Vec<(usize, f64)>,
}

impl GpuCosts {
    /// The speed of an app's kernels.
    pub fn speed_of(&self, app: usize) -> f64 {
        self.app_speeds.iter().find(|own| own.0 == app).map_or(self.speed, |own| own.1)
    }
}

/// The hardware on which a job's run time holds.
#[derive(Debug, Clone, PartialEq)]
pub struct Recording {
    /// Its GPUs.
    pub gpu: GpuCosts,
    /// Of one port.
    pub bandwidth: Rate,
    /// One way, between two nodes.
    pub latency: Time,
    /// In each node.
    pub ports: u32,
}

/// What work costs on all the GPUs that a scenario knows.
#[derive(Debug, Clone, PartialEq)]
pub struct Performance {
    /// For each of the cluster's models.
    pub models: Vec<GpuCosts>,
    /// By [`JobSpec::recording`](crate::JobSpec::recording).
    pub recordings: Vec<Recording>,
    /// The apps, by index, whose figures hold at a speed of their own. The others' hold on each job's recording.
    pub app_speeds: Vec<(usize, f64)>,
}

impl Performance {
    /// The same calls, copies and link on every model. Run times hold at speed 1, on one port of the cluster's network.
    pub fn uniform(cluster: &Cluster, calibration: &Calibration, gpu_link: Rate) -> Self {
        let (network, link) = (cluster.network(), GpuLink::steady(gpu_link));
        let at =
            |speed| GpuCosts { calibration: calibration.clone(), link: link.clone(), speed, app_speeds: Vec::new() };
        Self {
            models: cluster.models().map(|model| at(cluster.model(model).speed)).collect(),
            recordings: vec![Recording {
                gpu: at(1.0),
                bandwidth: network.bandwidth,
                latency: network.latency,
                ports: 1,
            }],
            app_speeds: Vec::new(),
        }
    }

    /// How many times as fast as the app's figures say its kernels run on a GPU, for a job with this recording.
    pub(crate) fn speed(&self, app: usize, gpu: &GpuCosts, recording: &Recording) -> f64 {
        let own = self.app_speeds.iter().find(|own| own.0 == app);
        gpu.speed_of(app) / own.map_or_else(|| recording.gpu.speed_of(app), |own| own.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ring_takes_the_next_longer_one_of_the_table_and_starts_up_by_its_steps() {
        let ring = |gpus, start_up: &str, rate: &str| (gpus, start_up.parse().unwrap(), rate.parse().unwrap());
        let link = GpuLink::by_ring(vec![ring(2, "1 s", "10 B/s"), ring(8, "14 s", "40 B/s")]).unwrap();
        assert_eq!([2, 3, 8, 80].map(|gpus| link.rate(gpus)), [10.0, 40.0, 40.0, 40.0]);
        assert_eq!([1, 2, 3, 8, 80].map(|gpus| link.start_up(gpus)), [0.0, 1.0, 4.0, 14.0, 158.0]);
    }
}
