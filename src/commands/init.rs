//! `rgpusim init`.

use std::path::PathBuf;

use clap::Args;
use rgpusim_experiments::STUDIES;
use rgpusim_files::{InputError, check_destination, unknown};

use super::{say, study_names, write_file};

#[derive(Args)]
pub(super) struct Init {
    #[arg(default_value = STUDIES.files[0].0, help = format!("The built-in study to start from: {}", study_names()))]
    study: String,
    /// The file to write
    #[arg(long, value_name = "FILE", default_value = "experiment.toml")]
    out: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

impl Init {
    pub(super) fn execute(self) -> anyhow::Result<()> {
        let study = STUDIES
            .text(&self.study)
            .ok_or_else(|| InputError::new("init", unknown("study", &self.study, STUDIES.names())))?;
        let name = self.out.display();
        check_destination(&self.out, false, self.force)?;
        write_file(&self.out, study.content())?;
        say(&format!("wrote {name}; run it with: rgpusim run {name} --out out\n"))
    }
}
