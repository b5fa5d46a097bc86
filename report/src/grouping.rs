//! Arranges runs into series and settings, and averages replications.

use std::collections::HashMap;

use crate::interval::Estimate;
use crate::summary::{Metric, Run, Summary};
use crate::words::{self, distinct, printable};

const POLICY_PREFIX: &str = "policy.";
/// How good the status is, is a condition under which policies are compared.
const STATUS_PREFIX: &str = "policy.status.";

/// All runs of an experiment. Series and settings keep the order of the sweep, and there is at least one of each.
#[derive(Debug)]
pub(crate) struct Study {
    /// What tells the series apart, such as `placement`.
    pub(crate) series_heading: String,
    pub(crate) series_labels: Vec<String>,
    pub(crate) series_keys: Vec<String>,
    pub(crate) setting_keys: Vec<String>,
    pub(crate) settings: Vec<Setting>,
}

#[derive(Debug)]
pub(crate) struct Setting {
    /// A value for each of [`Study::setting_keys`].
    pub(crate) values: Vec<String>,
    /// In the order of their series; never empty.
    pub(crate) groups: Vec<Group>,
}

/// The replications of one series in one setting, ascending; never empty.
#[derive(Debug)]
pub(crate) struct Group {
    pub(crate) series: usize,
    /// A value for each of [`Study::series_keys`].
    pub(crate) values: Vec<String>,
    pub(crate) runs: Vec<Run>,
}

impl Study {
    pub(crate) fn new(Summary { swept_keys: keys, runs }: Summary) -> Self {
        let is_policy = |key: &str| key.starts_with(POLICY_PREFIX) && !key.starts_with(STATUS_PREFIX);
        let policy_is_swept = keys.iter().any(|key| is_policy(key));
        let is_series = |key: &str| if policy_is_swept { is_policy(key) } else { key == "variant" };
        let (series_columns, setting_columns): (Vec<usize>, _) = (0..keys.len()).partition(|&at| is_series(&keys[at]));
        let pick = |cells: &[String], columns: &[usize]| columns.iter().map(|&at| cells[at].clone()).collect();
        let series_keys: Vec<String> = pick(&keys, &series_columns);
        let names: Vec<&str> = series_keys.iter().map(|key| key.trim_start_matches(POLICY_PREFIX)).collect();

        let (mut series_labels, mut settings) = (Vec::new(), Vec::new());
        let (mut series_index, mut setting_index) = (HashMap::new(), HashMap::new());
        for run in runs {
            let series = *series_index.entry(pick(&run.swept, &series_columns)).or_insert_with_key(|values| {
                series_labels.push(if names.is_empty() { printable(&run.placement) } else { label(&names, values) });
                series_labels.len() - 1
            });
            let setting = *setting_index.entry(pick(&run.swept, &setting_columns)).or_insert_with_key(|values| {
                settings.push(Setting { values: values.clone(), groups: Vec::new() });
                settings.len() - 1
            });
            settings[setting].add(series, pick(&run.swept, &series_columns), run);
        }
        let series_heading = if names.is_empty() { "placement".into() } else { printable(&names.join(" / ")) };
        Self { series_heading, series_labels, series_keys, setting_keys: pick(&keys, &setting_columns), settings }
    }

    pub(crate) fn groups(&self) -> impl Iterator<Item = &Group> {
        self.settings.iter().flat_map(|setting| &setting.groups)
    }

    /// The setting with the highest load: the last of those that differ only by rounding.
    pub(crate) fn busiest(&self) -> &Setting {
        self.busiest_of(|_| true).unwrap_or(&self.settings[0])
    }

    pub(crate) fn busiest_of(&self, counts: fn(&Setting) -> bool) -> Option<&Setting> {
        let load = |setting: &Setting| setting.loads().map_or(0.0, |(_, highest)| highest);
        let higher = |best, other| if load(other) >= load(best) * (1.0 - 1e-6) { other } else { best };
        self.settings.iter().filter(|setting| !setting.is_endless() && counts(setting)).reduce(higher)
    }

    /// Whether the setting key of that index has more than one value.
    pub(crate) fn varies(&self, key: usize) -> bool {
        self.settings.iter().any(|setting| setting.values[key] != self.settings[0].values[key])
    }

    pub(crate) fn label(&self, group: &Group) -> &str {
        &self.series_labels[group.series]
    }

