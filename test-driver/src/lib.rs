//! A strict imitation of `libcuda.so`, so that tests run the real CUDA code with no GPU.
//!
//! It is not a GPU and runs no PTX. For our own PTX it does in Rust what the kernels are meant to do. For a program's
//! fat binary it runs the same source compiled for the CPU: the library that `TEST_DRIVER_KERNELS` names, which
//! `build_kernels` in `scripts/cuda-tools.bash` makes with the headers in `cpu/`. `TEST_DRIVER_GPUS` sets how many
//! devices it shows. Its times say nothing about a GPU.
//!
//! It takes every liberty that CUDA's documentation gives a driver. Nothing runs until something waits for it, new
//! memory is garbage, and the clock is slow at first. A misuse, such as a wrong context, a foreign pointer or freeing
//! what is in use, aborts the process, so that it cannot be lost in an ignored error. What a program can
//! provoke, such as a copy out of bounds or an impossible launch, gets the real driver's error code.
//!
//! A test puts it on a child process's library path with [`Installed`], and steers it there with [`Control`].

pub mod code;
mod context;
mod control;
mod device;
mod driver;
mod engine;
mod exports;
mod heap;
mod install;
mod library;
mod module;
mod operation;
mod ptx;
mod streams;
mod trap;

pub use control::Control;
pub use install::{Installed, machine_has_a_driver};
