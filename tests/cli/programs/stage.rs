//! Built programs, and servers that can run them.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use rgpusim_test_driver::Installed;
use tempfile::TempDir;

use crate::project::output;

pub(super) const RGPUSIM: &str = env!("CARGO_BIN_EXE_rgpusim");
const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const TOKEN: &str = "sixteen letters or more";

pub(super) fn source(name: &str) -> PathBuf {
    Path::new(ROOT).join("tests/programs").join(name)
}

/// A folder with one program and its kernels.
pub(super) struct Stage {
    folder: TempDir,
    driver: Installed,
}

impl Stage {
    pub(super) fn empty() -> Self {
        Self { folder: TempDir::new().unwrap(), driver: Installed::for_this_test() }
    }

    /// Built by CUDA 13.
    pub(super) fn of(source: &Path) -> Self {
        let stage = Self::empty();
        stage.build(13, source, r#"build_program "$1" program && build_kernels "$1" kernels.so program.stub"#);
        stage
    }

    pub(super) fn of_text(text: &str) -> Self {
        let file = tempfile::Builder::new().suffix(".cu").tempfile().unwrap();
        fs::write(&file, format!("#include {:?}\n{text}", source("check.cuh"))).unwrap();
        Self::of(file.path())
    }

    /// Runs commands of scripts/cuda-tools.bash, with the source as `$1`.
    pub(super) fn build(&self, version: u8, source: &Path, commands: &str) {
        let mut bash = Command::new("bash");
        bash.args([
            "-c",
            &format!(r#"source "$0" && find_nvcc && {commands}"#),
            &format!("{ROOT}/scripts/cuda-tools.bash"),
        ]);
        bash.arg(source).current_dir(&self.folder).env("CUDA_VERSION", version.to_string()).env_remove("NVCC");
        output(bash.env("RGPUSIM", RGPUSIM), 0);
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(super) fn driver(&self) -> PathBuf {
        self.driver.folder().join("libcuda.so")
    }

    /// With the token, and no driver.
    pub(super) fn rgpusim(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(RGPUSIM);
        command.args(arguments).current_dir(&self.folder).env("RGPUSIM_TOKEN", TOKEN).env_remove("LD_LIBRARY_PATH");
        command
    }

    pub(super) fn with_driver(&self, arguments: &[&str]) -> Command {
        let mut command = self.rgpusim(arguments);
        command.env("LD_LIBRARY_PATH", self.driver.folder()).env("TEST_DRIVER_KERNELS", self.path("kernels.so"));
        command
    }

    pub(super) fn serve(&self, flags: &[&str]) -> Server {
        Server::start(self.with_driver(&["serve", "--programs", "--listen", "127.0.0.1:0"]).args(flags))
    }

    /// `rest` has any further flags, and then the program.
    pub(super) fn exec(&self, address: &str, rest: &[&str]) -> Command {
        self.rgpusim(&[&["exec", "--server", address], rest].concat())
    }
}

pub(super) struct Server {
    pub(super) process: Child,
    pub(super) address: String,
    log: tempfile::NamedTempFile,
}

impl Server {
    pub(super) fn start(command: &mut Command) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut process = command.stdout(Stdio::piped()).stderr(File::create(&log).unwrap()).spawn().unwrap();
        let line = BufReader::new(process.stdout.as_mut().unwrap()).lines().next();
        let address = line.and_then(|line| Some(line.ok()?.split(' ').nth(2)?.to_owned()));
        Self { address: address.unwrap_or_else(|| panic!("{}", fs::read_to_string(&log).unwrap())), process, log }
    }

    pub(super) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    fn count(&self, what: &str) -> usize {
        fs::read_dir(format!("/proc/{}/{what}", self.process.id())).unwrap().count()
    }

    /// Zombies too.
    pub(super) fn workers(&self) -> Vec<PathBuf> {
        let parent = format!("PPid:\t{}\n", self.process.id());
        let is_worker =
            |process: &PathBuf| fs::read_to_string(process.join("status")).is_ok_and(|text| text.contains(&parent));
        fs::read_dir("/proc").unwrap().filter_map(|entry| Some(entry.ok()?.path())).filter(is_worker).collect()
    }

    /// Until it has no worker and only its own thread. Gives how many files it has open.
    pub(super) fn await_rest(&self) -> usize {
        eventually("the server has let all clients go", || self.workers().is_empty() && self.count("task") == 1);
        self.count("fd")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and(self.process.wait());
    }
}

/// Only a test that fails waits the whole minute.
#[track_caller]
pub(super) fn eventually(what: &str, holds: impl Fn() -> bool) {
    let has_held = (0..6000).any(|_| holds() || (thread::sleep(Duration::from_millis(10)), false).1);
    assert!(has_held, "it never came true that {what}");
}
