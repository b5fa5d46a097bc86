//! Times, bytes, rates, power and CPUs as distinct types, and how users write them.

mod amounts;
mod float;
mod parse;
mod time;
pub mod words;

pub use amounts::{Bytes, Cpus, Power, Rate};

pub use float::{greater, lesser};
pub use parse::kind_and_size;
pub use time::Time;

/// Why a text is not the quantity that was expected.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` {cause}")]
pub struct QuantityError {
    text: String,
    cause: String,
}

impl QuantityError {
    fn new(text: &str, cause: impl Into<String>) -> Self {
        Self { text: text.to_owned(), cause: cause.into() }
    }
}

/// Parses a finite number that is not negative.
pub fn parse_amount(text: &str) -> Result<f64, QuantityError> {
    match text.parse::<f64>() {
        Ok(number) if number < 0.0 => Err(QuantityError::new(text, "is negative")),
        Ok(number) if number.is_finite() => Ok(number),
        Ok(_) => Err(QuantityError::new(text, "is not a finite number")),
        Err(_) => Err(QuantityError::new(text, "is not a number")),
    }
}
