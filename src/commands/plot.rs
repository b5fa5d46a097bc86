//! `rgpusim plot`.

use std::path::{Path, PathBuf};

use clap::Args;
use rgpusim_experiments::ResultFolder;
use rgpusim_report::Results;

use super::say;

#[derive(Args)]
pub(super) struct Plot {
    /// The folder that `run` wrote
    dir: PathBuf,
}

impl Plot {
    pub(super) fn execute(self) -> anyhow::Result<()> {
        let results = Results::read(&self.dir)?;
        say(&results.comparison())?;
        results.tabulate(&self.dir)?;
        draw(&results, &self.dir)
    }
}

pub(super) fn draw(results: &Results, dir: &Path) -> anyhow::Result<()> {
    let plots = dir.join(ResultFolder::PLOTS);
    let page = results.report(&plots)?;
    Ok(say(&format!("plots: {}\nreport: {}\n", plots.display(), page.display()))?)
}
