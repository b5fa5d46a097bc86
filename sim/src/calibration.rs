//! What calls and copies cost on a local GPU and through the remoting layer.

use serde::Deserialize;

use crate::{Bytes, Design, Rate, Time};

/// The costs of using a GPU, apart from the network.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Calibration {
    /// On the job's own node. These copies' peak rates are also those of each GPU's PCIe link.
    pub local: PathCosts,
    /// Through the remoting layer, with the wire's own latency taken out.
    pub remote: PathCosts,
    /// Which calls pay which of those costs.
    pub design: Design,
}

impl Calibration {
    /// A calibration of these two paths.
    pub fn new(local: PathCosts, remote: PathCosts) -> Self {
        Self { local, remote, design: Design::default() }
    }
}

/// The costs of one way to reach a GPU.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PathCosts {
    /// A call that waits for its answer.
    pub sync_call: Time,
    /// A call that is sent without waiting.
    pub async_call: Time,
    /// What such a call takes more after a pause, in which the other end has gone to sleep.
    #[serde(default)]
    pub wake_up: Time,
    /// A copy to the device.
    pub h2d: CopyCost,
    /// A copy back to the host.
    pub d2h: CopyCost,
}

/// The cost of a copy in one direction.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CopyCost {
    /// Paid once for each copy.
    pub latency: Time,
    /// The most that one long transfer sustains.
    pub bandwidth: Rate,
    /// The measured times by size, if any.
    #[serde(default)]
    pub curve: Curve,
}

impl CopyCost {
    /// A cost with no curve.
    pub fn new(latency: Time, bandwidth: Rate) -> Self {
        Self { latency, bandwidth, curve: Curve::default() }
    }

    /// The seconds that a copy of this size takes on links that do not hold it back.
    pub fn seconds(&self, bytes: Bytes) -> f64 {
        let (setup, rate) = self.setup_and_rate(bytes);
        setup + bytes.get() as f64 / rate
    }

    /// The best rate at any size, in bytes a second. A cache or a burst can lift it above `bandwidth`.
    pub(crate) fn peak_rate(&self) -> f64 {
        let rates = self.curve.0.iter().map(|(size, time)| size.get() as f64 / time.seconds());
        rates.fold(self.bandwidth.bytes_per_second(), f64::max)
    }

    /// A copy's fixed seconds, and the top rate of the rest.
    pub(crate) fn setup_and_rate(&self, bytes: Bytes) -> (f64, f64) {
        let (latency, bandwidth) = (self.latency.seconds(), self.bandwidth.bytes_per_second());
        let size = bytes.get() as f64;
        match self.curve.seconds(bytes, bandwidth).filter(|_| size > 0.0) {
            None => (latency, bandwidth),
            Some(whole) => {
                let streaming = (whole - latency).max(size / self.peak_rate());
                ((whole - streaming).max(0.0), size / streaming)
            }
        }
    }
}

/// The whole time of a copy at each of some rising sizes.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(try_from = "Vec<(Bytes, Time)>")]
pub struct Curve(Vec<(Bytes, Time)>);

impl TryFrom<Vec<(Bytes, Time)>> for Curve {
    type Error = String;

    fn try_from(points: Vec<(Bytes, Time)>) -> Result<Self, String> {
        if points.iter().any(|&(size, time)| size.get() > 0 && time == Time::ZERO) {
            return Err("no copy takes no time".into());
        }
        match points.windows(2).find(|pair| pair[0].0 >= pair[1].0) {
            Some(pair) => Err(format!("sizes must rise, but {} B follows {} B", pair[1].0.get(), pair[0].0.get())),
            None => Ok(Self(points)),
        }
    }
}

impl Curve {
    /// Each size and its time.
    pub fn points(&self) -> &[(Bytes, Time)] {
        &self.0
    }

    /// Level below the first size, straight between sizes, and at `bandwidth` above the last.
    fn seconds(&self, bytes: Bytes, bandwidth: f64) -> Option<f64> {
        let (below, above) = self.0.split_at(self.0.partition_point(|&(size, _)| size <= bytes));
        let Some(&(from, start)) = below.last() else { return above.first().map(|(_, time)| time.seconds()) };
        let per_byte = above
            .first()
            .map_or(bandwidth.recip(), |(to, end)| (end.seconds() - start.seconds()) / (to.get() - from.get()) as f64);
        Some(start.seconds() + per_byte * (bytes.get() - from.get()) as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn microseconds(curve: &str, size: &str) -> f64 {
        let cost: CopyCost = toml::from_str(&format!("latency = '10 us'\nbandwidth = '1 GB/s'\n{curve}")).unwrap();
        (cost.seconds(size.parse().unwrap()) * 1e9).round() / 1e3
    }

    #[test]
    fn a_curve_is_level_then_straight_then_at_the_bandwidth() {
        let curve = "curve = [['1 kB', '12 us'], ['11 kB', '52 us']]";
        let times = ["4 B", "1 kB", "6 kB", "11 kB", "111 kB"].map(|size| microseconds(curve, size));
        assert_eq!(times, [12.0, 12.0, 32.0, 52.0, 152.0]);
        assert_eq!(microseconds("", "6 kB"), 16.0);
    }

    #[test]
    fn a_curve_holds_where_it_beats_the_bandwidth() {
        assert_eq!(["1 MB", "2 MB"].map(|size| microseconds("curve = [['1 MB', '500 us']]", size)), [500.0, 1500.0]);
    }
}
