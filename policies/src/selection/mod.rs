//! Which of the nodes that fit a job gets.

mod best_fit;
mod first_fit;

pub(crate) use best_fit::BestFit;
pub(crate) use first_fit::FirstFit;
