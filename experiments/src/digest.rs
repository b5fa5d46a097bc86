//! Digests of files, which are read a piece at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use sha2::{Digest, Sha256};

/// In hexadecimal.
pub(crate) fn sha256(path: &Path) -> io::Result<String> {
    let mut hasher = Sha256::new();
    read_in_pieces(path, |bytes| hasher.update(bytes))?;
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

/// CRC-32, which is many times faster, and enough to notice damage.
pub(crate) fn checksum(path: &Path) -> io::Result<u32> {
    let mut hasher = crc32fast::Hasher::new();
    read_in_pieces(path, |bytes| hasher.update(bytes))?;
    Ok(hasher.finalize())
}

fn read_in_pieces(path: &Path, mut take: impl FnMut(&[u8])) -> io::Result<()> {
    let mut reader = BufReader::with_capacity(1 << 16, File::open(path)?);
    loop {
        let length = reader.fill_buf().inspect(|bytes| take(bytes))?.len();
        if length == 0 {
            return Ok(());
        }
        reader.consume(length);
    }
}
