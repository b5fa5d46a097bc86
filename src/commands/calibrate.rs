//! `rgpusim calibrate`.

use std::path::PathBuf;

use clap::Args;
use rgpusim_analysis::calibration;
use rgpusim_calibrate::measure::{Effort, measure};
use rgpusim_files::{check_destination, check_not_input};

use super::target::Target;
use super::{say, with_spinner, write_file, write_files};

#[derive(Args)]
pub(super) struct Calibrate {
    /// The calibration to write. The samples and plots of `NAME.toml` go into the folder `NAME-samples`
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    target: Target,
    /// Take under 20 s instead of under 3 minutes, with fewer repeats
    #[arg(long)]
    quick: bool,
    /// Replace an earlier calibration and its samples
    #[arg(long)]
    force: bool,
}

impl Calibrate {
    pub(super) fn execute(self) -> anyhow::Result<()> {
        let name = self.out.file_stem().unwrap_or_default().to_string_lossy();
        let folder = self.out.with_file_name(format!("{name}-samples"));
        let check =
            || check_destination(&self.out, false, self.force).and(check_destination(&folder, true, self.force));
        check_not_input(&self.out, &self.target.access.token_file)?;
        check()?;
        let server = self.target.reach()?;
        let effort = if self.quick { Effort::QUICK } else { Effort::FULL };
        let measured = with_spinner(|progress| measure(&server.endpoint, effort, &name, progress))?;

        let files = calibration::files(&measured)?;
        // Another run may have finished here meanwhile.
        check()?;
        write_files(&folder, "calibrate", &files)?;
        write_file(&self.out, &measured.file.encode())?;
        let out = self.out.display();
        say(&format!(
            "{}\ncalibration: {out}, for `cluster.calibration` and `rgpusim validate`\n\
             samples, plots and the wire as a link: {}\n",
            calibration::summary(&measured),
            folder.display()
        ))
    }
}
