//! `plan.csv`: one row for each layout that was tried under each placement.

use rgpusim_experiments::{JobKind, Sizing, Trial};
use rgpusim_files::guard_text;
use rgpusim_report::Mean;

use super::layout_file;
use super::reading::{energy_cost, limit, mean, metric, of_kind, ratio, yearly_energy_cost};

pub(super) fn of(plans: &[Sizing]) -> std::io::Result<Vec<u8>> {
    let mut table = csv::Writer::from_writer(Vec::new());
    let mut is_first = true;
    for (index, plan) in plans.iter().enumerate() {
        for curve in &plan.curves {
            for (place, trial) in curve.trials.iter().enumerate() {
                let is_chosen = curve.choice.as_ref().is_some_and(|&(chosen, _)| chosen == place);
                let file = if is_chosen { layout_file(plans, index, &curve.placement) } else { String::new() };
                let mut row: Vec<(&str, String)> = vec![("setting", (index + 1).to_string())];
                row.extend(plan.setting.iter().map(|(key, value)| (key.as_str(), guard_text(value).into_owned())));
                row.push(("placement", guard_text(&curve.placement).into_owned()));
                row.extend(cells(plan, trial));
                row.extend([("chosen", is_chosen.to_string()), ("layout_file", file)]);
                if std::mem::take(&mut is_first) {
                    table.write_record(row.iter().map(|(name, _)| guard_text(name).into_owned()))?;
                }
                table.write_record(row.iter().map(|(_, cell)| cell))?;
            }
        }
    }
    table.into_inner().map_err(|error| error.into_error())
}

fn cells(plan: &Sizing, trial: &Trial) -> Vec<(&'static str, String)> {
    let value = |mean: Option<Mean>| number(mean.map(Mean::value));
    let end = |mean: Option<Mean>, end: usize| number(mean.and_then(Mean::interval).map(|ends| ends[end]));
    let (measured, relative) = (metric(trial), ratio(plan, trial));
    let [gpu_jobs, cpu_jobs] = JobKind::ALL.map(|kind| of_kind(plan, trial, kind));
    vec![
        ("layout", trial.layout.to_owned()),
        ("gpus", trial.gpus.to_string()),
        ("gpu_nodes", trial.hosts.to_string()),
        ("replications", trial.samples.len().to_string()),
        ("metric", plan.metric.to_owned()),
        ("value_s", value(measured)),
        ("low_s", end(measured, 0)),
        ("high_s", end(measured, 1)),
        ("bound_s", number(metric(&plan.reference).map(|reference| limit(plan.bound, reference.value())))),
        ("ratio", value(relative)),
        ("ratio_low", end(relative, 0)),
        ("ratio_high", end(relative, 1)),
        ("gpu_jobs_value_s", value(gpu_jobs[0])),
        ("gpu_jobs_ratio", value(gpu_jobs[1])),
        ("cpu_jobs_value_s", value(cpu_jobs[0])),
        ("cpu_jobs_ratio", value(cpu_jobs[1])),
        ("jobs_rejected", trial.total(|run| run.jobs_rejected).to_string()),
        ("jobs_killed", trial.total(|run| run.jobs_killed).to_string()),
        ("runs_saturated", trial.total(|run| (run.saturated == Some(true)).into()).to_string()),
        ("meets_bound", trial.meets.to_string()),
        ("energy_j", value(mean(trial, |sample| sample.metrics.energy_j))),
        ("window_energy_j", value(mean(trial, |sample| sample.metrics.window_energy_j))),
        ("purchase_price", number(trial.price)),
        ("energy_cost", number(energy_cost(plan, trial))),
        ("energy_cost_per_year", number(yearly_energy_cost(plan, trial))),
    ]
}

/// To twelve digits, which drops the noise of floating point.
fn number(value: Option<f64>) -> String {
    value.map(|value| format!("{value:.11e}").parse().unwrap_or(value).to_string()).unwrap_or_default()
}
