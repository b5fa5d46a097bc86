//! Mappings: which GPU runs each kernel of a pooled job. All but `state-aware` are those of Wu, Shi and Hong, JSSPP 2012.

mod adaptive_greedy;
mod adaptive_random;
mod by_node;
mod cheapest;
mod global_reservation;
mod pinned;
mod state_aware;
mod static_offload;

pub(crate) use adaptive_greedy::AdaptiveGreedy;
pub(crate) use adaptive_random::AdaptiveRandom;
pub(crate) use global_reservation::GlobalReservation;
pub(crate) use pinned::Pinned;
use rgpusim_sim::{GpuId, Kernel, Pool};
pub(crate) use state_aware::StateAware;
pub(crate) use static_offload::StaticOffload;

/// The paper's `t`, in seconds. Before a GPU's first kernel, the app's mean stands in.
fn recent_kernel(kernel: &Kernel<'_>, pool: &Pool<'_>, gpu: GpuId) -> f64 {
    pool.gpu(gpu).recent_kernel.unwrap_or_else(|| kernel.mean_time.seconds())
}
