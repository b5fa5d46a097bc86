//! Puts our CUDA runtime, which this program carries, into another.

use std::process::Command;

/// Has the command load the libraries before any other of their names. They last as long as what this returns.
#[cfg(target_os = "linux")]
pub(super) fn preload(command: &mut Command) -> anyhow::Result<Vec<std::fs::File>> {
    use std::fs::File;
    use std::io::Write;
    use std::os::fd::AsRawFd;
    use std::{env, process};

    use rustix::fs::{MemfdFlags, memfd_create};

    const LIBRARIES: [&[u8]; 3] = [
        include_bytes!(concat!(env!("OUT_DIR"), "/libcudart.so.13")),
        include_bytes!(concat!(env!("OUT_DIR"), "/libcudart.so.12")),
        include_bytes!(concat!(env!("OUT_DIR"), "/libcuda.so.1")),
    ];
    // Files in memory need no folder from which programs may run, and leave nothing behind.
    let (mut files, mut list) = (Vec::new(), env::var_os("LD_PRELOAD").unwrap_or_default());
    for library in LIBRARIES {
        let mut file = File::from(memfd_create("rgpusim-cudart", MemfdFlags::CLOEXEC)?);
        file.write_all(library)?;
        list.push(format!(" /proc/{}/fd/{}", process::id(), file.as_raw_fd()));
        files.push(file);
    }
    // The files go with this process, so the program must too.
    rgpusim_remoting::program::end_with_parent(command.env("LD_PRELOAD", list));
    Ok(files)
}

#[cfg(not(target_os = "linux"))]
pub(super) fn preload(_: &mut Command) -> anyhow::Result<Vec<std::fs::File>> {
    anyhow::bail!("`rgpusim exec` needs Linux")
}
