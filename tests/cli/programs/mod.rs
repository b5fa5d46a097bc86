//! CUDA programs through `exec` and `convert`, on the test driver. The tests that need nvcc are ignored by default.

mod relay;
mod running;
mod safety;
mod stage;
