//! The parts of a JSON file, each with its line.

use rgpusim_files::{InputError, Result, Text};
use serde::Deserialize;
use serde_json::value::RawValue;

pub(super) fn is_json(text: &Text) -> bool {
    text.content().trim_start().trim_start_matches('[').trim_start().starts_with('{')
}

/// `what` follows "this JSON is not".
pub(super) fn refusal(text: &Text, what: &str, error: &serde_json::Error) -> InputError {
    text.error_on_line(error.line(), format!("this JSON is not {what}: {}", without_place(error)))
}

/// A part of the file, for errors at its line.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub(super) text: &'a Text,
    pub(super) json: &'a RawValue,
}

impl<'a> Part<'a> {
    /// With the line of each. They are in the file's order.
    pub(super) fn each(text: &'a Text, parts: Vec<&'a RawValue>) -> impl Iterator<Item = (usize, Self)> {
        parts.into_iter().scan((1, 0), move |(line, counted), json| {
            let part = Self { text, json };
            *line += text.content()[*counted..part.offset()].matches('\n').count();
            *counted = part.offset();
            Some((*line, part))
        })
    }

    fn offset(self) -> usize {
        self.json.get().as_ptr().addr() - self.text.content().as_ptr().addr()
    }

    pub(super) fn error(self, cause: impl std::fmt::Display) -> InputError {
        self.text.error_on_line(self.text.content()[..self.offset()].matches('\n').count() + 1, cause)
    }

    pub(super) fn decode<T: Deserialize<'a>>(self) -> Result<T> {
        serde_json::from_str(self.json.get()).map_err(|error| self.error(without_place(&error)))
    }
}

fn without_place(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause).to_owned()
}
