//! The `rgpusim` binary, end to end.

mod bad_input;
mod cases;
mod commands;
mod cuda;
mod gvirtus;
mod import;
mod job_groups;
mod kernels;
mod measuring;
mod messy_input;
mod project;
mod slurm_conf;
mod summary;
mod sweeps;
mod traces;
mod wu;
