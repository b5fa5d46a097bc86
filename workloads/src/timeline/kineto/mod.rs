//! The Chrome trace that PyTorch's profiler writes through Kineto.

mod event;
mod link;
mod unescaped;
mod walk;

use std::io::Read;

use super::capture::Capture;
use super::fault::Fault;

pub(super) const HOW_TO_RECORD: &str = "record with `torch.profiler.profile(activities=[ProfilerActivity.CPU, \
     ProfilerActivity.CUDA])` around code that uses the GPU, and save with `export_chrome_trace`";

/// What has been read so far. Events come in any order, so they are linked at the end.
#[derive(Default)]
struct Reader {
    capture: Capture,
    links: link::Links,
}

pub(super) fn read(content: impl Read) -> Result<Capture, Fault> {
    let Reader { mut capture, links } = walk::walk(content)?;
    links.apply(&mut capture)?;
    Ok(capture)
}
