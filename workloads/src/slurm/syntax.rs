//! The lines of Slurm's configuration files: `Key=Value` pairs, with comments, quotes and continuations.

use std::fmt::{self, Display};
use std::path::Path;
use std::sync::Arc;

use rgpusim_files::{InputError, Result, Text};

/// A line of a file. It shows as `slurm.conf:12`, without the folder, since notes are published.
#[derive(Debug, Clone)]
pub(super) struct Place {
    pub(super) text: Arc<Text>,
    pub(super) line: usize,
}

impl Place {
    pub(super) fn error(&self, cause: impl Display) -> InputError {
        self.text.error_on_line(self.line, cause)
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", Path::new(self.text.name()).file_name().unwrap_or_default().display(), self.line)
    }
}

#[derive(Debug, Clone)]
pub(super) struct Setting {
    pub(super) key: Arc<str>,
    pub(super) value: Arc<str>,
    pub(super) place: Place,
}

impl Setting {
    pub(super) fn has_key(&self, key: &str) -> bool {
        self.key.eq_ignore_ascii_case(key)
    }

    pub(super) fn is(&self, value: &str) -> bool {
        self.value.eq_ignore_ascii_case(value)
    }

    pub(super) fn error(&self, cause: impl Display) -> InputError {
        self.place.error(format!("`{}`: {cause}", self.key))
    }
}

impl Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.key, if self.value.is_empty() { "" } else { "=" }, self.value)
    }
}

/// The settings of one line, or of the whole cluster. Of a repeated key, the last counts.
#[derive(Debug, Clone, Default)]
pub(super) struct Record(pub(super) Vec<Setting>);

impl Record {
    pub(super) fn get(&self, key: &str) -> Option<&Setting> {
        self.0.iter().rfind(|setting| setting.has_key(key))
    }

    /// The parts of a list such as `bf_continue,bf_window=60`. Of a repeated one, Slurm takes the first.
    pub(super) fn options(&self, key: &str) -> Self {
        let Some(Setting { value, place, .. }) = self.get(key) else { return Self::default() };
        let parts = value.rsplit(',').map(str::trim).filter(|part| !part.is_empty());
        let pairs = parts.map(|part| part.split_once('=').unwrap_or((part, "")));
        Self(pairs.map(|(key, value)| Setting { key: key.into(), value: value.into(), place: place.clone() }).collect())
    }

    /// What a line is about: its `NodeName`, `PartitionName` or the like.
    pub(super) fn head(&self) -> &Setting {
        &self.0[0]
    }
}

/// A line as Slurm sees it: without its comment, and joined with those that continue it.
pub(super) struct Line {
    pub(super) content: String,
    pub(super) place: Place,
    /// Where in `content` each further line of the file begins.
    joints: Vec<usize>,
}

pub(super) fn lines(text: &Arc<Text>) -> impl Iterator<Item = Line> {
    let mut physical = text.content().lines().zip(1..);
    let joined = std::iter::from_fn(move || {
        let (mut part, line) = physical.next()?;
        let (mut content, mut joints) = (String::new(), Vec::new());
        while append(part, &mut content) {
            let Some((next, _)) = physical.next() else { break };
            joints.push(content.len());
            part = next;
        }
        Some(Line { content, joints, place: Place { text: Arc::clone(text), line } })
    });
    joined.filter(|line| !line.content.trim().is_empty())
}

/// Appends what comes before the comment, unescaped. True if the next line continues it.
fn append(part: &str, content: &mut String) -> bool {
    let mut characters = part.chars();
    while let Some(character) = characters.next() {
        match character {
            '#' => break,
            '\\' => {
                let (rest, next) = (characters.as_str(), characters.as_str().trim_start());
                if next.is_empty() || (next.starts_with('#') && next.len() < rest.len()) {
                    return true;
                }
                content.extend(characters.next());
            }
            other => content.push(other),
        }
    }
    false
}

impl Line {
    /// At least one setting.
    pub(super) fn settings(&self) -> Result<Record> {
        let (mut settings, mut rest) = (Vec::new(), self.content.trim_start());
        while !rest.is_empty() {
            let offset = self.content.len() - rest.len();
            let line = self.place.line + self.joints.partition_point(|&joint| joint <= offset);
            let place = Place { line, ..self.place.clone() };
            let (key, after) = rest.split_at(rest.find(|c: char| !is_in_key(c)).unwrap_or(rest.len()));
            let Some(after) = after.trim_start().strip_prefix('=').filter(|_| !key.is_empty()) else {
                let word: String = word(rest).0.chars().take(40).collect();
                return Err(place.error(format!("expected `Key=Value`, and found `{word}`")));
            };
            let after = after.trim_start();
            let (value, after) = match after.strip_prefix('"') {
                Some(quoted) => quoted.split_once('"').ok_or_else(|| place.error("a closing quote is missing"))?,
                None => word(after),
            };
            settings.push(Setting { key: key.into(), value: value.into(), place });
            rest = after.trim_start();
        }
        Ok(Record(settings))
    }
}

fn is_in_key(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_.".contains(character)
}

/// The first word, and what follows it.
pub(super) fn word(text: &str) -> (&str, &str) {
    text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()))
}