    /// Such as `workload.load = 0.9`, for each key.
    pub(crate) fn assignments(&self, setting: &Setting) -> Vec<String> {
        let pairs = self.setting_keys.iter().zip(&setting.values);
        pairs.map(|(key, value)| printable(&format!("{key} = {value}"))).collect()
    }
}

/// A policy's name speaks for itself; a bare number or truth value does not.
fn label(names: &[&str], values: &[String]) -> String {
    let parts = names.iter().zip(values).map(|(&name, value)| {
        let speaks = name == "variant" || (value.starts_with(char::is_alphabetic) && value.parse::<bool>().is_err());
        if speaks { value.clone() } else { format!("{name} = {value}") }
    });
    printable(&parts.collect::<Vec<_>>().join(" / "))
}

/// The calibrations and links behind `runs`.
pub(crate) fn sources<'a>(runs: impl IntoIterator<Item = &'a Run>) -> String {
    let pairs = distinct(runs.into_iter().map(|run| [&run.calibration, &run.link]));
    let [calibrations, links] = [0, 1].map(|which| words::list(pairs.iter().map(|pair| printable(pair[which]))));
    format!("calibration: {calibrations} | link: {links}")
}

impl Setting {
    fn add(&mut self, series: usize, values: Vec<String>, run: Run) {
        match self.groups.binary_search_by_key(&series, |group| group.series) {
            Ok(at) => {
                let runs = &mut self.groups[at].runs;
                runs.insert(runs.partition_point(|other| other.replication < run.replication), run);
            }
            Err(at) => self.groups.insert(at, Group { series, values, runs: vec![run] }),
        }
    }

    pub(crate) fn runs(&self) -> impl Iterator<Item = &Run> {
        self.groups.iter().flat_map(|group| &group.runs)
    }

    pub(crate) fn any_positive(&self, metric: Metric) -> bool {
        self.runs().any(|run| run.get(metric) > Some(0.0))
    }

    /// Whether some run is at kernel fidelity.
    pub(crate) fn plays_kernels(&self) -> bool {
        self.runs().any(|run| run.get(Metric::KERNELS).is_some())
    }

    /// The apps whose kernels were played.
    pub(crate) fn apps(&self) -> Vec<&str> {
        distinct(self.runs().flat_map(|run| &run.app_kernels).map(|(app, _)| app.as_str()))
    }

    /// The lowest and the highest offered load of the series. They differ where variants change the cluster.
    pub(crate) fn loads(&self) -> Option<(f64, f64)> {
        let loads = || self.groups.iter().filter_map(|group| group.mean(Metric::LOAD));
        loads().reduce(f64::min).zip(loads().reduce(f64::max))
    }

    /// Such as `0.90` or `0.90 to 1.20`.
    pub(crate) fn load_in_words(&self) -> Option<String> {
        let (low, high) = self.loads()?;
        let words = [low, high].map(|load| if load < 0.1 { words::number(load) } else { format!("{load:.2}") });
        Some(distinct(words).join(" to "))
    }
}

impl Group {
    /// `None` if any replication leaves the metric undefined.
    pub(crate) fn estimate(&self, metric: Metric) -> Option<Estimate> {
        self.estimate_of(|run| run.get(metric))
    }

    pub(crate) fn estimate_of(&self, measure: impl Fn(&Run) -> Option<f64>) -> Option<Estimate> {
        Estimate::mean(&self.runs.iter().map(measure).collect::<Option<Vec<_>>>()?)
    }

    pub(crate) fn mean(&self, metric: Metric) -> Option<f64> {
        Some(self.runs.iter().map(|run| run.get(metric)).sum::<Option<f64>>()? / self.runs.len() as f64)
    }

    /// Whether the replications differ in any result.
    pub(crate) fn varies(&self) -> bool {
        self.runs.iter().any(|run| !run.has_results_of(&self.runs[0]))
    }

    pub(crate) fn mean_jobs(&self) -> f64 {
        self.runs.iter().map(Run::jobs).sum::<f64>() / self.runs.len() as f64
    }

    pub(crate) fn is_saturated(&self) -> bool {
        self.runs.iter().any(|run| run.saturated)
    }

    pub(crate) fn placement(&self) -> &str {
        &self.runs[0].placement
    }
}
