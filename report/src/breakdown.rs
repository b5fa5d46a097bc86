//! Reads `breakdown.csv`, and pairs each group of jobs with the same jobs under the baseline.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use rgpusim_files::Result;
use rgpusim_metrics::BREAKDOWN_MEASURES;

use crate::fairness::{Withheld, leaves_out_alike};
use crate::grouping::{Group, Setting, Study};
use crate::interval::Estimate;
use crate::job_groups::{Grouping, Measure, Parts};
use crate::paired::Paired;
use crate::plain_csv::PlainCsv;
use crate::summary::Run;

/// Without the table, as in the results of earlier releases, the runs have no groups.
pub(crate) fn read_into(dir: &Path, runs: &mut [Run]) -> Result<()> {
    let path = dir.join("breakdown.csv");
    if !path.exists() {
        return Ok(());
    }
    let table = PlainCsv::read(&path)?;
    let ([folder, by, name], columns) = (table.columns(["run", "by", "group"])?, table.columns(BREAKDOWN_MEASURES)?);
    let mut by_run: HashMap<String, Parts> = HashMap::new();
    table.for_each_row(|row| {
        let grouping = Grouping::ALL.into_iter().find(|grouping| grouping.name() == row.text(by));
        let parts = &mut by_run.entry(row.text(folder).into()).or_default()
            [grouping.ok_or("`by` must be app or size")? as usize];
        let mut values = [None; Measure::ALL.len()];
        for ((value, column), measure) in values.iter_mut().zip(columns).zip(Measure::ALL) {
            *value = if measure.is_count() { Some(row.amount(column)?) } else { row.optional_amount(column)? };
        }
        match parts.insert(row.text(name).into(), values) {
            Some(_) => Err("an earlier row has the same run and group".into()),
            None => Ok(()),
        }
    })?;
    runs.iter_mut().for_each(|run| run.parts = by_run.remove(&run.folder).unwrap_or_default());
    Ok(())
}

impl Run {
    /// A group that the run lacks has no jobs.
    fn part(&self, grouping: Grouping, name: &str, measure: Measure) -> Option<f64> {
        let values = self.parts[grouping as usize].get(name);
        values.map_or(measure.is_count().then_some(0.0), |values| values[measure as usize])
    }
}

impl Group {
    /// Over the replications in which it is defined, and how many those are.
    pub(crate) fn part_estimate(&self, grouping: Grouping, name: &str, measure: Measure) -> (Option<Estimate>, usize) {
        let values: Vec<f64> = self.runs.iter().filter_map(|run| run.part(grouping, name, measure)).collect();
        (Estimate::of(&values), values.len())
    }
}

impl Setting {
    /// Apps by name, and sizes ascending.
    pub(crate) fn job_groups(&self, grouping: Grouping) -> Vec<&str> {
        let names: HashSet<&str> =
            self.runs().flat_map(|run| run.parts[grouping as usize].keys()).map(String::as_str).collect();
        let mut names = Vec::from_iter(names);
        // Every size starts with its least number of GPUs, which is one digit.
        names.sort_unstable();
        names
    }

    /// One group of jobs under `group` against the baseline, over the replications in which both have a value.
    pub(crate) fn paired_part(&self, group: &Group, grouping: Grouping, name: &str, measure: Measure) -> Paired {
        let pairs = |measure| -> Vec<[f64; 2]> {
            let runs = group.runs.iter().zip(&self.baseline().runs);
            runs.filter_map(|(one, other)| {
                Some([one.part(grouping, name, measure)?, other.part(grouping, name, measure)?])
            })
            .collect()
        };
        let completed = |side: usize| {
            let [completed, all] = [Measure::Completed, Measure::Jobs]
                .map(|measure| pairs(measure).iter().map(|pair| pair[side]).sum::<f64>());
            completed / all.max(1.0)
        };
        // The whole may be fair while a policy rejects most of one small group.
        let is_wait = matches!(measure, Measure::Wait | Measure::Turnaround);
        let unfair = if is_wait { self.unfairness_of_waits(group) } else { self.unfairness(group) }.or_else(|| {
            if pairs(Measure::Jobs).iter().any(|[one, other]| one != other) {
                return Some(Withheld::OtherWork("the group's jobs differ"));
            }
            let is_fair = measure.is_count() || leaves_out_alike(completed(0), completed(1));
            (!is_fair).then_some(Withheld::OtherWork("the group's completed jobs differ"))
        });
        match (unfair, pairs(measure)) {
            (Some(why), _) => Paired::withheld(why),
            (None, pairs) if pairs.is_empty() => Paired::withheld(Withheld::Undefined),
            (None, pairs) => Paired::of(&pairs),
        }
    }
}

impl Study {
    /// Where groups are shown: in the busiest setting in which turnaround means something, if there is one.
    pub(crate) fn setting_of_groups(&self) -> &Setting {
        self.busiest_of(|setting| !setting.groups.iter().any(Group::is_unsettled)).unwrap_or_else(|| self.busiest())
    }
}
