//! The `rgpusim` binary, end to end.

mod bad_input;
mod browser;
mod cases;
mod commands;
mod cuda;
mod editors;
mod gvirtus;
mod import;
mod job_groups;
mod kernels;
mod measuring;
mod messy_input;
mod packing;
mod page;
mod project;
mod sacct;
mod slurm;
mod slurm_conf;
mod summary;
mod sweeps;
mod trace_rules;
mod traces;
mod wu;
