//! What passes between `rgpusim exec` and the runtime library in a program.

use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Description, Design, Endpoint};

/// The status with which the runtime library ends a program that it cannot run rightly.
pub const CANNOT_RUN: u8 = 125;

/// Where workers keep device memory. Linux puts nothing of a program here, whatever the limit of its stack.
pub const DEVICE_ADDRESSES: Range<usize> = 0x3000_0000_0000..0x5000_0000_0000;
/// Each of a program's GPUs has an equal part of those.
pub const MOST_GPUS: usize = 64;

/// Has the command's process told to end when the thread that starts it does.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub fn end_with_parent(command: &mut std::process::Command) {
    use std::os::unix::process::CommandExt;

    use rustix::process::{Signal, set_parent_process_death_signal};
    // SAFETY: the hook makes one system call.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::TERM))?)) };
}

/// The length of the fat binary that begins with these bytes, if one does.
pub fn fat_binary_len(header: &[u8; 16]) -> Option<usize> {
    let (words, _) = header.as_chunks();
    let (start, len) = (u64::from_le_bytes(words[0]), u64::from_le_bytes(words[1]));
    (start as u32 == 0xba55_ed50).then(|| usize::try_from(len).ok()?.checked_add(16))?
}

/// How a program is to be run.
#[derive(Serialize, Deserialize)]
pub struct Settings {
    /// Its devices are their GPUs, in this order.
    pub servers: Vec<Endpoint>,
    /// How its calls go.
    pub design: Design,
    /// Where each process that uses a GPU leaves its [`Recording`], if it is to.
    pub recordings: Option<PathBuf>,
}

impl Settings {
    /// The variable of the environment that holds them.
    pub const VARIABLE: &str = "RGPUSIM_EXEC";

    /// As its value.
    pub fn encode(&self) -> Option<String> {
        Some(postcard::to_stdvec(self).ok()?.iter().map(|byte| format!("{byte:02x}")).collect())
    }

    /// From its value.
    pub fn decode(text: &str) -> Option<Self> {
        let bytes = (0..text.len()).step_by(2).map(|at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok());
        postcard::from_bytes(&bytes.collect::<Option<Vec<_>>>()?).ok()
    }
}

/// A run of one process, with the times that it would have had beside the GPU.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Recording {
    /// The functions that steps name.
    pub names: Vec<String>,
    /// In the order in which they returned.
    pub steps: Vec<Step>,
    /// The GPUs that it used.
    pub devices: Vec<Description>,
    /// How many of its threads gave the GPU work.
    pub threads: usize,
    /// The most that it had allocated at once.
    pub peak_memory: usize,
    /// How long this run took from its first call to its end, without the start of its connections.
    pub took: Duration,
}

impl Recording {
    /// As a file.
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a recording can be encoded")
    }

    /// From a whole file.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }
}

/// One call of a recording.
#[derive(Debug, Serialize, Deserialize)]
pub struct Step {
    /// A place in [`Recording::names`].
    pub name: u16,
    /// What it needs of the server.
    pub kind: StepKind,
    /// The program's own time since the call before, and the driver's in this one.
    pub host: Duration,
    /// What it gave the GPU. Work is numbered from zero.
    pub work: Option<Work>,
    /// The work that it waited for.
    pub awaited: Vec<u32>,
}

/// What a call needs of the server.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum StepKind {
    /// It is no call.
    Host,
    /// Nothing.
    Local,
    /// Whether work is done.
    Query,
    /// No answer.
    Async,
    /// An answer.
    Blocking,
}

/// A kernel, a fill or a copy.
#[derive(Debug, Serialize, Deserialize)]
pub struct Work {
    /// The way and the bytes of a copy that crosses the network.
    pub transfer: Option<(crate::Direction, usize)>,
    /// Numbered from zero.
    pub stream: u16,
    /// On the device.
    pub time: Duration,
    /// The work of other streams that it waited for.
    pub after: Vec<u32>,
}
