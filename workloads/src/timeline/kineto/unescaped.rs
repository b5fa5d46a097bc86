//! Makes JSON of what Kineto writes: it puts the names of Python's frames between quotes just as they are.

use std::collections::VecDeque;
use std::io::{self, Read};

/// Replaces, within strings, each byte that JSON may not allow there. No name that matters has any.
pub(super) struct Mended<R> {
    input: R,
    output: VecDeque<u8>,
    is_in_string: bool,
    /// From a backslash on, while it may yet be an escape.
    escape: Vec<u8>,
}

impl<R> Mended<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input, output: VecDeque::new(), is_in_string: false, escape: Vec::new() }
    }

    fn add(&mut self, byte: u8) {
        match (&self.escape[..], byte) {
            ([], b'\\') if self.is_in_string => self.escape.push(byte),
            ([], _) => {
                self.is_in_string ^= byte == b'"';
                self.output.push_back(if self.is_in_string && !(b' '..=b'~').contains(&byte) { b'?' } else { byte });
            }
            ([_], b'u') | ([_, _] | [_, _, _], b'0') | ([_, _, _, _], b'0'..=b'7') => self.escape.push(byte),
            ([_], b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't')
            | ([_, _, _, _, _], b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F') => {
                self.output.extend(self.escape.drain(..).chain([byte]));
            }
            // Such as a folder of Windows.
            _ => {
                self.escape[0] = b'/';
                self.output.extend(self.escape.drain(..));
                self.add(byte);
            }
        }
    }
}

impl<R: Read> Read for Mended<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.output.is_empty() {
            let count = self.input.read(buffer)?;
            if count == 0 {
                break;
            }
            buffer[..count].iter().for_each(|&byte| self.add(byte));
        }
        self.output.read(buffer)
    }
}
