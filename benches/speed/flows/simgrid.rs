//! Builds and runs `simgrid.cpp`.

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::traffic::{Fabric, Flow};
use crate::{measure, peer_folder, source};

const LIMIT: u64 = 600;
/// Plain max-min sharing. SimGrid's other two solvers share by other rules.
const MAX_MIN: [&str; 3] = ["network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:0"];

/// A way in which SimGrid brings its flows up to date.
pub(super) struct Update {
    pub(super) name: &'static str,
    settings: &'static [&'static str],
}

pub(super) const UPDATES: &[Update] = &[
    Update { name: "lazy update", settings: &["network/optim:Lazy"] },
    Update { name: "full update", settings: &["network/optim:Full"] },
    Update { name: "selective update", settings: &["network/optim:Full", "network/maxmin-selective-update:1"] },
];

pub(super) struct SimGrid {
    program: PathBuf,
    pub(super) version: String,
}

impl SimGrid {
    /// `None` if there is no compiler, or no SimGrid.
    pub(super) fn build() -> Result<Option<Self>> {
        let mut probe = Command::new("g++");
        probe.args(["-E", "-dM", "-x", "c++", "-include", "simgrid/version.h", "/dev/null"]);
        let Ok(Some(macros)) = measure::once(&mut probe, LIMIT) else { return Ok(None) };
        let part = |name: &str| {
            let start = format!("#define SIMGRID_VERSION_{name} ");
            macros.printed.lines().find_map(|line| line.strip_prefix(&start)).context("SimGrid states no version")
        };
        let (version, folder) = (format!("{}.{}", part("MAJOR")?, part("MINOR")?), peer_folder("simgrid"));
        fs::create_dir_all(&folder)?;
        let (program, mut compiler) = (folder.join("flows"), Command::new("g++"));
        compiler.args(["-O3", "-std=c++17", "-o"]).arg(&program).arg(source("flows/simgrid.cpp")).arg("-lsimgrid");
        measure::once(&mut compiler, LIMIT)?.context("g++ ran past its limit")?;
        Ok(Some(Self { program, version }))
    }

    /// The CPU seconds of the play, and the second at which each flow ends.
    pub(super) fn play(&self, update: &Update, fabric: Fabric, flows: &[Flow]) -> Result<(f64, Vec<f64>)> {
        let (Fabric { hosts, per_switch, .. }, (port, uplink)) = (fabric, fabric.rates()?);
        let mut list = format!("{hosts} {per_switch} {port} {uplink} {hosts} {}\n", flows.len());
        flows.iter().try_for_each(|Flow { from, to, bytes }| writeln!(list, "{from} {to} {bytes}"))?;
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, list)?;
        let mut command = Command::new(&self.program);
        command.arg(file.path()).args(MAX_MIN.iter().chain(update.settings).map(|setting| format!("--cfg={setting}")));
        let printed = measure::once(&mut command, LIMIT)?.context("SimGrid ran past its limit")?.printed;
        let mut numbers = printed.lines().map(str::parse::<f64>);
        let (seconds, ends) =
            (numbers.next().context("SimGrid gave no time")??, numbers.collect::<Result<Vec<_>, _>>()?);
        ensure!(ends.len() == flows.len() && ends.iter().all(|&end| end > 0.0), "SimGrid left flows unfinished");
        Ok((seconds, ends))
    }
}
