//! `rgpusim validate`.

use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Args;
use rgpusim_calibrate::{CALIBRATIONS, CalibrationFile, spelling};
use rgpusim_experiments::{Comparison, Validation};
use rgpusim_files::{InputError, Ledger, check_destination};
use rgpusim_remoting::Site;
use rgpusim_report::{Look, Plot, Points, Scale};
use rgpusim_sim::App;
use rgpusim_workloads::AppFile;

use super::target::Target;
use super::{new_folder, say, with_spinner};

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

        let (bandwidth, latency) = (spelling::rate(validation.wire.bandwidth), spelling::time(validation.wire.latency));
        let basis = format!(
            "predicted from {} and a wire of {bandwidth} and {latency}, measured anew",
            file.provenance.label()
        );
        let warnings: String = validation.warnings.iter().map(|text| format!("warning: {text}\n")).collect();
        let text = format!("{basis}\n\n{}{warnings}", validation.table());
        let mut files =
            vec![("validation.csv".into(), validation.csv().into()), ("validation.txt".into(), text.clone().into())];
        files.extend(plot(&validation, &basis).files("validation")?);
        // Another run may have finished here meanwhile.
        check_destination(&folder, true, self.force)?;
        Ledger::read(&folder, "validate")
            .write(&files)
            .with_context(|| format!("cannot write {}", folder.display()))?;
        Ok(say(&format!("{text}\ntable and plot: {}\n", folder.display()))?)
    }
}

fn with_sequence(path: &Path) -> Result<App, InputError> {
    let app = AppFile::open(path)?.app;
    let cause = "this app has no `sequence` of calls to run; `rgpusim import app` writes one, unless it is given \
                 `--figures-only`";
    if app.program().is_some() { Ok(app) } else { Err(InputError::new(path.display().to_string(), cause)) }
}

fn plot(validation: &Validation, basis: &str) -> Plot {
    let at = |site| validation.comparisons.iter().filter(move |row| row.site == site);
    let mut series = vec![("measured".into(), Look::Bars), ("predicted".into(), Look::Bars)];
    let local: Option<Vec<f64>> = validation.comparisons.iter().map(Comparison::without_remoting).collect();
    series.extend(local.is_some().then(|| ("the same with no remoting, in the model".into(), Look::Bars)));
    let panel = |site| {
        let bars = |height: fn(&Comparison) -> f64| {
            (0..).zip(at(site)).map(|(at, row)| (f64::from(at), height(row))).collect::<Points>()
        };
        let labels = at(site).map(|row| format!("{:+}", (100.0 * row.error()).round() as i64)).collect();
        let mut points = vec![bars(Comparison::measured), Points { labels, ..bars(|row| row.predicted) }];
        points.extend(local.iter().map(|times| (0..).map(f64::from).zip(times.iter().copied()).collect()));
        (validation.verdict(site), points)
    };
    Plot {
        title: "Predicted beside measured".into(),
        subtitle: format!("{}; {basis}", validation.device),
        warnings: validation.warnings.clone(),
        notes: vec![
            "A measured time is the median of the repeats. A label is the error of the prediction, in %.".into(),
        ],
        x: Scale::Names("application".into(), at(Site::Remote).map(|row| row.app.clone()).collect()),
        y: Scale::Linear("run time (s)".into()),
        series,
        panels: validation.sites().into_iter().map(panel).collect(),
    }
}
