//! Times, bytes, rates, power and CPUs as distinct types, and how users write them.

mod amounts;
mod parse;
mod time;

pub use amounts::{Bytes, Cpus, Power, Rate};
pub use parse::{QuantityError, parse_amount};
pub use time::Time;
