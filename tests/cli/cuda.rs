//! The commands with no CUDA driver, and on the test driver, which is not a GPU.

use std::fs;
use std::process::Command;

use rgpusim_test_driver::{Installed, machine_has_a_driver};
use tempfile::TempDir;

use crate::project::{assert_says, output};

const RGPUSIM: &str = env!("CARGO_BIN_EXE_rgpusim");

#[test]
fn with_no_driver_calibrate_says_what_to_try_and_leaves_no_file() {
    if machine_has_a_driver() {
        return eprintln!("skipped: this machine has a libcuda");
    }
    let folder = TempDir::new().unwrap();
    let said = output(Command::new(RGPUSIM).current_dir(&folder).args(["calibrate", "--out", "gpu.toml"]), 1);
    assert_says(&said, &["no NVIDIA driver", "libcuda.so.1", "nvidia-smi", "--server HOST:PORT", "--device host"]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn selftest_passes_on_the_test_driver_and_says_that_it_is_no_gpu() {
    let driver = Installed::for_this_test();
    let said = output(Command::new(RGPUSIM).env("LD_LIBRARY_PATH", driver.folder()).arg("selftest"), 0);
    assert_says(&said, &["test driver (not a GPU)", "ok      local", "ok      remote", "all checks hold"]);
}

#[test]
fn the_script_stops_at_the_first_failure_keeps_its_logs_and_never_overwrites() {
    let folder = TempDir::new().unwrap();
    let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/measure-gpu"));
    // The empty list hides every GPU of a machine that has some.
    script.current_dir(&folder).env("RGPUSIM", RGPUSIM).env("CUDA_VISIBLE_DEVICES", "").arg("my gpu/");
    assert_says(&output(&mut script, 1), &["`rgpusim selftest` failed", "selftest.log"]);
    assert_says(&output(&mut script, 2), &["my gpu exists"]);
    assert_says(&fs::read_to_string(folder.path().join("my gpu/selftest.log")).unwrap(), &["--device host"]);
    let packed = output(Command::new("tar").current_dir(&folder).args(["-tzf", "my gpu.tar.gz"]), 0);
    assert_says(&packed, &["my gpu/machine.txt", "my gpu/selftest.log"]);
    assert!(!packed.contains("calibrate.log"), "{packed}");
}
