//! `rgpusim check`.

use clap::Args;

use super::{ExperimentArgs, say};
use crate::Registry;

#[derive(Args)]
pub(super) struct Check {
    #[command(flatten)]
    experiment: ExperimentArgs,
}

impl Check {
    pub(super) fn execute(self, registry: Registry) -> anyhow::Result<()> {
        Ok(say(&self.experiment.load(registry)?.briefing()?.full())?)
    }
}
