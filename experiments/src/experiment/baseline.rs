//! Checks that `baseline` names a series, by the rule with which the report finds it in the summary.

use rgpusim_files::{Result, unknown};

use crate::Experiment;

impl Experiment {
    pub(crate) fn check_baseline(&self) -> Result<()> {
        let point = self.point(0)?;
        let refuse = |cause: String| Err(point.document.error_at("baseline", cause));
        if self.sweep.sets("baseline") {
            return refuse("there is one baseline, so it cannot be swept or set by a variant".into());
        }
        let Some(name) = &point.config.baseline else { return Ok(()) };
        let axes = self.sweep.axes.iter().filter(|axis| self.sweep.is_of_series(axis));
        let axes: Vec<Vec<&str>> =
            axes.map(|axis| axis.choices.iter().map(|choice| choice.label.as_str()).collect()).collect();
        let (values, parts) = (axes.concat(), Vec::from_iter(name.split(" / ")));
        if values.is_empty() {
            return refuse("there are no series to choose from; sweep a `policy` key, or add variants".into());
        }
        if values.contains(&name.as_str()) {
            return Ok(());
        }
        if let Some(part) = parts.iter().find(|part| !values.contains(part)) {
            return refuse(unknown("series", part, values));
        }
        let axis_of = |part: &&str| axes.iter().position(|values| values.contains(part));
        if parts
            .iter()
            .enumerate()
            .any(|(at, part)| parts[..at].iter().any(|other| other != part && axis_of(other) == axis_of(part)))
        {
            return refuse("no series has two values of one key".into());
        }
        Ok(())
    }
}
