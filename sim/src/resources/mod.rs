//! Free resources, indexed so that finding where a job fits costs one bit for each node.

mod free;
mod gpu_index;
mod level_index;
mod node_set;

pub use free::Free;
pub use gpu_index::GpuOrder;
pub use node_set::NodeSet;
pub(crate) use node_set::{Word, nodes_in, set_bits};
