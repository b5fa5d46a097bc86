//! Reads a program's files, following the quoted includes that are found beside them.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use crate::tokens::{self, Token};

const MAX_FILE_MIB: usize = 4;
const MAX_TOTAL_MIB: usize = 32;
const MAX_FILES: usize = 1000;

/// A place and a cause.
type Fault = (String, String);

pub(crate) struct Source {
    /// The path as the user would write it.
    pub(crate) name: String,
    path: PathBuf,
    pub(crate) text: Vec<u8>,
    pub(crate) tokens: Vec<Token>,
    /// Whether it is compiled by itself, and not only included.
    pub(crate) is_input: bool,
}

impl Source {
    /// The text of a token; empty past either end.
    pub(crate) fn word(&self, index: usize) -> &[u8] {
        self.tokens.get(index).map_or(&[], |token| &self.text[token.span.clone()])
    }

    /// The indices of the tokens that start within these bytes.
    pub(crate) fn within(&self, bytes: Range<usize>) -> Range<usize> {
        let first_from = |at| self.tokens.partition_point(|token| token.span.start < at);
        first_from(bytes.start)..first_from(bytes.end)
    }

    /// The tokens of the directive that starts at `hash`.
    pub(crate) fn directive(&self, hash: usize) -> Range<usize> {
        hash..hash + self.tokens[hash..].iter().take_while(|token| token.directive == Some(hash)).count()
    }

    /// The bracket that closes the one at `open`, under the same `#if`. Each branch of an `#if` between them may
    /// open a bracket for the same purpose, so only the first branch counts.
    pub(crate) fn closing(&self, open: usize) -> Option<usize> {
        let directive = self.tokens[open].directive;
        let (mut depth, mut in_first_branch) = (0, Vec::new());
        for (at, token) in self.tokens.iter().enumerate().skip(open) {
            if token.directive == directive && in_first_branch.iter().all(|&first| first) {
                depth += i32::from(matches!(self.word(at), b"(" | b"{"));
                depth -= i32::from(matches!(self.word(at), b")" | b"}"));
                if depth == 0 {
                    return in_first_branch.is_empty().then_some(at);
                }
            } else if directive.is_some() {
                break;
            } else if token.directive == Some(at) {
                match self.word(at + 1) {
                    b"if" | b"ifdef" | b"ifndef" => in_first_branch.push(true),
                    b"else" | b"elif" => *in_first_branch.last_mut()? = false,
                    b"endif" => _ = in_first_branch.pop()?,
                    _ => {}
                }
            }
        }
        None
    }

    /// These bytes on one line, without comments.
    pub(crate) fn one_line(&self, bytes: Range<usize>) -> String {
        let mut line = String::new();
        for at in self.within(bytes) {
            if !line.is_empty() && self.tokens[at - 1].span.end < self.tokens[at].span.start {
                line.push(' ');
            }
            line += &String::from_utf8_lossy(self.word(at));
        }
        line
    }

    fn quoted_includes(&self) -> impl Iterator<Item = &str> {
        let includes = (0..self.tokens.len())
            .filter(|&at| self.tokens[at].directive == Some(at) && self.word(at + 1) == b"include");
        includes.filter_map(|at| str::from_utf8(self.word(at + 2)).ok()?.strip_prefix('"')?.strip_suffix('"'))
    }
}

#[derive(Default)]
pub(crate) struct Program {
    pub(crate) sources: Vec<Source>,
    /// The deepest folder that no include climbs out of, so that the copies find each other.
    root: Option<PathBuf>,
}

impl Program {
    pub(crate) fn relative(&self, source: &Source) -> String {
        let depth = self.root.iter().flat_map(|root| root.components()).count();
        source.path.components().skip(depth).collect::<PathBuf>().display().to_string()
    }

    fn widen_root(&mut self, folder: &Path) {
        let root = self.root.get_or_insert_with(|| folder.to_owned());
        while !folder.starts_with(&root) && root.pop() {}
    }

    fn included(&mut self, from: &Path, include: &Path) -> PathBuf {
        let mut path = from.with_file_name("");
        for part in include.components() {
            match part {
                Component::Normal(name) => path.push(name),
                Component::ParentDir if path.pop() => self.widen_root(&path),
                _ => {}
            }
        }
        path
    }
}

pub(crate) fn load(inputs: &[PathBuf], faults: &mut Vec<Fault>) -> Program {
    let mut program = Program::default();
    let mut queue: Vec<(PathBuf, PathBuf, bool)> = Vec::new();
    for input in inputs {
        match locate(input) {
            Ok(path) if queue.iter().any(|(_, known, _)| *known == path) => {}
            Ok(path) => queue.push((input.clone(), path, true)),
            Err(cause) => faults.push((input.display().to_string(), cause)),
        }
    }
    let (mut next, mut bytes) = (0, 0);
    while let Some((name, path, is_input)) = queue.get(next).cloned() {
        next += 1;
        program.widen_root(path.parent().unwrap_or(&path));
        let source = match read(&name, &path, is_input) {
            Ok(source) => source,
            Err(fault) => {
                faults.push(fault);
                continue;
            }
        };
        for include in source.quoted_includes().map(Path::new).filter(|include| include.is_relative()) {
            let found = name.with_file_name("").join(include);
            if found.is_file() {
                let path = program.included(&path, include);
                if queue.len() <= MAX_FILES && queue.iter().all(|(_, known, _)| *known != path) {
                    queue.push((found, path, false));
                }
            }
        }
        bytes += source.text.len();
        if queue.len() > MAX_FILES || bytes > MAX_TOTAL_MIB << 20 {
            faults.push((source.name, format!("the program has more than {MAX_FILES} files or {MAX_TOTAL_MIB} MiB")));
            return Program::default();
        }
        program.sources.push(source);
    }
    program
}

fn locate(input: &Path) -> Result<PathBuf, String> {
    if !input.metadata().map_err(|error| error.to_string())?.is_file() {
        return Err("this is not a file".into());
    }
    if !input.extension().is_some_and(|end| ["cu", "cpp", "cc", "cxx"].iter().any(|known| end == *known)) {
        return Err("expected a .cu, .cpp, .cc or .cxx file; headers are found through #include".into());
    }
    let folder = Path::new(".").join(input).with_file_name("").canonicalize().map_err(|error| error.to_string())?;
    Ok(folder.join(input.file_name().unwrap_or_default()))
}

fn read(file: &Path, path: &Path, is_input: bool) -> Result<Source, Fault> {
    let name = file.display().to_string();
    let fault = |cause: &str| (name.clone(), cause.to_owned());
    if path.to_str().is_none_or(|path| path.contains(|c: char| c == '"' || c.is_control())) {
        return Err(fault("#include cannot spell this path; use UTF-8 without double quotes or control characters"));
    }
    let mut text = Vec::new();
    let limit = MAX_FILE_MIB << 20;
    let opened = File::open(file).and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut text));
    if opened.map_err(|error| fault(&error.to_string()))? > limit {
        return Err(fault(&format!("the file is larger than {MAX_FILE_MIB} MiB")));
    }
    if text.contains(&0) {
        return Err(fault("the file is binary or UTF-16, which compilers do not read; save it as UTF-8"));
    }
    let tokens = tokens::scan(&text).map_err(|(line, cause)| (format!("{name}:{line}"), cause))?;
    Ok(Source { name, path: path.to_owned(), text, tokens, is_input })
}
