//! The policy that a slurm.conf gave, and how much of it the experiment keeps.

use rgpusim_files::{Node, Result};

use crate::Experiment;
use crate::experiment::Point;
use crate::notes::{Notes, Topic};

pub(crate) fn describe_slurm_policy(experiment: &Experiment, point: &Point, notes: &mut Notes) -> Result<()> {
    let Some(conf) = experiment.inputs.slurm_conf(point.config.cluster.slurm_conf.as_deref())? else { return Ok(()) };
    let (mut kept, mut replaced) = (Vec::new(), Vec::new());
    for (key, value) in &conf.defaults {
        let Some(name) = key.strip_prefix("policy.") else { continue };
        let is_kept =
            point.document.get(key).map(Node::to_value) == Some(value.to_value()) && !experiment.sweep.sweeps(key);
        let shown = value.as_str().map_or_else(|| value.to_value().to_string(), str::to_owned);
        if is_kept { &mut kept } else { &mut replaced }.push(format!("{name} = {shown}"));
    }
    for (settings, opening) in [(kept, "from slurm.conf:"), (replaced, "the experiment overrides slurm.conf's")] {
        if !settings.is_empty() {
            notes.add(Topic::Policy, format!("{opening} {}", settings.join(", ")));
        }
    }
    Ok(())
}
