//! Files as text.

use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::{Decoded, InputError, Result};

const MIB: u64 = 1 << 20;
/// Bytes from a fault on.
const LONGEST_SHOWN: usize = 100_000;

/// The content of a file, built-in or argument, with `\n` for every line end.
#[derive(Debug)]
pub struct Text {
    name: String,
    folder: PathBuf,
    content: String,
}

impl Text {
    /// Text that is not from a file. Paths in it are relative to the current folder.
    pub fn new(name: impl Into<String>, content: impl Into<String>) -> Self {
        let mut content = content.into();
        if content.contains('\r') {
            content = content.replace("\r\n", "\n").replace('\r', "\n");
        }
        Self { name: name.into(), folder: PathBuf::new(), content }
    }

    /// Reads UTF-8, or UTF-16 with a byte-order mark, gzipped or not, of at most `limit_mib` once unpacked. A byte that
    /// is neither, as in a name in Latin-1, becomes U+FFFD.
    pub fn read(path: &Path, limit_mib: u64) -> Result<Self> {
        let name = path.display().to_string();
        let content = decode(path, limit_mib * MIB).map_err(|cause| match cause.kind() {
            io::ErrorKind::FileTooLarge => InputError::new(&name, format!("larger than the limit of {limit_mib} MiB")),
            _ => InputError::new(&name, format!("cannot read the file: {cause}")),
        })?;
        if content.trim().is_empty() {
            return Err(InputError::new(name, "the file is empty"));
        }
        Ok(Self { folder: path.parent().unwrap_or(path).to_owned(), ..Self::new(name, content) })
    }

    /// What messages call this text.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The whole text.
    pub fn content(&self) -> &str {
        &self.content
    }

    /// Refuses a line that is too long for a table, since its cells would take many times its memory.
    pub fn check_lines(&self) -> Result<()> {
        let long = self.content.split('\n').position(|line| line.len() as u64 > MIB);
        long.map_or(Ok(()), |index| Err(self.error_on_line(index + 1, "this line is over the limit of 1 MiB")))
    }

    /// A fault of a whole line, counted from 1.
    pub fn error_on_line(&self, line: usize, cause: impl std::fmt::Display) -> InputError {
        self.error_at(self.start_of_line(line)..self.content.len(), cause)
    }

    /// A fault at `span`, shown with its line.
    pub(crate) fn error_at(&self, span: Range<usize>, cause: impl std::fmt::Display) -> InputError {
        let content = self.content();
        let start = content.floor_char_boundary(span.start);
        let line_start = content[..start].rfind('\n').map_or(0, |at| at + 1);
        let line = content[line_start..].split('\n').next().unwrap_or_default();
        // The renderer takes many times the memory of a line.
        let line = &line[..line.ceil_char_boundary(start - line_start + LONGEST_SHOWN)];
        let end = line.ceil_char_boundary(span.end.max(start) - line_start);
        let snippet = Snippet::source(line)
            .path(self.name())
            .line_start(content[..line_start].matches('\n').count() + 1)
            .annotation(AnnotationKind::Primary.span(start - line_start..end));
        let report = Level::ERROR.no_name().primary_title(cause.to_string()).element(snippet);
        InputError(Renderer::plain().render(&[report]))
    }

    pub(crate) fn start_of_line(&self, line: usize) -> usize {
        self.content.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum()
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }
}

fn decode(path: &Path, limit: u64) -> io::Result<String> {
    let source = Decoded::open(path)?;
    let size = source.stored_size();
    if size > limit {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut bytes = source.take(limit + 1);
    let mut content = Vec::with_capacity(size as usize);
    let read = bytes.read_to_end(&mut content);
    if bytes.limit() == 0 {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    read.map(|_| {
        String::from_utf8(content).unwrap_or_else(|text| String::from_utf8_lossy(text.as_bytes()).into_owned())
    })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn read(bytes: &[u8]) -> Result<String> {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(bytes).unwrap();
        Text::read(file.path(), 1).map(|text| text.content)
    }

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn every_member_of_a_gzip_file_is_read() {
        assert_eq!(read(&[gzip(b"a\r\n"), gzip(b"b\n")].concat()).unwrap(), "a\nb\n");
    }

    #[test]
    fn a_truncated_gzip_file_is_an_error() {
        let whole = gzip(b"one\ntwo\nthree\n");
        assert!(read(&whole[..whole.len() - 6]).unwrap_err().to_string().contains("cannot read"));
    }

    #[test]
    fn the_limit_holds_for_the_unpacked_size() {
        assert!(read(&gzip(&vec![b'a'; 2 << 20])).unwrap_err().to_string().contains("limit of 1 MiB"));
    }

    #[test]
    fn utf16_is_read_and_a_stray_byte_is_replaced() {
        assert_eq!(read(b"\xff\xfea\0b\0").unwrap(), "ab");
        assert_eq!(read(b"caf\xe9|1").unwrap(), "caf\u{fffd}|1");
    }
}
