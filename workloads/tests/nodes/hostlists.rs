use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rgpusim_workloads::expand_hosts;

use crate::assert_says;

#[test]
fn lists_expand_as_scontrol_shows_them() {
    // From `scontrol show hostnames` of Slurm 22.05.8.
    for (list, names) in [
        ("a[08-11,7]", "a08 a09 a10 a11 a7"),
        ("r[1-2]n[01-02,5]", "r1n01 r1n02 r1n5 r2n01 r2n02 r2n5"),
        ("n[9-011]", "n9 n10 n11"),
        ("a b,,c", "a b c"),
    ] {
        assert_eq!(expand_hosts(list).unwrap().join(" "), names);
    }
}

#[test]
fn bad_and_huge_lists_are_refused() {
    for (list, cause) in [
        ("n[3-1]", "backwards"),
        ("n[0-65536]", "limit of 65536"),
        ("a[1-60000]b[1-60000]c[1-60000]d[1-60000]e[1-60000]", "limit of 1000000"),
        ("n[1-2", "lacks a `]`"),
        ("n1-2]", "lacks a `[`"),
        ("n[]", "neither a number"),
    ] {
        assert_says(&expand_hosts(list).unwrap_err(), &[cause]);
    }
}

#[test]
fn a_random_set_of_numbers_comes_back_from_its_ranges() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..200 {
        let width = rng.random_range(1..5);
        let numbers: Vec<u32> = (0..120).filter(|_| rng.random_bool(0.7)).collect();
        let runs = numbers.chunk_by(|a, b| a + 1 == *b);
        let ranges: Vec<String> =
            runs.map(|run| format!("{:0width$}-{:0width$}", run[0], run[run.len() - 1])).collect();
        let names: Vec<String> = numbers.iter().map(|number| format!("gpu-{number:0width$}")).collect();
        assert_eq!(expand_hosts(&format!("gpu-[{}]", ranges.join(","))).unwrap(), names);
    }
}
