//! Reads `summary.csv`.

use std::collections::HashSet;
use std::path::Path;

use rgpusim_files::Result;

use crate::breakdown::Parts;
use crate::plain_csv::PlainCsv;

/// A numeric column of the summary, or a number derived from its columns.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Metric(&'static str);

impl Metric {
    pub(crate) const COMPLETED: Self = Self("jobs_completed");
    pub(crate) const REJECTED: Self = Self("jobs_rejected");
    pub(crate) const KILLED: Self = Self("jobs_killed");
    pub(crate) const UNFINISHED: Self = Self("jobs_unfinished");
    pub(crate) const WINDOW: Self = Self("window_s");
    pub(crate) const ARRIVALS: Self = Self("arrivals_s");
    pub(crate) const DRAINED: Self = Self("window_drained_s");
    pub(crate) const MAKESPAN: Self = Self("makespan_s");
    pub(crate) const THROUGHPUT: Self = Self("throughput_jobs_per_h");
    pub(crate) const STEADY_THROUGHPUT: Self = Self("steady_throughput_jobs_per_h");
    pub(crate) const GOODPUT: Self = Self("gpu_goodput");
    pub(crate) const LOAD: Self = Self("offered_load");
    pub(crate) const TURNAROUND: Self = Self("mean_turnaround_s");
    pub(crate) const WAIT: Self = Self("mean_wait_s");
    pub(crate) const UTILIZATION: Self = Self("gpu_utilization");
    pub(crate) const STRANDED: Self = Self("gpu_stranded");
    pub(crate) const REMOTE_SHARE: Self = Self("remote_gpu_share");
    pub(crate) const GPUS: Self = Self("gpus");
    pub(crate) const GPU_SECONDS: Self = Self("gpu_seconds");
    pub(crate) const GPU_REJECTED_SHARE: Self = Self("gpu_rejected_share");
    pub(crate) const KERNELS: Self = Self("kernels_completed");
    pub(crate) const KERNEL_WAIT: Self = Self("mean_kernel_wait_s");
    pub(crate) const REMOTE_KERNELS: Self = Self("remote_kernel_share");
    pub(crate) const PACKED: Self = Self("gpu_packed");
    pub(crate) const OBSERVED_JOBS: Self = Self("observed_jobs");
    pub(crate) const OBSERVED_WAIT: Self = Self("observed_mean_wait_s");
    pub(crate) const OBSERVED_P95_WAIT: Self = Self("observed_p95_wait_s");
    pub(crate) const GPU_OBSERVED_WAIT: Self = Self("gpu_jobs_observed_mean_wait_s");
    pub(crate) const GPU_REPLAYED_WAIT: Self = Self("gpu_jobs_replayed_mean_wait_s");
    pub(crate) const REPLAYED_WAIT: Self = Self("replayed_mean_wait_s");
    pub(crate) const REPLAYED_P95_WAIT: Self = Self("replayed_p95_wait_s");
    pub(crate) const P95_TURNAROUND: Self = Self("p95_turnaround_s");
    pub(crate) const P95_WAIT: Self = Self("p95_wait_s");
    pub(crate) const SLOWDOWN: Self = Self("mean_bounded_slowdown");
    pub(crate) const ENERGY: Self = Self("energy_j");
    pub(crate) const ENERGY_PER_JOB: Self = Self("energy_per_job_j");
    pub(crate) const MEAN_PORT_USE: Self = Self("mean_port_use");
    pub(crate) const MAX_PORT_USE: Self = Self("max_port_use");
    pub(crate) const MEAN_UPLINK_USE: Self = Self("mean_uplink_use");
    pub(crate) const MAX_UPLINK_USE: Self = Self("max_uplink_use");
    const WINDOW_ENERGY: Self = Self("window_energy_j");
    pub(crate) const CAPACITY: Self = Self("capacity");
    pub(crate) const CAPACITY_CPUS: Self = Self("capacity_cpu_allocation");
    pub(crate) const P99_WAIT: Self = Self("wait_p99_s");
    pub(crate) const USER_FAIRNESS: Self = Self("user_fairness");
    pub(crate) const GPU_JOBS_TURNAROUND: Self = Self("gpu_jobs_mean_turnaround_s");
    pub(crate) const CPU_JOBS_TURNAROUND: Self = Self("cpu_jobs_mean_turnaround_s");
    pub(crate) const CPU_GOODPUT: Self = Self("cpu_goodput");
    pub(crate) const SET_ASIDE: Self = Self("jobs_set_aside");
    pub(crate) const GPU_SET_ASIDE_SHARE: Self = Self("gpu_set_aside_share");
    pub(crate) const KILLED_RUNTIME: Self = Self("killed_runtime_s");
    const WINDOW_KERNELS: Self = Self("window_kernels");
    const WINDOW_KERNEL_RATE: Self = Self("window_kernels_per_s");
    const WINDOW_MEAN_PORT_USE: Self = Self("window_mean_port_use");
    /// Kernels a second. It is not a column.
    pub(crate) const KERNEL_RATE: Self = Self("kernels_per_s");
    /// Goodput times the GPUs: how many GPUs' worth of work was done. It is not a column.
    pub(crate) const TOTAL_GOODPUT: Self = Self("gpu_work");

