//! The steps that fit a real trace and node list to an experiment.

mod cap;
mod gpu_fraction;
mod reshape;
mod sample;
mod window;

pub use cap::cap_runtimes;
pub use gpu_fraction::GpuFraction;
pub use reshape::reshape;
pub(crate) use reshape::spread;
pub use sample::sample_nodes;
pub use window::Window;
