//! `rgpusim validate`.

use std::path::{Path, PathBuf};

use clap::Args;
use rgpusim_analysis::validation;
use rgpusim_calibrate::{CALIBRATIONS, CalibrationFile, Validation};
use rgpusim_files::{InputError, check_destination};

use rgpusim_sim::App;
use rgpusim_workloads::AppFile;

use super::target::Target;
use super::{new_folder, say, with_spinner, write_files};

#[derive(Args)]
pub(super) struct Validate {
    /// A calibration file, or the name of a built-in one
    calibration: PathBuf,
    /// Run the sequences of calls of these apps, which `import app` wrote, in place of the six small applications
    #[arg(long, value_name = "FILE", num_args = 1..)]
    app: Vec<PathBuf>,
    #[command(flatten)]
    target: Target,
    /// The folder for the table and the plot [default: a new one, NAME-validation]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace an earlier validation in that folder
    #[arg(long, requires = "out")]
    force: bool,
}

impl Validate {
    pub(super) fn execute(self) -> anyhow::Result<()> {
        let file = CalibrationFile::decode(CALIBRATIONS.open(&self.calibration)?)?;
        let apps = self.app.iter().map(|path| with_sequence(path)).collect::<Result<Vec<_>, _>>()?;
        let folder = self.out.clone().unwrap_or_else(|| new_folder(&self.calibration, "validation"));
        check_destination(&folder, true, self.force)?;
        let server = self.target.reach()?;
        let validation = with_spinner(|progress| match &apps[..] {
            [] => Validation::run(&file, &server.endpoint, progress),
            apps => Validation::of_sequences(&file, apps, &server.endpoint, progress),
        })?;

        let (text, files) = validation::of(&validation, &file)?;
        // Another run may have finished here meanwhile.
        check_destination(&folder, true, self.force)?;
        write_files(&folder, "validate", &files)?;
        say(&format!("{text}\ntable and plot: {}\n", folder.display()))
    }
}

fn with_sequence(path: &Path) -> Result<App, InputError> {
    let app = AppFile::open(path)?.app;
    let cause = "this app has no `sequence` of calls to run; `rgpusim import app` writes one, unless it is given \
                 `--figures-only`";
    if app.program().is_some() { Ok(app) } else { Err(InputError::new(path.display().to_string(), cause)) }
}
