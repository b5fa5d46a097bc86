//! The quantities that figures of the summary show: their names, values and axes.

use crate::chart::Axis;
use crate::grouping::{Group, Setting};
use crate::interval::Estimate;
use crate::summary::Metric;
use crate::words::{duration, fine_percent, number};

/// The ratio of the longest to the shortest time from which the axis of a line is logarithmic.
const LOG_RATIO: f64 = 30.0;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quantity {
    Throughput,
    Goodput,
    Turnaround,
    Utilization,
    KernelThroughput,
    KernelWait,
    /// With a panel for each app.
    AppThroughput,
}

impl Quantity {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Throughput => "throughput",
            Self::Goodput => "goodput",
            Self::Turnaround => "turnaround",
            Self::Utilization => "gpu-utilization",
            Self::KernelThroughput => "kernel-throughput",
            Self::KernelWait => "kernel-wait",
            Self::AppThroughput => "app-throughput",
        }
    }

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Throughput => "Throughput",
            Self::Goodput => "GPU goodput",
            Self::Turnaround => "Mean turnaround",
            Self::Utilization => "GPU utilisation",
            Self::KernelThroughput => "Kernel throughput",
            Self::KernelWait => "Mean kernel wait",
            Self::AppThroughput => "Each app's kernel throughput",
        }
    }

    /// Small print on what it counts, over which span of time.
    pub(super) fn note(self, span: &str) -> Option<String> {
        let what = match self {
            Self::Throughput | Self::Goodput | Self::Turnaround => return None,
            Self::Utilization => "The part of all GPU time that runs a kernel",
            Self::KernelThroughput => "Short and long kernels count alike",
            Self::KernelWait => "A completed kernel's time in transfers and queues",
            Self::AppThroughput => "Of all the app's processes together",
        };
        Some(format!("{what}, over {span}."))
    }

    pub(super) fn of(self, setting: &Setting, group: &Group, app: Option<&str>) -> Option<Estimate> {
        group.estimate(setting.common(match self {
            Self::Throughput => setting.throughput(),
            Self::Goodput => Metric::GOODPUT,
            Self::Turnaround => Metric::TURNAROUND,
            Self::Utilization => Metric::UTILIZATION,
            Self::KernelThroughput => Metric::KERNEL_RATE,
            Self::KernelWait => Metric::KERNEL_WAIT,
            Self::AppThroughput => return group.estimate_of(|run| run.app_rate(app?)),
        }))
    }

    /// What is written above a bar.
    pub(super) fn in_words(self, value: f64) -> String {
        match self {
            Self::Utilization => fine_percent(value),
            Self::KernelWait | Self::Turnaround => duration(value),
            _ => number(value),
        }
    }

    /// An axis for `values` from `settings`. Bars need one that starts at zero.
    pub(super) fn axis(self, values: &[Estimate], settings: &[&Setting], has_bars: bool) -> Axis {
        // An interval that reaches zero runs off a log scale.
        let low = |value: &Estimate| Some(value.ends()[0]).filter(|&low| low > 0.0).unwrap_or(value.value);
        let min = values.iter().map(low).fold(f64::INFINITY, f64::min);
        let max = values.iter().map(|value| value.ends()[1]).fold(0.0, f64::max);
        // Leaves room for a marker, or for the value above a bar.
        let top = 1.04 * max;
        let means = || values.iter().map(|value| value.value);
        let is_log =
            !has_bars && min > 0.0 && means().fold(0.0, f64::max) >= LOG_RATIO * means().fold(f64::INFINITY, f64::min);
        let batches = settings.iter().filter(|setting| setting.throughput() == Metric::THROUGHPUT).count();
        match self {
            Self::Throughput if batches == 0 => Axis::from_zero("Steady throughput (jobs/h)", top),
            Self::Throughput if batches == settings.len() => {
                Axis::from_zero("Throughput over the makespan (jobs/h)", top)
            }
            Self::Throughput => Axis::from_zero("Throughput (jobs/h)", top),
            Self::Goodput => Axis::from_zero("GPU goodput (work / GPU time)", top),
            Self::Turnaround if is_log && min >= 0.001 => Axis::log_time(self.title(), min, max),
            Self::KernelWait if is_log => Axis::log_short_time(self.title(), min, max),
            Self::Turnaround | Self::KernelWait => Axis::time(self.title(), top),
            Self::Utilization => Axis::percent(self.title()),
            Self::KernelThroughput | Self::AppThroughput => Axis::from_zero("Throughput (kernels/s)", top),
        }
    }
}
