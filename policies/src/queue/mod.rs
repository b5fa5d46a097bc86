//! Queue disciplines: which waiting job starts next.

mod conservative;
mod easy;
mod future;
mod greedy;
mod in_order;
mod migrating;
mod ranking;
mod slurm_backfill;

pub(crate) use conservative::Conservative;
pub(crate) use easy::Easy;
pub(crate) use greedy::Greedy;
pub(crate) use in_order::InOrder;
pub(crate) use migrating::Migrating;
pub use ranking::Priority;
pub use slurm_backfill::Backfill;
pub(crate) use slurm_backfill::SlurmBackfill;
