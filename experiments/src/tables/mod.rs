//! The result tables.

mod apps;
mod breakdown;
mod gather;
mod jobs;
mod links;
mod number;
mod sheet;
mod skipped;
mod summary;
mod timeline;

pub(crate) use apps::write_apps;
pub(crate) use breakdown::write_breakdown;
pub(crate) use gather::{Gather, TABLES};
pub(crate) use jobs::write_jobs;
pub(crate) use links::write_links;
use sheet::Sheet;
pub(crate) use sheet::escaped;
pub(crate) use skipped::write_skipped;
pub(crate) use summary::write_summary;
pub(crate) use timeline::write_timeline;
