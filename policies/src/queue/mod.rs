//! Queue disciplines: which waiting job starts next.

mod conservative;
mod easy;
mod fifo;
mod greedy;
mod migrating;
mod sjf;

pub(crate) use conservative::Conservative;
pub(crate) use easy::Easy;
pub(crate) use fifo::Fifo;
pub(crate) use greedy::Greedy;
pub(crate) use migrating::Migrating;
pub(crate) use sjf::Sjf;
