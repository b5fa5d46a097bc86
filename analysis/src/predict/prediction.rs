//! One application on a remote GPU that it has to itself: its slowdown, and the network that keeps that within a bound.

use rgpusim_sim::{App, Breakdown, Calibration, Design, Rate, Reach, Time};

/// The searches' ranges, in seconds and bytes a second. Nothing beyond them is a network.
const LATENCIES: [f64; 2] = [1e-9, 1.0];
const BANDWIDTHS: [f64; 2] = [1e3, 1e15];
/// The ratio at which a search stops.
const PRECISION: f64 = 1.001;

/// An app behind one design of the remoting layer.
#[derive(Debug, Clone)]
pub(super) struct Prediction<'a> {
    app: &'a App,
    calibration: Calibration,
    /// A cycle on a local GPU.
    pub(super) local: Breakdown,
}

/// The networks on which a slowdown stays within a bound.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Need {
    /// The most seconds of latency, if bandwidth has no limit.
    pub(super) latency_alone: f64,
    /// The fewest bytes a second, if there is no latency.
    pub(super) bandwidth_alone: f64,
    /// A latency and a bandwidth that do together. The latency takes half of what the layer leaves of the bound.
    pub(super) together: (f64, f64),
}

impl Need {
    /// Whether a latency is the end of the search, and so no limit.
    pub(super) fn is_any_latency(seconds: f64) -> bool {
        seconds >= LATENCIES[1]
    }

    /// Likewise for a bandwidth.
    pub(super) fn is_any_bandwidth(bytes_per_second: f64) -> bool {
        bytes_per_second <= BANDWIDTHS[0]
    }
}

impl<'a> Prediction<'a> {
    /// `None` if the app takes no time on a local GPU.
    pub(super) fn new(app: &'a App, calibration: &Calibration, design: Design) -> Option<Self> {
        let (mut calibration, local) = (calibration.clone(), app.breakdown(calibration, Reach::Local));
        calibration.design = design;
        (local.total() > 0.0).then_some(Self { app, calibration, local })
    }

    /// The layer's.
    pub(super) fn design(&self) -> Design {
        self.calibration.design
    }

    /// A cycle behind a link of so many seconds each way, and bytes a second.
    pub(super) fn remote(&self, latency: f64, bandwidth: f64) -> Breakdown {
        let bandwidth = Rate::new(bandwidth.clamp(1.0, 1e21)).expect("within a rate's range");
        self.app.breakdown(&self.calibration, Reach::Remote { bandwidth, latency: Time::from_seconds(latency) })
    }

    /// How many times the local cycle that takes.
    pub(super) fn slowdown(&self, latency: f64, bandwidth: f64) -> f64 {
        self.remote(latency, bandwidth).total() / self.local.total()
    }

    /// The slowdown on a network that costs nothing.
    pub(super) fn of_layer_alone(&self) -> f64 {
        self.slowdown(0.0, f64::INFINITY)
    }

    /// `None` if the layer alone is over the bound.
    pub(super) fn need(&self, bound: f64) -> Option<Need> {
        let latency = self.most_latency(self.of_layer_alone().midpoint(bound))?;
        Some(Need {
            latency_alone: self.most_latency(bound)?,
            bandwidth_alone: self.least_bandwidth(0.0, bound)?,
            together: (latency, self.least_bandwidth(latency, bound)?),
        })
    }

    /// The least bandwidth that keeps a bound at this latency, if any does.
    pub(super) fn least_bandwidth(&self, latency: f64, bound: f64) -> Option<f64> {
        edge(BANDWIDTHS[1], BANDWIDTHS[0], |bandwidth| self.slowdown(latency, bandwidth) <= bound)
    }

    fn most_latency(&self, bound: f64) -> Option<f64> {
        edge(LATENCIES[0], LATENCIES[1], |latency| self.slowdown(latency, f64::INFINITY) <= bound)
    }
}

/// The last value on the way from `good` to `bad` that `holds`, by halving on a log scale.
fn edge(mut good: f64, mut bad: f64, holds: impl Fn(f64) -> bool) -> Option<f64> {
    if holds(bad) {
        return Some(bad);
    }
    holds(good).then(|| {
        while (good / bad).max(bad / good) > PRECISION {
            let middle = (good * bad).sqrt();
            *if holds(middle) { &mut good } else { &mut bad } = middle;
        }
        good
    })
}
