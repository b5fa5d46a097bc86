//! Input as users save it, and errors that show the place, the cause and the way out.
//!
//! This crate owns text, TOML and CSV as containers. It knows nothing of clusters, jobs or results.

mod bounded;
mod builtin;
mod decimal;
mod decoded;
mod document;
mod error;
mod ledger;
mod printable;
mod spreadsheet;
mod suggest;
mod table;
mod text;
mod write;

pub use bounded::{Count, Fraction, Positive};
pub use builtin::Builtins;
pub use decoded::Decoded;
pub use document::{Located, Node};
pub use error::{InputError, Result};
pub use ledger::Ledger;
pub use printable::printable;
pub use spreadsheet::{csv_cell, guard_text, needs_quotes, unguard_text};
pub use suggest::unknown;
pub use table::{Column, Layout, Row, Table};
pub use text::Text;
pub use write::{check_destination, check_not_input, stream_atomically, write_atomically};
