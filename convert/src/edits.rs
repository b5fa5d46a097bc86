//! Changes to a file that leave every other byte, and every line number, as it was.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::sources::Source;
use crate::tokens::bom_length;

/// All that is found in one file.
#[derive(Default)]
pub(crate) struct Rewritten {
    pub(crate) host: Edits,
    pub(crate) device: Edits,
    /// Lines and causes.
    pub(crate) refusals: BTreeSet<(usize, String)>,
    pub(crate) launches: usize,
    pub(crate) kernels: usize,
    pub(crate) symbols: usize,
    /// Where the last device body ends, in bytes.
    pub(crate) device_until: usize,
    /// Where the last declaration that was converted starts, since it may have two qualifiers.
    pub(crate) declared_at: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Edits(Vec<(Range<usize>, String)>);

impl Edits {
    pub(crate) fn replace(&mut self, bytes: Range<usize>, text: impl Into<String>) {
        self.0.push((bytes, text.into()));
    }

    pub(crate) fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.replace(at..at, text);
    }

    /// The changed file. Its `#line` sends the compiler's messages and `__FILE__` to the original.
    pub(crate) fn apply(mut self, source: &Source) -> Vec<u8> {
        let text = &source.text;
        let mut at = bom_length(text);
        let is_crlf = text.split_inclusive(|&byte| byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r\n"));
        let name = source.name.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let mut out = text[..at].to_vec();
        out.extend(format!("#line 1 \"{name}\"{}", if is_crlf { "\r\n" } else { "\n" }).bytes());
        self.0.sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
        for (bytes, new) in self.0 {
            // An edit inside text that is already replaced has nothing left to change.
            if bytes.start < at {
                continue;
            }
            out.extend(&text[at..bytes.start]);
            out.extend(new.bytes());
            for line in text[bytes.clone()].split_inclusive(|&byte| byte == b'\n') {
                let ends: [&[u8]; 4] = [b"\\\r\n", b"\\\n", b"\r\n", b"\n"];
                out.extend(ends.into_iter().find(|end| line.ends_with(end)).unwrap_or_default());
            }
            at = bytes.end;
        }
        out.extend(&text[at..]);
        out
    }
}
