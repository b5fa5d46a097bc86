//! What kernels print, which the driver writes to this process's own output.

use std::fs::File;
use std::io::{self, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;

use rustix::stdio::dup2_stdout;
use tempfile::tempfile;

use crate::Result;
use crate::channel::{Channel, broken};
use crate::protocol::Reply;

/// Standard output, and standard error.
pub(super) struct Printing([File; 2]);

impl Printing {
    /// Standard error must be a file already.
    pub(super) fn capture() -> io::Result<Self> {
        let output = tempfile()?;
        dup2_stdout(&output)?;
        Ok(Self([output, io::stderr().as_fd().try_clone_to_owned()?.into()]))
    }

    /// Only a failed assertion goes to standard error, so that is looked at after a failure.
    pub(super) fn forward(&mut self, channel: &mut Channel, has_failed: bool) -> Result<()> {
        crate::flush_c_output();
        for (file, is_error) in self.0.iter_mut().zip([false, true]).take(1 + usize::from(has_failed)) {
            let len = file.stream_position().map_err(broken)?;
            for offset in (0..len).step_by(1 << 16) {
                let mut text = vec![0; (len - offset).min(1 << 16) as usize];
                file.read_exact_at(&mut text, offset).map_err(broken)?;
                channel.send(&Reply::Printed { is_error, text })?;
            }
            if len > 0 {
                file.set_len(0).and(file.rewind()).map_err(broken)?;
            }
        }
        Ok(())
    }
}
