//! `rgpusim plot`.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use clap::Args;
use rgpusim_experiments::ResultFolder;
use rgpusim_report::{ReportError, Results};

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
        let added = ResultFolder::ledger(&self.dir).amend(|staged| -> anyhow::Result<()> {
            results.tabulate(staged)?;
            Ok(draw(&results, staged)?)
        });
        added.map_err(|error| match error.downcast::<io::Error>() {
            Ok(cause) => anyhow!("cannot write {}: {cause}", self.dir.display()),
            Err(other) => other,
        })?;
        announce(&self.dir)
    }
}

pub(super) fn draw(results: &Results, into: &Path) -> Result<(), ReportError> {
    results.report(&into.join(ResultFolder::PLOTS)).map(drop)
}

pub(super) fn announce(dir: &Path) -> anyhow::Result<()> {
    let [plots, page] = [ResultFolder::PLOTS, ResultFolder::PAGE].map(|name| dir.join(name));
    say(&format!("plots: {}\nreport: {}\n", plots.display(), page.display()))
}
