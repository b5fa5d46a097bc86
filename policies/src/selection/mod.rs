//! Which of the nodes that fit a job gets.

mod best_fit;
mod first_fit;
mod slurm;

pub(crate) use best_fit::BestFit;
pub(crate) use first_fit::FirstFit;
pub(crate) use slurm::Slurm;
