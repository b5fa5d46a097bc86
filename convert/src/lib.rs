//! Rewrites CUDA source into plain C++ that calls the documented runtime API.
//!
//! Each file gets two copies. In the host's, launches are calls and kernels are stubs. The device's goes to nvcc
//! almost as it was. The stubs rest on the C++ in `support/`, which is part of the output.
//!
//! This crate reads source and returns text. It writes no file, runs no compiler and knows nothing of remoting.

mod declarations;
mod edits;
mod launches;
mod project;
mod rewrite;
mod sources;
mod syntax;
mod tokens;

use std::path::PathBuf;

use rgpusim_files::{InputError, printable};

/// A converted program, ready to be written to a folder.
#[derive(Debug, Default)]
pub struct Converted {
    /// Relative paths, which may have folders, and their contents. `build.sh` builds the rest.
    pub files: Vec<(String, Vec<u8>)>,
    /// How many `<<<>>>` were rewritten.
    pub launches: usize,
    /// How many `__global__` functions became stubs.
    pub kernels: usize,
    /// How many `__device__` and `__constant__` variables were registered.
    pub symbols: usize,
}

/// Converts the files of one program, and the headers that they include in quotes.
///
/// The error lists everything that cannot be converted, one `file:line: cause` to a line.
pub fn convert(inputs: &[PathBuf]) -> Result<Converted, InputError> {
    if inputs.is_empty() {
        return Err(InputError::new("convert", "there is no file to convert"));
    }
    let mut faults = Vec::new();
    let program = sources::load(inputs, &mut faults);
    let external = program.sources.iter().flat_map(declarations::external_names).collect();
    let mut converted = Converted::default();
    for source in &program.sources {
        let file = rewrite::rewrite(source, &external);
        faults.extend(file.refusals.iter().map(|(line, cause)| (format!("{}:{line}", source.name), cause.clone())));
        converted.launches += file.launches;
        converted.kernels += file.kernels;
        converted.symbols += file.symbols;
        let path = program.relative(source);
        converted.files.push((format!("host/{path}"), file.host.apply(source)));
        converted.files.push((format!("device/{path}"), file.device.apply(source)));
    }
    if let Some((place, cause)) = faults.first() {
        let rest = faults[1..].iter().map(|(place, cause)| format!("\n{}: {}", printable(place), printable(cause)));
        return Err(InputError::new(printable(place), printable(cause) + &rest.collect::<String>()));
    }
    converted.files.extend(project::files(&program));
    Ok(converted)
}
