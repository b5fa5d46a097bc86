//! What a program's calls and copies cost through `rgpusim exec`, beside a bare socket. The device is the test driver.

use std::process::Command;

use anyhow::{Result, ensure};
use rgpusim_test_driver::Installed;

use crate::line::{Figure, Line, Table, Target};
use crate::{Options, source};

const WORK: [(&str, f64); 3] =
    [("a blocking call", 1.3), ("an upload of 64 MiB", 1.0 / 0.9), ("a download of 64 MiB", 1.0 / 0.9)];

pub(crate) fn on_loopback(options: &Options, table: &mut Table) -> Result<()> {
    let driver = Installed::for_this_test();
    let mut script = Command::new(source("../../scripts/try-cuda"));
    script.env("RGPUSIM", &options.rgpusim).env("TEST_DRIVER", driver.folder().join("libcuda.so"));
    let run = script.arg(source("remoting.cu")).arg(options.sized(101).to_string()).output()?;
    let said = String::from_utf8_lossy(&run.stdout);
    ensure!(run.status.success(), "{said}{}", String::from_utf8_lossy(&run.stderr));
    let seconds = said.lines().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    for ((work, most), &[ours, bare]) in WORK.into_iter().zip(seconds.as_chunks().0) {
        table.add(Line {
            work: format!("{work} through `exec`, by the wall clock"),
            ours: Figure::Seconds(ours),
            against: "a bare socket on loopback".into(),
            other: Figure::Seconds(bare),
            target: Target::TimesAsLong((most * 100.0).floor() / 100.0),
            checked: "the bytes come back".into(),
        });
    }
    Ok(())
}
