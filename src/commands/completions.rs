//! `rgpusim completions`.

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{CommandLine, say};

#[derive(Args)]
pub(super) struct Completions {
    /// The shell. For bash: source <(rgpusim completions bash)
    shell: Shell,
}

impl Completions {
    pub(super) fn execute(self) -> anyhow::Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut CommandLine::command(), "rgpusim", &mut script);
        Ok(say(&String::from_utf8(script)?)?)
    }
}
