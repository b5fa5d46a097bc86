//! The `rgpusim` command, with the built-in policies.

use std::process::ExitCode;

fn main() -> ExitCode {
    rgpusim::command_line(std::env::args_os(), rgpusim::Registry::builtin())
}
