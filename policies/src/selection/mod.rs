//! Which of the nodes that fit a job gets.

mod best_fit;
mod first_fit;
mod fragmentation_aware;
mod least_slack;
mod scored;
mod slurm;

pub(crate) use best_fit::BestFit;
pub(crate) use first_fit::FirstFit;
pub(crate) use fragmentation_aware::FragmentationAware;
pub(crate) use least_slack::LeastSlack;
pub(crate) use scored::cheapest;
pub(crate) use slurm::Slurm;