    const FINAL_STATES: [Self; 4] = [Self::COMPLETED, Self::REJECTED, Self::KILLED, Self::UNFINISHED];
    const COLUMNS: [Self; 20] = [
        Self::COMPLETED,
        Self::REJECTED,
        Self::KILLED,
        Self::UNFINISHED,
        Self::WINDOW,
        Self::ARRIVALS,
        Self::DRAINED,
        Self::MAKESPAN,
        Self::THROUGHPUT,
        Self::STEADY_THROUGHPUT,
        Self::GOODPUT,
        Self::LOAD,
        Self::TURNAROUND,
        Self::WAIT,
        Self::UTILIZATION,
        Self::STRANDED,
        Self::REMOTE_SHARE,
        Self::GPUS,
        Self::GPU_SECONDS,
        Self::GPU_REJECTED_SHARE,
    ];
    /// Results of earlier releases may lack these.
    const LATER_COLUMNS: [Self; 31] = [
        Self::CAPACITY,
        Self::CAPACITY_CPUS,
        Self::P99_WAIT,
        Self::USER_FAIRNESS,
        Self::GPU_JOBS_TURNAROUND,
        Self::CPU_JOBS_TURNAROUND,
        Self::CPU_GOODPUT,
        Self::SET_ASIDE,
        Self::GPU_SET_ASIDE_SHARE,
        Self::KILLED_RUNTIME,
        Self::WINDOW_KERNELS,
        Self::P95_TURNAROUND,
        Self::P95_WAIT,
        Self::SLOWDOWN,
        Self::ENERGY,
        Self::ENERGY_PER_JOB,
        Self::KERNELS,
        Self::KERNEL_WAIT,
        Self::REMOTE_KERNELS,
        Self::PACKED,
        Self::OBSERVED_JOBS,
        Self::OBSERVED_WAIT,
        Self::OBSERVED_P95_WAIT,
        Self::REPLAYED_WAIT,
        Self::REPLAYED_P95_WAIT,
        Self::GPU_OBSERVED_WAIT,
        Self::GPU_REPLAYED_WAIT,
        Self::MEAN_PORT_USE,
        Self::MAX_PORT_USE,
        Self::MEAN_UPLINK_USE,
        Self::MAX_UPLINK_USE,
    ];

    /// What is taken over each run's own makespan, and the same over the measuring window.
    const WINDOWED: [(Self, Self); 11] = [
        (Self::UTILIZATION, Self("window_gpu_utilization")),
        (Self::STRANDED, Self("window_gpu_stranded")),
        (Self::REMOTE_SHARE, Self("window_remote_gpu_share")),
        (Self::ENERGY, Self::WINDOW_ENERGY),
        (Self::KERNEL_RATE, Self::WINDOW_KERNEL_RATE),
        (Self::KERNEL_WAIT, Self("window_kernel_wait_s")),
        (Self::REMOTE_KERNELS, Self("window_remote_kernel_share")),
        (Self::MEAN_PORT_USE, Self::WINDOW_MEAN_PORT_USE),
        (Self::MAX_PORT_USE, Self("window_max_port_use")),
        (Self::MEAN_UPLINK_USE, Self("window_mean_uplink_use")),
        (Self::MAX_UPLINK_USE, Self("window_max_uplink_use")),
    ];

    /// The same over the measuring window; itself if it has no such twin.
    pub(crate) fn in_window(self) -> Self {
        Self::WINDOWED.into_iter().find(|twins| twins.0 == self).map_or(self, |twins| twins.1)
    }

    pub(crate) fn name(self) -> &'static str {
        self.0
    }

    fn may_be_empty(self) -> bool {
        ![Self::WINDOW, Self::ARRIVALS, Self::GPUS].contains(&self) && !Self::FINAL_STATES.contains(&self)
    }
}

/// One row of the summary.
#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) folder: String,
    /// A value for each of [`Summary::swept_keys`].
    pub(crate) swept: Vec<String>,
    pub(crate) replication: u32,
    pub(crate) placement: String,
    pub(crate) calibration: String,
    pub(crate) link: String,
    pub(crate) saturated: bool,
    /// What it drew from the seed, with semicolons between.
    pub(crate) varied: String,
    /// The experiment's `baseline`, or empty.
    pub(crate) baseline: String,
    /// The kernels that each app completed: in all, and in the window if the table says.
    pub(crate) app_kernels: Vec<(String, f64, Option<f64>)>,
    pub(crate) parts: Parts,
    values: Vec<(Metric, f64)>,
}

