//! Queue disciplines: which waiting job starts next.

mod availability;
mod conservative;
mod easy;

mod in_order;
mod migrating;
mod ranking;
mod slurm_backfill;

pub(crate) use conservative::Conservative;
pub(crate) use easy::Easy;

pub(crate) use in_order::InOrder;
pub(crate) use migrating::Migrating;

pub(crate) use slurm_backfill::SlurmBackfill;
