//! The metric and the energy against the count of GPUs.

use std::io;

use rgpusim_experiments::{Bound, Curve, Plan, Trial};
use rgpusim_report::{Curves, Mean, Station, number};

use super::reading::{energy_ratio, energy_span, goal, kwh, labels, limit, metric, metric_name, ratio};

const NAMES: [&str; 2] = ["plan-bound", "plan-energy"];
/// A starved cluster's waits would flatten the rest, so counts beyond so many times the bound are not drawn.
const HEADROOM: f64 = 3.0;

/// Whether a file is named as these figures are.
pub(super) fn is_one(file: &str) -> bool {
    let stem = file.strip_suffix(".svg").or(file.strip_suffix(".png")).unwrap_or_default();
    NAMES.contains(&stem.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-'))
}

pub(super) fn of(plan: &Plan, suffix: &str) -> io::Result<Vec<(String, Vec<u8>)>> {
    let reference = metric(&plan.reference).map_or(0.0, Mean::value);
    let (is_relative, bound) =
        (matches!(plan.bound, Bound::Within(_)) && reference > 0.0, limit(plan.bound, reference));
    let seconds = |trial: &Trial| metric(trial).map_or(f64::INFINITY, Mean::value);
    let best: Vec<Vec<&Trial>> = plan.curves.iter().map(|curve| best_layouts(curve, seconds)).collect();
    let highest = if bound > 0.0 { HEADROOM * bound.max(reference) } else { f64::INFINITY };
    let curves = |value: &dyn Fn(&Trial) -> Option<Mean>| {
        let station =
            |trial: &&Trial| Some(Station { count: trial.gpus, value: value(trial)?, is_filled: trial.meets });
        let named = plan.curves.iter().zip(&best);
        named.map(|(curve, best)| (curve.placement.clone(), best.iter().filter_map(station).collect())).collect()
    };
    let runs = plan.reference.samples.len();
    let spread =
        if runs > 1 { format!("Means of {runs} replications, with 95 % intervals") } else { "One run each".into() };
    let notes = vec![format!("{spread}. Each point is the best layout tried; filled ones meet the bound.")];
    let setting = if plan.setting.is_empty() { String::new() } else { format!("; {}", labels(&plan.setting)) };
    let shown = |trial: &Trial| if is_relative { ratio(plan, trial) } else { metric(trial) };
    let mut figure = Curves {
        title: "The fewest GPUs that meet the bound".to_owned(),
        subtitle: format!("Bound: {}{setting}", goal(plan)),
        notes: notes.clone(),
        x: "GPUs".to_owned(),
        y: if is_relative { format!("{}, relative to full gres", metric_name(plan)) } else { metric_name(plan) },
        is_time: !is_relative,
        level: Some(("bound".to_owned(), if is_relative { bound / reference } else { bound })),
        curves: curves(&|trial| shown(trial).filter(|_| seconds(trial) <= highest)),
    };
    if best.iter().flatten().any(|trial| seconds(trial) > highest) {
        figure.notes.push("Counts that miss the bound by far are only in plan.csv.".to_owned());
    }
    let mut files = figure.files(&format!("{}{suffix}", NAMES[0]))?.to_vec();
    if let Some(full) = kwh(plan, &plan.reference) {
        let power = format!(
            "Full gres uses {} kWh {}, by the experiment's own figures of power (assumed).",
            number(full.value()),
            energy_span(plan)
        );
        let energy = Curves {
            title: "Energy against the number of GPUs".to_owned(),
            notes: [notes, vec![power]].concat(),
            y: "energy, relative to full gres".to_owned(),
            is_time: false,
            level: None,
            curves: curves(&|trial| energy_ratio(plan, trial, &plan.reference)),
            ..figure
        };
        files.extend(energy.files(&format!("{}{suffix}", NAMES[1]))?);
    }
    Ok(files)
}

/// For each count, the layout with the least metric: of those that meet the bound, if any does.
fn best_layouts(curve: &Curve, seconds: impl Fn(&Trial) -> f64) -> Vec<&Trial> {
    let by_count = curve.trials.chunk_by(|a, b| a.gpus == b.gpus);
    by_count
        .filter_map(|trials| trials.iter().min_by(|a, b| b.meets.cmp(&a.meets).then(seconds(a).total_cmp(&seconds(b)))))
        .collect()
}
