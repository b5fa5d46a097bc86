//! `rgpusim run`.

use std::path::PathBuf;

use clap::{Args, value_parser};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rgpusim_experiments::ResultFolder;
use rgpusim_report::Results;

use super::{ExperimentArgs, plot, say};
use crate::Registry;

#[derive(Args)]
pub(super) struct Run {
    #[command(flatten)]
    experiment: ExperimentArgs,
    /// The folder for the results
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How many runs go side by side [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Write the tables, and no figures
    #[arg(long)]
    no_report: bool,
    /// Replace an earlier result in the folder
    #[arg(long)]
    force: bool,
}

impl Run {
    pub(super) fn execute(self, registry: Registry) -> anyhow::Result<()> {
        let threads = rayon::ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, usize::from)).build()?;
        threads.install(|| self.run(registry))
    }

    fn run(&self, registry: Registry) -> anyhow::Result<()> {
        let experiment = self.experiment.load(registry)?;
        let briefing = experiment.briefing()?;
        let folder = ResultFolder::stage(&self.out, self.force)?;
        say(&format!("{}\n", briefing.brief()))?;

        // It draws only on a terminal.
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} runs, {eta} left")?;
        let progress =
            ProgressBar::new(experiment.runs() as u64).with_style(style).with_finish(ProgressFinish::AndClear);
        progress.tick();
        experiment.run(&folder, || progress.inc(1))?;
        drop(progress);

        let comparison = Results::read(folder.staging())?.comparison();
        folder.add(ResultFolder::NOTES, &briefing.full())?;
        folder.add(ResultFolder::COMPARISON, &comparison)?;
        folder.commit()?;
        say(&format!("{comparison}tables: {}\n", self.out.display()))?;
        if self.no_report { Ok(()) } else { plot::draw(&Results::read(&self.out)?, &self.out) }
    }
}
