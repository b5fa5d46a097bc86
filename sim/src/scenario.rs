//! Everything that a simulation is given, apart from the policy.

use std::ops::Range;

use crate::{App, Calibration, Cluster, JobSpec, Time, arrival_span};

/// The input of one simulation.
#[derive(Debug, Clone, Copy)]
pub struct Scenario<'a> {
    /// The hardware.
    pub cluster: &'a Cluster,
    /// The costs of calls and copies.
    pub calibration: &'a Calibration,
    /// The apps that the jobs name by index.
    pub apps: &'a [App],
    /// The jobs, in any order. Those with equal submission times arrive in this order.
    pub jobs: &'a [JobSpec],
    /// How to simulate.
    pub settings: &'a Settings,
}

/// The settings of the model.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Settings {
    /// Stop here, not when the last job ends.
    pub horizon: Option<Time>,
    /// How long after the first arrival the measuring window opens.
    pub warmup: Time,
    /// How far a resource's total presence may move before its users are solved again.
    pub tolerance: f64,
    /// The most jobs that may share a GPU.
    pub max_jobs_per_gpu: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { horizon: None, warmup: Time::ZERO, tolerance: 0.001, max_jobs_per_gpu: u32::MAX }
    }
}

impl Scenario<'_> {
    /// From the warm-up to the horizon, or else to the last arrival. No policy can change it. It may be empty.
    pub fn window(&self) -> Range<Time> {
        let arrivals = arrival_span(self.jobs);
        let start = arrivals.start + self.settings.warmup;
        start..self.settings.horizon.unwrap_or(arrivals.end).max(start)
    }
}
