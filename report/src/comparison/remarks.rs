//! What is said below the tables, for every setting.

use std::collections::HashMap;

use super::{Row, jobs_not_completed, missing_intervals, observed, turnarounds_below_saturation, withheld_ratios};
use crate::grouping::Study;
use crate::summary::Metric;
use crate::words::{list, printable};

/// Each remark once, with the settings in which it holds unless that is all of them.
pub(crate) fn remarks(study: &Study) -> Vec<String> {
    let (mut places, mut remarks) = (HashMap::new(), Vec::<(String, Vec<String>)>::new());
    for setting in &study.settings {
        let rows: Vec<Row<'_>> =
            setting.groups.iter().map(|group| Row { label: study.label(group).into(), setting, group }).collect();
        let ends = !setting.is_endless() && !setting.is_packing();
        let surprising = rows.iter().filter(|row| ends || row.group.mean(Metric::REJECTED) > Some(0.0));
        let mut texts: Vec<String> = surprising.filter_map(jobs_not_completed).collect();
        texts.extend(withheld_ratios(&rows));
        texts.extend(missing_intervals(&rows).into_iter().filter(|_| study.has_intervals()));
        texts.extend(turnarounds_below_saturation(setting, &rows));
        texts.extend(rows.iter().filter_map(observed::waits));
        if rows.len() > 1 && setting.runs().all(|run| run.get(Metric::WAIT) == Some(0.0)) {
            texts.push(super::NO_WAITS.into());
        }
        for text in texts {
            let place = *places.entry(text).or_insert_with_key(|text| {
                remarks.push((text.clone(), Vec::new()));
                remarks.len() - 1
            });
            remarks[place].1.push(printable(&study.assignments(setting).join(", ")));
        }
    }
    let place = |(text, settings): (String, Vec<String>)| {
        if settings.len() == study.settings.len() { text } else { format!("[{}] {text}", list(settings)) }
    };
    remarks.into_iter().map(place).collect()
}
