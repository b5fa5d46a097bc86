//! `rgpusim convert`.

use std::path::PathBuf;

use clap::Args;
use rgpusim_convert::convert;
use rgpusim_files::{Ledger, check_destination};
use rgpusim_units::words::count;

use super::{quoted, say, write_files};

#[derive(Args)]
pub(super) struct Convert {
    /// The source files of one program
    #[arg(required = true, value_name = "FILE.cu")]
    files: Vec<PathBuf>,
    /// The folder for the converted source and its build.sh
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Replace an earlier conversion in that folder
    #[arg(long)]
    force: bool,
}

impl Convert {
    pub(super) fn execute(self) -> anyhow::Result<()> {
        let is_empty = self.out.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        check_destination(&self.out, true, self.force || is_empty)?;
        let inputs: Vec<PathBuf> = self.files.iter().filter_map(|file| file.canonicalize().ok()).collect();
        Ledger::read(&self.out, "convert").check_inputs(inputs.iter().map(PathBuf::as_path))?;
        let converted = convert(&self.files)?;
        write_files(&self.out, "convert", &converted.files)?;
        say(&format!(
            "converted {}, {} and {}\nbuild: sh {}\nrun:   rgpusim exec -- {}\n",
            count(converted.kernels, "kernel"),
            if converted.launches == 1 { "1 launch".into() } else { format!("{} launches", converted.launches) },
            count(converted.symbols, "symbol"),
            quoted(self.out.join("build.sh")),
            quoted(self.out.join("program")),
        ))
    }
}
