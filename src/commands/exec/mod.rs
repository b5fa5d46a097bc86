//! `rgpusim exec`. Standard output is the program's alone.

mod preload;
mod record;

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::Context;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use rgpusim_files::InputError;
use rgpusim_remoting::program::Settings;
use rgpusim_remoting::{Design, Device, Limits};

use self::record::Destination;
use super::serve::worker_command;
use super::target::{Access, with_port};

/// In the order of the model's, whose names they have.
const DESIGNS: [Design; 4] = [Design::Blocking, Design::Async, Design::Batched, Design::LocalQueries];

#[derive(Args)]
pub(super) struct Exec {
    /// A running `rgpusim serve --programs`; with several, the program sees all their GPUs [default: a server of our own]
    #[arg(long, value_name = "HOST:PORT", value_parser = with_port)]
    server: Vec<String>,
    #[command(flatten)]
    access: Access,
    /// Which calls make a round trip
    #[arg(long, ignore_case = true, default_value = "async", value_parser = designs())]
    design: Design,
    /// Write the run as an app, with its calls in APP.calls.csv
    #[arg(long, value_name = "APP.toml")]
    record: Option<PathBuf>,
    /// Replace those files if they exist
    #[arg(long, requires = "record")]
    force: bool,
    /// A program that was built by `nvcc -cudart shared`, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

fn designs() -> impl TypedValueParser<Value = Design> {
    let names = rgpusim_sim::Design::ALL.map(rgpusim_sim::Design::name);
    let place = move |asked: String| names.iter().position(|name| name.eq_ignore_ascii_case(&asked));
    PossibleValuesParser::new(names).map(move |asked| DESIGNS[place(asked).unwrap_or_default()])
}

fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

impl Exec {
    /// Gives the program's status.
    pub(super) fn execute(self) -> anyhow::Result<ExitCode> {
        let program = PathBuf::from(&self.command[0]);
        let inputs: Vec<PathBuf> = self.access.token_file.iter().chain([&program]).cloned().collect();
        let destination = self.record.map(|app| Destination::new(app, self.force, &inputs)).transpose()?;
        let mut servers =
            self.server.iter().map(|address| self.access.endpoint(address)).collect::<Result<Vec<_>, _>>()?;
        let own = servers.is_empty().then(|| {
            // The user's own program on the user's own GPU needs no limits.
            let limits =
                Limits { clients: 256, memory: usize::MAX, wait: std::time::Duration::MAX, ..Limits::default() };
            anyhow::Ok(self.access.own_server(Device::cuda()?, limits)?.with_programs(worker_command()?)?.spawn())
        });
        let own = own.transpose()?;
        servers.extend(own.iter().map(|own| own.endpoint().clone()));
        // A server that cannot be used is named before the program has done anything.
        servers.iter().try_for_each(|server| server.gpus().map(drop))?;

        let recordings =
            destination.as_ref().map(|destination| std::path::absolute(destination.scratch())).transpose()?;
        let settings =
            Settings { servers, design: self.design, recordings }.encode().context("TMPDIR must be UTF-8")?;
        let mut command = Command::new(&program);
        let _libraries = preload::preload(command.args(&self.command[1..]).env(Settings::VARIABLE, settings))?;
        let status = command.status().map_err(|cause| {
            let is_here =
                cause.kind() == io::ErrorKind::NotFound && program.is_file() && program.components().count() == 1;
            let advice = if is_here { format!("; write ./{}", program.display()) } else { String::new() };
            InputError::new(program.display(), format!("cannot run it: {cause}{advice}"))
        })?;
        if status.signal().is_some() {
            note(&format!("rgpusim: the program ended with {status}"));
        }
        match destination {
            Some(destination) if status.success() => note(&destination.write(&program)?),
            Some(_) => note("rgpusim: the program failed, so no app is written"),
            None => {}
        }
        // As a shell reports a signal.
        Ok((status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8).into())
    }
}
