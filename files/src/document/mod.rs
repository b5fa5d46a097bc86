//! TOML documents in which every key and value remembers where it was written, through any number of overrides.

mod decode;

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IntoDeserializer;
use toml::de::{DeTable, DeValue};
use toml::{Spanned, Value};

pub use self::decode::Located;
use crate::{InputError, Result, Text, unknown};

const LIMIT_MIB: u64 = 16;
const MAX_KEY_DEPTH: usize = 16;

#[derive(Debug, Clone)]
struct Place {
    text: Arc<Text>,
    span: Range<usize>,
}

impl Place {
    fn error(&self, cause: impl Display) -> InputError {
        self.text.error_at(self.span.clone(), cause)
    }
}

/// Copies share what neither has changed, since each run has its own.
#[derive(Debug, Clone)]
enum Content {
    Scalar(Value),
    Array(Arc<Vec<Node>>),
    Table(Arc<Vec<(String, Node)>>),
}

/// A TOML value. In a dotted key, an item of an array of tables goes by its `name` or its index.
#[derive(Debug, Clone)]
pub struct Node {
    key: Place,
    value: Place,
    content: Content,
}

impl Node {
    /// Reads a TOML file.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(Text::read(path, LIMIT_MIB)?)
    }

    /// Parses a whole document.
    pub fn parse(text: Text) -> Result<Self> {
        let text = Arc::new(text);
        let root = DeTable::parse(text.content()).map_err(|error| syntax_error(&text, 0, &error))?;
        Self::build(&text, 0, 0..0, Spanned::new(0..0, DeValue::Table(root.into_inner())))
    }

    /// Parses the `KEY=VALUE` of a command-line `flag`. The value is TOML, or else a bare string.
    pub fn parse_assignment(flag: &str, assignment: &str) -> Result<(String, Self)> {
        let text = Arc::new(Text::new(flag, assignment));
        let whole = 0..text.content().len();
        let Some((key, value)) = text.content().split_once('=') else {
            return Err(text.error_at(whole, "expected KEY=VALUE"));
        };
        let (offset, value) = (whole.end - value.trim_start().len(), value.trim());
        let parsed = match DeValue::parse(value) {
            Ok(parsed) => parsed,
            Err(error) if value.starts_with(['[', '{']) => return Err(syntax_error(&text, offset, &error)),
            Err(_) => Spanned::new(0..value.len(), DeValue::String(value.into())),
        };
        Ok((key.trim().trim_matches('"').to_owned(), Self::build(&text, offset, 0..key.len(), parsed)?))
    }

    fn build(text: &Arc<Text>, offset: usize, key: Range<usize>, value: Spanned<DeValue<'_>>) -> Result<Self> {
        let shift = |span: Range<usize>| span.start + offset..span.end + offset;
        let span = shift(value.span());
        let content = match value.into_inner() {
            DeValue::Table(table) => {
                let entry = |(name, value): (Spanned<std::borrow::Cow<'_, str>>, _)| {
                    Ok((name.get_ref().to_string(), Self::build(text, offset, shift(name.span()), value)?))
                };
                Content::Table(table.into_iter().map(entry).collect::<Result<Vec<_>>>()?.into())
            }
            DeValue::Array(items) => {
                let items = items.into_iter().map(|item| Self::build(text, offset, key.clone(), item));
                Content::Array(items.collect::<Result<Vec<_>>>()?.into())
            }
            scalar => Content::Scalar(
                Value::deserialize(Spanned::new(span.clone(), scalar).into_deserializer())
                    .map_err(|error| text.error_at(span.clone(), error.message()))?,
            ),
        };
        let place = |span| Place { text: Arc::clone(text), span };
        Ok(Self { key: place(key), value: place(span), content })
    }

    /// Refuses a document whose `format` is newer than `newest`, before its keys can be called unknown.
    pub fn check_format(&self, newest: i64) -> Result<()> {
        let Some(node) = self.get("format") else { return Ok(()) };
        match node.content {
            Content::Scalar(Value::Integer(format)) if (1..=newest).contains(&format) => Ok(()),
            Content::Scalar(Value::Integer(format)) if format > newest => Err(node.error(format!(
                "format {format} is newer than this rgpusim, which reads up to format {newest}; upgrade rgpusim"
            ))),
            _ => Err(node.error(format!("`format` must be {newest}"))),
        }
    }

    /// The value without its places.
    pub fn to_value(&self) -> Value {
        self.to_value_with(&|_| None)
    }

    /// As [`Node::to_value`], with each string replaced by what `rewrite` gives for it, if anything.
    pub fn to_value_with(&self, rewrite: &impl Fn(&Self) -> Option<String>) -> Value {
        match &self.content {
            Content::Scalar(value) => rewrite(self).map_or_else(|| value.clone(), Value::String),
            Content::Array(items) => Value::Array(items.iter().map(|item| item.to_value_with(rewrite)).collect()),
            Content::Table(entries) => {
                Value::Table(entries.iter().map(|(key, node)| (key.clone(), node.to_value_with(rewrite))).collect())
            }
        }
    }

    /// The text of a string.
    pub fn as_str(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar(value) => value.as_str(),
            _ => None,
        }
    }

    /// A string as a path: relative to the file that holds it, or to the current folder if it is an argument.
    pub fn as_path(&self) -> Option<PathBuf> {
        self.as_str().map(|path| self.value.text.folder().join(path))
    }

    /// The same, if that is a file.
    pub fn existing_file(&self) -> Result<PathBuf> {
        let path = self.as_path().ok_or_else(|| self.error("expected the name of a file"))?;
        if path.is_file() { Ok(path) } else { Err(self.error(format!("there is no file `{}`", path.display()))) }
    }

    /// The items of an array.
    pub fn items(&self) -> Option<&[Self]> {
        match &self.content {
            Content::Array(items) => Some(items),
            _ => None,
        }
    }

    /// The keys and values of a table, in the order written.
    pub fn entries(&self) -> Option<&[(String, Self)]> {
        match &self.content {
            Content::Table(entries) => Some(entries),
            _ => None,
        }
    }

    /// Whether this is a table written in braces.
    pub fn is_inline_table(&self) -> bool {
        self.entries().is_some() && self.value.text.content()[self.value.span.start..].starts_with('{')
    }

    /// An array of just this value.
    pub fn into_array(self) -> Self {
        Self { key: self.key.clone(), value: self.value.clone(), content: Content::Array(vec![self].into()) }
    }

    /// A table of `entries` that stands where this value does.
    pub fn with_entries(&self, entries: Vec<(String, Self)>) -> Self {
        Self { key: self.key.clone(), value: self.value.clone(), content: Content::Table(entries.into()) }
    }

    /// This value, as if it were written on a line of another file, counted from 1.
    pub fn standing_at(self, text: &Arc<Text>, line: usize) -> Self {
        let place = Place { text: Arc::clone(text), span: text.start_of_line(line)..text.content().len() };
        Self { key: place.clone(), value: place, content: self.content }
    }

    /// A fault of this value.
    pub fn error(&self, cause: impl Display) -> InputError {
        self.value.error(cause)
    }

    /// A fault of the value at `key`, or of the nearest table above it if the key is absent.
    pub fn error_at(&self, key: &str, cause: impl Display) -> InputError {
        let found = key.split('.').try_fold(self, |node, segment| node.child(segment).ok_or(node));
        found.unwrap_or_else(|above| above).error(cause)
    }

    /// The value at a dotted key.
    pub fn get(&self, key: &str) -> Option<&Self> {
        key.split('.').try_fold(self, Self::child)
    }

    /// The value under one undotted key.
    pub fn child(&self, name: &str) -> Option<&Self> {
        match &self.content {
            Content::Scalar(_) => None,
            Content::Array(items) => items.get(item_position(items, name)?),
            Content::Table(entries) => entries.iter().find(|(key, _)| key == name).map(|(_, node)| node),
        }
    }

    /// Replaces or adds the value at a dotted key, with any tables above it.
    pub fn set(&mut self, key: &str, value: Self) -> Result<()> {
        if key.split('.').count() > MAX_KEY_DEPTH {
            return Err(value.key.error(format!("a key has at most {MAX_KEY_DEPTH} parts")));
        }
        let mut node = self;
        for segment in key.split('.') {
            node = match &mut node.content {
                Content::Scalar(_) => return Err(value.key.error(format!("there is no table to hold `{segment}`"))),
                Content::Array(items) => match item_position(items, segment) {
                    Some(index) => &mut Arc::make_mut(items)[index],
                    None => return Err(value.key.error(unknown("name", segment, items.iter().filter_map(item_name)))),
                },
                Content::Table(entries) => {
                    let entries = Arc::make_mut(entries);
                    let index = entries.iter().position(|(key, _)| key == segment).unwrap_or_else(|| {
                        entries.push((segment.to_owned(), value.with_entries(Vec::new())));
                        entries.len() - 1
                    });
                    &mut entries[index].1
                }
            };
        }
        *node = value;
        Ok(())
    }

    /// Takes out the value at a dotted key through tables.
    pub fn remove(&mut self, key: &str) -> Option<Self> {
        let Content::Table(entries) = &mut self.content else { return None };
        let (first, rest) = key.split_once('.').map_or((key, None), |(first, rest)| (first, Some(rest)));
        let index = entries.iter().position(|(key, _)| key == first)?;
        let entries = Arc::make_mut(entries);
        match rest {
            Some(rest) => entries[index].1.remove(rest),
            None => Some(entries.remove(index).1),
        }
    }

    /// Adds every key of `defaults` that this table lacks, at any depth.
    pub fn fill_from(&mut self, defaults: &Self) {
        let Content::Table(entries) = &mut self.content else { return };
        let entries = Arc::make_mut(entries);
        for (name, default) in defaults.entries().unwrap_or_default() {
            match entries.iter_mut().find(|(key, _)| key == name) {
                Some((_, node)) => node.fill_from(default),
                None => entries.push((name.clone(), default.clone())),
            }
        }
    }
}

fn item_name(item: &Node) -> Option<&str> {
    item.child("name")?.as_str()
}

fn item_position(items: &[Node], segment: &str) -> Option<usize> {
    let by_name = items.iter().position(|item| item_name(item) == Some(segment));
    by_name.or_else(|| segment.parse().ok().filter(|&index| index < items.len()))
}

fn syntax_error(text: &Text, offset: usize, error: &toml::de::Error) -> InputError {
    let span = error.span().unwrap_or_default();
    text.error_at(span.start + offset..span.end + offset, error.message())
}
