//! What the tests of every reader share: seeded made-up jobs, and a mangler of files.

use std::collections::BTreeSet;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rgpusim_files::{Node, Result, Text};
use rgpusim_sim::Time;

use super::format::{TraceOptions, read_trace};
use super::trace::Trace;

/// Reads `content`, with the TOML value `columns` as `workload.columns`.
pub(super) fn read(content: &str, columns: Option<&str>) -> Result<Trace> {
    let columns = columns.map(|value| Node::parse_assignment("--set", &format!("columns={value}"))).transpose()?;
    read_trace(&Text::new("log", content), TraceOptions::new(None, columns.as_ref().map(|(_, node)| node)))
}

pub(super) fn assert_refused(content: &str, columns: Option<&str>, words: &[&str]) {
    let error = read(content, columns).unwrap_err().to_string();
    assert!(words.iter().all(|word| error.contains(word)), "{words:?} are not all in:\n{error}");
}

pub(super) fn seconds(seconds: u32) -> Time {
    Time::from_seconds(seconds.into())
}

/// A job that a test writes in some format. Times are seconds, and sizes are per node.
#[derive(Debug, Clone, Copy)]
pub(super) struct MadeUp {
    pub(super) id: u32,
    pub(super) submit: u32,
    pub(super) wait: u32,
    pub(super) runtime: u32,
    pub(super) walltime: u32,
    pub(super) nodes: u32,
    pub(super) cpus: u32,
    pub(super) gib: u32,
    pub(super) gpus: u32,
    /// If not, its row has no run time.
    pub(super) ran: bool,
}

/// Unsorted jobs of one day. The first ran, and is the earliest, at second 0.
pub(super) fn made_up(seed: u64) -> Vec<MadeUp> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let count = rng.random_range(1..30);
    let job = |id| MadeUp {
        id,
        submit: if id == 1 { 0 } else { rng.random_range(0..40_000) },
        wait: rng.random_range(0..20_000),
        runtime: rng.random_range(0..20_000),
        walltime: rng.random_range(20_000..90_000),
        nodes: rng.random_range(1..6),
        cpus: rng.random_range(1..65),
        gib: rng.random_range(1..500),
        gpus: rng.random_range(0..9),
        ran: id == 1 || rng.random_bool(0.8),
    };
    (1..=count).map(job).collect()
}

/// Cuts `content` short, and deletes, repeats and replaces pieces of it. Each result must be read whole, or refused
/// with a place.
pub(super) fn assert_survives_mangling(content: &str, columns: Option<&str>, seed: u64) {
    const PIECES: [&str; 20] = [
        "",
        "\n",
        "\"",
        ",",
        ";",
        "|",
        " ",
        "-",
        "-1",
        ":",
        "é",
        "\0",
        "nan",
        "1e308",
        "0",
        ".",
        "{",
        "]",
        "=",
        "99999999999999999999",
    ];
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    for _ in 0..10 {
        let mut text = content.to_owned();
        for _ in 0..rng.random_range(1..4) {
            let from = text.floor_char_boundary(rng.random_range(0..=text.len()));
            let to = text.floor_char_boundary(from + rng.random_range(0..12));
            match rng.random_range(0..6) {
                0 => text.truncate(from),
                1 => text.insert_str(from, &content[content.floor_char_boundary(to)..]),
                _ => text.replace_range(from..to, PIECES.choose(&mut rng).unwrap()),
            }
        }
        match read(&text, columns) {
            Ok(trace) => {
                assert_eq!(trace.jobs.len(), trace.records.len());
                assert_rows_accounted_for(&text, &trace);
                assert!(trace.jobs.iter().all(|job| job.shape.nodes > 0 && job.runtime <= Time::INPUT_LIMIT), "{text}");
            }
            Err(error) => assert!(["log:", "--set:"].iter().any(|place| error.to_string().contains(place)), "{error}"),
        }
    }
}

/// From the first row on, a line that is as wide as that one is a job or a skipped row, unless it is a comment.
fn assert_rows_accounted_for(text: &str, trace: &Trace) {
    let lines: BTreeSet<usize> =
        trace.records.iter().map(|record| record.line).chain(trace.skipped.iter().map(|row| row.line)).collect();
    let mut rows = (1..).zip(text.lines()).skip(lines.first().unwrap() - 1).peekable();
    let width = |line: &str| [',', '|', ' '].map(|separator| line.matches(separator).count()).into_iter().max();
    let first = width(rows.peek().unwrap().1);
    for (number, line) in rows.filter(|_| !text.contains('{')) {
        let is_row = width(line) >= first && line.contains(char::is_numeric) && !line.trim().starts_with(['#', ';']);
        assert!(!is_row || lines.contains(&number), "line {number} is lost:\n{text}");
    }
}
