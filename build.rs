//! Builds the CUDA runtime library that `rgpusim exec` carries inside the program.
//!
//! Cargo cannot yet make one crate's shared library an input of another, so this runs it again.

use std::error::Error;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

/// A program finds a library and its symbols by this name. The last takes the driver's place, to refuse its users.
const NAMES: [&str; 3] = ["libcudart.so.12", "libcudart.so.13", "libcuda.so.1"];

fn main() -> Result<(), Box<dyn Error>> {
    for input in ["cudart", "remoting/src", "remoting/Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
    }
    if env::var("CARGO_CFG_TARGET_OS")? != "linux" {
        return Ok(());
    }
    let (out, target) = (PathBuf::from(env::var("OUT_DIR")?), env::var("TARGET")?);
    for name in NAMES {
        let mut cargo = Command::new(env::var("CARGO")?);
        cargo.args(["rustc", "--package=rgpusim-cudart", "--crate-type=cdylib", "--profile=cudart", "--locked"]);
        cargo.args(["--target", &target, "--target-dir"]).arg(&out).env_remove("RUSTC_WORKSPACE_WRAPPER");
        // Only GNU's linker gives every symbol the library's name as its version.
        cargo.args(["--", "-Clink-arg=-fuse-ld=bfd", &format!("-Clink-arg=-Wl,-soname,{name},--default-symver")]);
        if !cargo.args(name.ends_with("12").then_some("--cfg=cuda_12")).status()?.success() {
            return Err(format!("cannot build {name}").into());
        }
        fs::copy(out.join(&target).join("cudart/librgpusim_cudart.so"), out.join(name))?;
    }
    Ok(())
}
