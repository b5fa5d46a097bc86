//! Slurm configurations and node lists, read from files.

mod hostlists;
mod lists;
mod slurm_conf;
mod slurm_files;

use std::fs;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rgpusim_workloads::SlurmConf;

/// Reads the first of these files as a slurm.conf.
fn site(files: &[(&str, &str)]) -> Result<SlurmConf, String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    SlurmConf::read(&folder.path().join(files[0].0)).map_err(|error| error.to_string())
}

/// Reads these lines under one that makes Slurm count CPUs and memory.
fn conf(lines: &str) -> Result<SlurmConf, String> {
    site(&[("slurm.conf", &format!("SelectType=select/cons_tres\n{lines}"))])
}

fn names(conf: &SlurmConf) -> Vec<&str> {
    conf.nodes.iter().map(|node| node.name.as_str()).collect()
}

fn assert_says(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "`{word}` is not in:\n{text}");
    }
}

/// The text with a few characters dropped or added, and now and then cut short.
fn mangled(text: &str, rng: &mut ChaCha8Rng) -> String {
    const PIECES: [&str; 18] = [
        "=",
        "[",
        "]",
        "-",
        ",",
        ":",
        "\"",
        "\\",
        "#",
        " ",
        "\n",
        "0",
        "(",
        "é",
        "\0",
        "k",
        ";",
        "99999999999999999999",
    ];
    let mut text = text.to_owned();
    for _ in 0..rng.random_range(1..4) {
        let at = text.floor_char_boundary(rng.random_range(0..=text.len()));
        match rng.random_range(0..8) {
            0 => text.truncate(at),
            1..4 => text.replace_range(at..text.ceil_char_boundary(at + rng.random_range(1..4)), ""),
            _ => text.insert_str(at, PIECES[rng.random_range(0..PIECES.len())]),
        }
    }
    text
}
