//! The CPU time of `scale.toml` under each placement, from reading the file to writing the tables.
//!
//! `cargo bench --bench scale -- KEY=VALUE...` overrides keys of the experiment.

use std::process::ExitCode;

use cpu_time::ProcessTime;
use rgpusim::{Registry, command_line};

const PLACEMENTS: [&str; 5] = ["gres", "gres-shared", "rgpu-exclusive", "rgpu-shared", "rgpu-adaptive"];
const REPEATS: usize = 3;

fn main() -> anyhow::Result<()> {
    let out = tempfile::tempdir()?;
    let experiment = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/scale.toml");
    let overrides: Vec<String> = std::env::args().filter(|argument| argument.contains('=')).collect();
    let mut table = format!("\nplacement       CPU seconds (median of {REPEATS})\n");
    for placement in PLACEMENTS {
        let mut arguments =
            ["rgpusim", "run", experiment, "--no-report", "--force", "--threads=1"].map(String::from).to_vec();
        arguments.push(format!("--out={}", out.path().display()));
        arguments.push(format!("--set=policy.placement={placement}"));
        arguments.extend(overrides.iter().map(|assignment| format!("--set={assignment}")));
        let mut times = Vec::new();
        for _ in 0..REPEATS {
            let start = ProcessTime::try_now()?;
            anyhow::ensure!(command_line(&arguments, Registry::builtin()) == ExitCode::SUCCESS, "{placement} failed");
            times.push(start.try_elapsed()?);
        }
        times.sort();
        table += &format!("{placement:16}{:.2}\n", times[REPEATS / 2].as_secs_f64());
    }
    print!("{table}");
    Ok(())
}
