//! A batch script, and the call of `sbatch` that queues it.
//!
//! Users' text is only in the script, quoted and on one line, so Slurm finds no directive in it. No path is in an
//! option: sbatch starts in the script's folder, and the logs go there.

use std::ffi::{OsStr, OsString};

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail};
use rgpusim_files::InputError;

use crate::commands::quoted;

/// Refuses the options that would run something other than the shards.
pub(super) fn check_options(options: &[OsString]) -> Result<(), InputError> {
    let is_ours = |option: &&OsString| {
        ["-a", "--arr", "--wrap"].iter().any(|start| option.as_encoded_bytes().starts_with(start.as_bytes()))
    };
    options.iter().find(is_ours).map_or(Ok(()), |option| {
        Err(InputError::new(option.display(), "`submit` makes the array and its script; `--shards` sets the size"))
    })
}

pub(super) struct Batch {
    folder: PathBuf,
    file: String,
    script: String,
    options: Vec<OsString>,
}

impl Batch {
    /// `folder` is the real path of the script's folder. The user's `options` override ours.
    pub(super) fn new(folder: &Path, name: &str, cpus: u16, body: &str, options: &[OsString]) -> Self {
        // Slurm reads `%` and `\` in the whole of a log's path, its own folder included, and then cannot open it.
        // Its own log is better where it can be had, since that also tells of a time or memory limit.
        let (output, redirect) = if folder.to_string_lossy().contains(['%', '\\']) {
            ("/dev/null".to_owned(), format!("exec &>> {name}-\"$SLURM_JOB_ID\".log\n"))
        } else {
            (format!("{name}-%j.log"), String::new())
        };
        let ours = [format!("job-name=rgpusim-{name}"), format!("output={output}"), format!("cpus-per-task={cpus}")];
        let directives: String = ours.iter().map(|option| format!("#SBATCH --{option}\n")).collect();
        let script = format!("#!/bin/bash\n{directives}{redirect}set -eu\n{body}\n");
        Self { folder: folder.to_owned(), file: format!("{name}.sh"), script, options: options.to_vec() }
    }

    pub(super) fn path(&self) -> PathBuf {
        self.folder.join(&self.file)
    }

    fn arguments<'a>(&'a self, last: &'a str) -> impl Iterator<Item = &'a OsStr> {
        self.options.iter().map(OsString::as_os_str).chain(["--parsable", last, &self.file].map(OsStr::new))
    }

    /// The script, and the command that [`Self::submit`] would give.
    pub(super) fn show(&self, last: &str) -> String {
        let arguments: Vec<_> = self.arguments(last).map(quoted).collect();
        format!("# in {}: sbatch {}\n{}\n", quoted(&self.folder), arguments.join(" "), self.script)
    }

    pub(super) fn file(&self) -> (String, Vec<u8>) {
        (self.file.clone(), self.script.clone().into())
    }

    /// Queues the written script with one `last` option, and returns the job's id.
    pub(super) fn submit(&self, last: &str) -> anyhow::Result<String> {
        let mut sbatch = Command::new("sbatch");
        sbatch.current_dir(&self.folder).args(self.arguments(last)).stderr(Stdio::inherit());
        let done = sbatch.output().context("cannot start `sbatch`; submit from a login node, or use `--dry-run`")?;
        if !done.status.success() {
            bail!("sbatch refused {}", self.file);
        }
        // `ID` or `ID;CLUSTER`, after whatever a site's wrapper prints.
        let printed = String::from_utf8_lossy(&done.stdout);
        let mut ids = printed.lines().filter_map(|line| line.split(';').next()?.trim().parse::<u64>().ok());
        let id = ids.next_back().with_context(|| format!("sbatch printed no job id: {:?}", printed.trim()))?;
        Ok(id.to_string())
    }
}