impl Run {
    /// `None` where the metric is not defined.
    pub(crate) fn get(&self, metric: Metric) -> Option<f64> {
        match metric {
            Metric::TOTAL_GOODPUT => Some(self.get(Metric::GOODPUT)? * self.get(Metric::GPUS)?),
            Metric::KERNEL_RATE => self.per_second(self.get(Metric::KERNELS)?),
            Metric::WINDOW_KERNEL_RATE => Some(self.get(Metric::WINDOW_KERNELS)? / self.get(Metric::WINDOW)?),
            _ => self.values.iter().find(|(other, _)| *other == metric).map(|&(_, value)| value),
        }
    }

    /// Kernels a second, which is zero for an app that the run never started.
    pub(crate) fn app_rate(&self, app: &str) -> Option<f64> {
        self.get(Metric::KERNELS)?;
        let Some(&(_, all, in_window)) = self.app_kernels.iter().find(|own| own.0 == app) else { return Some(0.0) };
        if self.has_window() { Some(in_window? / self.get(Metric::WINDOW)?) } else { self.per_second(all) }
    }

    /// A batch with no horizon has none, and the results of earlier releases lack its columns.
    pub(crate) fn has_window(&self) -> bool {
        self.get(Metric::WINDOW_MEAN_PORT_USE).is_some()
    }

    fn per_second(&self, count: f64) -> Option<f64> {
        self.get(Metric::MAKESPAN).filter(|&makespan| makespan >= 1e-9).map(|makespan| count / makespan)
    }

    pub(crate) fn has_results_of(&self, other: &Self) -> bool {
        self.values == other.values
    }

    pub(crate) fn jobs(&self) -> f64 {
        Metric::FINAL_STATES.into_iter().filter_map(|state| self.get(state)).sum()
    }
}

/// At least one run, and no two with the same swept values and replication.
pub(crate) struct Summary {
    pub(crate) swept_keys: Vec<String>,
    pub(crate) runs: Vec<Run>,
}

pub(crate) fn read(dir: &Path) -> Result<Summary> {
    let table = PlainCsv::read(&dir.join("summary.csv"))?;
    let [folder, replication, placement, calibration, link, saturated] =
        table.columns(["run", "replication", "placement", "calibration", "link", "saturated"])?;
    let later = Metric::LATER_COLUMNS.into_iter().chain(Metric::WINDOWED.map(|twins| twins.1));
    let present = later.filter(|metric| table.header.iter().any(|name| name == metric.0));
    let metrics = Metric::COLUMNS.into_iter().chain(present).map(|metric| Ok((metric, table.columns([metric.0])?[0])));
    let metrics: Vec<(Metric, usize)> = metrics.collect::<Result<_>>()?;
    let [varied, baseline] = ["varied", "baseline"].map(|name| table.header.iter().position(|other| other == name));
    let swept = folder + 1..replication;
    let swept_keys =
        table.header.get(swept.clone()).ok_or_else(|| table.header_error("`run` must come before `replication`"))?;
    let (mut runs, mut seen) = (Vec::new(), HashSet::new());
    table.for_each_row(|row| {
        let mut values = Vec::new();
        for &(metric, column) in &metrics {
            let value = if metric.may_be_empty() { row.optional_amount(column)? } else { Some(row.amount(column)?) };
            values.extend(value.map(|value| (metric, value)));
        }
        let run = Run {
            folder: row.text(folder).into(),
            swept: swept.clone().map(|column| row.text(column).into()).collect(),
            replication: row.text(replication).parse().map_err(|_| "`replication` must be a whole number")?,
            placement: row.text(placement).into(),
            calibration: row.text(calibration).into(),
            link: row.text(link).into(),
            // Spreadsheets save `TRUE`.
            saturated: match row.text(saturated).to_lowercase().as_str() {
                "true" => true,
                "false" | "" => false,
                _ => return Err("`saturated` must be true, false or empty".into()),
            },
            varied: varied.map_or("", |column| row.text(column)).into(),
            baseline: baseline.map_or("", |column| row.text(column)).into(),
            app_kernels: Vec::new(),
            parts: Parts::default(),
            values,
        };
        if run.get(Metric::GPUS).is_some_and(|gpus| gpus.fract() != 0.0) {
            return Err("`gpus` must be a whole number".into());
        }
        if Path::new(&run.folder).file_name() != Some(run.folder.as_ref()) {
            return Err("`run` must be the name of a folder in `runs`".into());
        }
        if !seen.insert((run.swept.clone(), run.replication)) {
            return Err("an earlier row has the same swept values and replication".into());
        }
        runs.push(run);
        Ok(())
    })?;
    if runs.is_empty() {
        return Err(table.header_error("the table has no runs"));
    }
    Ok(Summary { swept_keys: swept_keys.to_vec(), runs })
}
