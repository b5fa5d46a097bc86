//! `rgpusim selftest`.

use clap::Args;
use rgpusim_remoting::conformance::{CHECKS, Open};
use rgpusim_remoting::{Error, Limits};

use super::say;
use super::target::Target;

#[derive(Args)]
pub(super) struct Selftest {
    #[command(flatten)]
    target: Target,
}

impl Selftest {
    pub(super) fn execute(self) -> anyhow::Result<()> {
        let server = self.target.reach()?;
        let mut failures = 0;
        if let Some((device, _)) = &server.own {
            failures += run_suite("local", &|| Ok(Box::new(device.open(Limits::default().memory)?)))?;
        }
        failures += run_suite("remote", &|| Ok(Box::new(server.endpoint.connect()?)))?;
        anyhow::ensure!(failures == 0, "{failures} of the checks failed");
        say("\nall checks hold\n")
    }
}

/// Returns how many checks failed.
fn run_suite(site: &str, open: Open<'_>) -> anyhow::Result<usize> {
    let mut failures = 0;
    for (rule, check) in CHECKS {
        match check(open) {
            Ok(()) => say(&format!("ok      {site:<8}{rule}\n"))?,
            Err(lost @ Error::Connection(_)) => return Err(lost.into()),
            Err(fault) => {
                failures += 1;
                say(&format!("FAILED  {site:<8}{rule}: {fault}\n"))?;
            }
        }
    }
    Ok(failures)
}
