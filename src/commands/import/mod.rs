//! `rgpusim import`.

mod app;
mod logs;

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use rgpusim_files::{InputError, check_destination, check_not_input};

#[derive(Subcommand)]
pub(super) enum Import {
    /// Write a link file from the output of perftest (ib_write_bw, ib_send_lat, ...) or OSU (osu_bw, osu_latency)
    Link(logs::Link),
    /// Write a calibration from the output of NVIDIA's nvbandwidth or bandwidthTest
    Gpu(logs::Gpu),
    /// Write an app from a profiler's trace: PyTorch Kineto, Nsight Systems or nvprof
    App(app::App),
}

#[derive(Args)]
struct Output {
    /// The file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// What results call it [default: the file's name]
    #[arg(long)]
    name: Option<String>,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

impl Import {
    pub(super) fn execute(self) -> anyhow::Result<()> {
        match self {
            Self::Link(link) => link.execute(),
            Self::Gpu(gpu) => gpu.execute(),
            Self::App(app) => app.execute(),
        }
    }
}

impl Output {
    fn check<'a>(&self, file: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), InputError> {
        check_not_input(file, inputs)?;
        check_destination(file, false, self.force)
    }

    fn name(&self) -> Result<String, InputError> {
        let name = self.name.clone().unwrap_or_else(|| self.out.file_stem().unwrap_or_default().display().to_string());
        if name.trim().is_empty() || name.contains(char::is_control) {
            return Err(InputError::new("--name", "a name is one line of text, and not empty"));
        }
        Ok(name)
    }

    /// The file as an experiment names it. A bare word could be taken for the built-in of that name.
    fn reference(&self) -> PathBuf {
        if self.out.extension().is_some() { self.out.clone() } else { Path::new(".").join(&self.out) }
    }
}
