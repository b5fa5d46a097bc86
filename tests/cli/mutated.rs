//! Damaged copies of good files: each is read or refused as bad input, within a cap on CPU time.

use std::process::Command;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::applications::TRACE;
use crate::project::Project;

const NVPROF: &str = "Start,Duration,Size,Device,Stream,Name
ms,ms,MB,,,
1.0,2.0,8.0,GPU (0),7,[CUDA memcpy HtoD]
3.5,4.0,,GPU (0),7,solve(int)
8.0,1.0,2.0,GPU (0),7,[CUDA memcpy DtoH]
";

/// Replaces a number or a few characters, repeats a line, or cuts the text short.
fn mutate(text: &str, rng: &mut ChaCha8Rng) -> String {
    const NUMBERS: [&str; 9] =
        ["0", "-1", "1e308", "1e-300", "nan", "0.0000000001", "4294967296", "18446744073709551615", ""];
    const MARKS: [&str; 10] = ["", "\n", "\"", ",", " ", "é", "\0", "{", "]", "="];
    let (mut text, at) = (text.to_owned(), text.floor_char_boundary(rng.random_range(0..text.len())));
    let from = |test: fn(char) -> bool, at: usize| text[at..].find(test).map_or(text.len(), |found| at + found);
    match rng.random_range(0..10) {
        0 => text.truncate(at),
        1 => {
            text.insert_str(from(|it| it == '\n', at), &format!("\n{}", text[at..].lines().nth(1).unwrap_or_default()))
        }
        2..5 => {
            text.replace_range(at..text.ceil_char_boundary(at + rng.random_range(0..4)), MARKS.choose(rng).unwrap())
        }
        _ => {
            let start = from(|it| it.is_ascii_digit(), at);
            text.replace_range(
                start..from(|it| !it.is_ascii_digit() && it != '.', start),
                NUMBERS.choose(rng).unwrap(),
            );
        }
    }
    text
}

fn assert_survives(project: &Project, file: &str, command: &str) {
    let (good, mut rng, mut refused) = (project.read(file), ChaCha8Rng::seed_from_u64(1), 0);
    let rounds = std::env::var("RGPUSIM_MUTATIONS").map_or(60, |rounds| rounds.parse().unwrap());
    project.command(0, &command.split(' ').collect::<Vec<_>>());
    for _ in 0..rounds {
        let text = mutate(&good, &mut rng);
        project.write(file, &text);
        let script = format!("ulimit -t 30 && exec \"$0\" {command}");
        let mut bash = Command::new("bash");
        let done =
            bash.current_dir(project.path("")).args(["-c", &script, env!("CARGO_BIN_EXE_rgpusim")]).output().unwrap();
        assert!(matches!(done.status.code(), Some(0 | 2)), "{text}\n{}", String::from_utf8_lossy(&done.stderr));
        refused += usize::from(!done.status.success());
    }
    assert!(refused > 0, "{file}");
    project.write(file, good);
}

#[test]
fn benchmark_logs() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/calibrate/tests/import/logs");
    for log in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap()) {
        let kind = if log.file_name().to_str().unwrap().contains("bandwidth") { "gpu" } else { "link" };
        let project = Project::empty();
        project.write("log", std::fs::read(log.path()).unwrap());
        assert_survives(&project, "log", &format!("import {kind} log --out made.toml --force"));
    }
}

#[test]
fn profilers_traces() {
    for trace in [TRACE, NVPROF] {
        assert_survives(Project::empty().write("trace", trace), "trace", "import app trace --out app.toml --force");
    }
}

#[test]
fn an_experiment_and_the_files_that_it_names() {
    let project = Project::new();
    project.write("trace", TRACE).command(0, &["import", "app", "trace", "--out=app.toml"]);
    project.write("link.toml", "name = 'l'\nsource = { kind = 'assumed' }\nbandwidth = '5 GB/s'\nlatency = '1 us'\n");
    project.edit("experiment.toml", "latency = \"0 us\"", "link = 'link.toml'").edit("jobs.csv", "1,solver", "1,mine");
    project.append("placement = 'rgpu-shared'\n[apps.mine]\nfile = 'app.toml'\n");
    for file in ["experiment.toml", "jobs.csv", "bulk.toml", "link.toml", "app.toml", "app.calls.csv"] {
        assert_survives(&project, file, "run experiment.toml --out out --force --no-report");
    }
}
