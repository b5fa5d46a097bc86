//! `rgpusim merge`.

use std::path::PathBuf;

use clap::Args;
use rgpusim_experiments::Shards;

use super::{run, say};

#[derive(Args)]
pub(super) struct Merge {
    /// The shards that `run --shard` wrote, or folders that hold them
    #[arg(required = true, value_name = "SHARDS")]
    shards: Vec<PathBuf>,
    /// The folder for the results
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Write the tables, and no figures
    #[arg(long)]
    no_report: bool,
    /// Replace an earlier result in the folder
    #[arg(long)]
    force: bool,
}

impl Merge {
    pub(super) fn execute(self) -> anyhow::Result<()> {
        let shards = Shards::find(&self.shards)?;
        if shards.has_other_program {
            say("warning: different builds of rgpusim made these shards\n")?;
        }
        run::publish(shards.merge(&self.out, self.force)?, &self.out, self.no_report)
    }
}
