//! Bounds what a streaming parser may read, and so hold, for one event or row.

use std::cell::Cell;
use std::io::{self, Read};

const MAX_RECORD_MIB: usize = 16;

/// The bytes read since the last record.
#[derive(Default)]
pub(super) struct Meter(Cell<usize>);

impl Meter {
    pub(super) fn reset(&self) {
        self.0.set(0);
    }

    pub(super) fn watch(&self, input: impl Read) -> impl Read {
        Metered { input, meter: self }
    }
}

struct Metered<'a, R> {
    input: R,
    meter: &'a Meter,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.meter.0.get() > MAX_RECORD_MIB << 20 {
            let cause = format!("one event or row is longer than the limit of {MAX_RECORD_MIB} MiB");
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
        }
        let count = self.input.read(buffer)?;
        self.meter.0.update(|read| read + count);
        Ok(count)
    }
}
