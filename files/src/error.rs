//! The one error type for bad input.

use std::fmt::{self, Display};
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::Text;

/// Bytes from a fault on.
const LONGEST_SHOWN: usize = 100_000;

/// The result of reading input.
pub type Result<T> = std::result::Result<T, InputError>;

/// A fault in what the user gave us. The command line ends with status 2 on one.
#[derive(Debug, Clone)]
pub struct InputError(String);

impl InputError {
    /// A fault of a whole file, folder or argument.
    pub fn new(place: impl Display, cause: impl Display) -> Self {
        Self(format!("{place}: {cause}"))
    }

    /// Adds a way out.
    #[must_use]
    pub fn with_help(self, help: impl Display) -> Self {
        Self(format!("{}\nhelp: {help}", self.0))
    }

    /// A fault at `span` of `text`, shown with its line.
    pub(crate) fn at(text: &Text, span: Range<usize>, cause: impl Display) -> Self {
        let content = text.content();
        let start = content.floor_char_boundary(span.start);
        let line_start = content[..start].rfind('\n').map_or(0, |at| at + 1);
        let line = content[line_start..].split('\n').next().unwrap_or_default();
        // The renderer takes many times the memory of a line.
        let line = &line[..line.ceil_char_boundary(start - line_start + LONGEST_SHOWN)];
        let end = line.ceil_char_boundary(span.end.max(start) - line_start);
        let snippet = Snippet::source(line)
            .path(text.name())
            .line_start(content[..line_start].matches('\n').count() + 1)
            .annotation(AnnotationKind::Primary.span(start - line_start..end));
        let report = Level::ERROR.no_name().primary_title(cause.to_string()).element(snippet);
        Self(Renderer::plain().render(&[report]))
    }
}

impl Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for InputError {}
