//! Files as streams of bytes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use flate2::bufread::MultiGzDecoder;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// A file's content: unpacked if it is gzipped, and as UTF-8 if it starts with a byte-order mark.
pub struct Decoded {
    content: DecodeReaderBytes<Box<dyn Read>, Vec<u8>>,
    stored_size: u64,
    is_plain_file: bool,
}

impl Decoded {
    /// Opens a file or a pipe.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        let mut file = BufReader::new(file);
        let is_gzip = file.fill_buf()?.starts_with(&GZIP_MAGIC);
        let bytes: Box<dyn Read> = if is_gzip { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
        let content = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Ok(Self { content, stored_size: metadata.len(), is_plain_file: metadata.is_file() && !is_gzip })
    }

    /// Whether it is neither gzipped nor a pipe, so that a library can open its path and seek in it.
    pub fn is_plain_file(&self) -> bool {
        self.is_plain_file
    }

    pub(crate) fn stored_size(&self) -> u64 {
        self.stored_size
    }
}

impl Read for Decoded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.content.read(buffer)
    }
}
