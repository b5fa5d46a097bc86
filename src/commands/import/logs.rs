//! `rgpusim import link` and `rgpusim import gpu`.

use std::path::PathBuf;

use clap::Args;
use rgpusim_calibrate::import::{self, Imported, Log};
use rgpusim_calibrate::{CALIBRATIONS, CalibrationFile, LINKS, LinkFile, Provenance, spelling};
use rgpusim_files::InputError;
use rgpusim_units::words::aligned;

use super::Output;
use crate::commands::{say, write_file};

const MOST_LOGS: usize = 100;

#[derive(Args)]
pub(in crate::commands) struct Link {
    /// The saved output: best one bandwidth test and one latency test
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
    /// The link that gives what the logs do not [default: the built-in nearest in bandwidth]
    #[arg(long, value_name = "NAME|FILE")]
    base: Option<PathBuf>,
}

#[derive(Args)]
pub(in crate::commands) struct Gpu {
    /// The saved output: that of `nvbandwidth`, or better of `bandwidthTest --mode=shmoo`, which has small copies too
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
    /// The calibration that gives the cost of calls and of remoting
    #[arg(long, value_name = "NAME|FILE", default_value = "rcuda-k40")]
    base: PathBuf,
}

impl Link {
    pub(super) fn execute(self) -> anyhow::Result<()> {
        self.output.check(&self.output.out, self.logs.iter().chain(&self.base))?;
        let base = self.base.map(|base| LinkFile::decode(LINKS.open(&base)?)).transpose()?;
        let imported = import::link(&self.output.name()?, &read(&self.logs)?, base)?;
        let link = &imported.file;
        write_file(&self.output.out, &link.encode())?;
        let values = [
            ("bandwidth".to_owned(), spelling::rate(link.bandwidth)),
            ("latency".to_owned(), spelling::time(link.latency)),
        ];
        say(&(account(&imported, &link.provenance, &values) + &usage(&self.output, "cluster.network", "link")))
    }
}

impl Gpu {
    pub(super) fn execute(self) -> anyhow::Result<()> {
        self.output.check(&self.output.out, self.logs.iter().chain([&self.base]))?;
        let base = CalibrationFile::decode(CALIBRATIONS.open(&self.base)?)?;
        let imported = import::gpu(&self.output.name()?, &read(&self.logs)?, &base)?;
        let CalibrationFile { provenance, calibration, .. } = &imported.file;
        write_file(&self.output.out, &imported.file.encode())?;
        let mut values = Vec::new();
        for (path, costs) in [("local", &calibration.local), ("remote", &calibration.remote)] {
            for (direction, copy) in [("h2d", &costs.h2d), ("d2h", &costs.d2h)] {
                values.push((format!("{path}.{direction}.bandwidth"), spelling::rate(copy.bandwidth)));
                values.push((format!("{path}.{direction}.latency"), spelling::time(copy.latency)));
            }
            values.push((format!("{path}.sync_call"), spelling::time(costs.sync_call)));
            values.push((format!("{path}.async_call"), spelling::time(costs.async_call)));
        }
        say(&(account(&imported, provenance, &values) + &usage(&self.output, "cluster", "calibration")))
    }
}

fn usage(output: &Output, table: &str, key: &str) -> String {
    let path = output.reference();
    format!(
        "\nwrote {0}; use it with `--set {table}.{key}={0}`, or in an experiment in this folder:\n\n\
             [{table}]\n{key} = {path:?}\n",
        path.display()
    )
}

fn read(logs: &[PathBuf]) -> Result<Vec<Log>, InputError> {
    if logs.len() > MOST_LOGS {
        return Err(InputError::new("import", format!("more than the limit of {MOST_LOGS} logs")));
    }
    logs.iter().map(|path| Log::read(path)).collect()
}

/// What was read, each value by its key with its source, and the warnings.
fn account<File>(imported: &Imported<File>, provenance: &Provenance, values: &[(String, String)]) -> String {
    let read = imported.read.iter().map(|line| format!("read {line}\n"));
    let row = |(key, value): &(String, String)| [key.clone(), value.clone(), provenance.source_of(key).to_string()];
    let values =
        aligned(&Vec::from_iter(values.iter().map(row)), |column| column != 1).into_iter().map(|line| line + "\n");
    let warnings = imported.warnings.iter().map(|warning| format!("warning: {warning}\n"));
    read.chain(["\n".to_owned()]).chain(values).chain(warnings).collect()
}
