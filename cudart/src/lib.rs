//! CUDA's runtime library, with the GPUs on servers. `rgpusim exec` loads it into a program in place of NVIDIA's.
//!
//! It owns what CUDA keeps on the host: the current device, the last error, and the tables of kernels, addresses,
//! streams and events. It checks there whatever CUDA reports at once, so that a call need not wait for its server.
//! Where it cannot do what CUDA would, it ends the program with a message, since programs often ignore error codes.
//!
//! It knows nothing of the simulator.

#![cfg(target_os = "linux")]

mod copying;
mod exports;
mod gpu;
mod properties;
mod recorder;
mod registry;
mod runtime;
mod status;
mod tables;
