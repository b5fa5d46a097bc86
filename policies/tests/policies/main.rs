//! The engine with the built-in policies, against closed forms, slow references and invariants.

mod conservative;
mod conservative_reference;
mod contention;
mod easy_reference;
mod faulty;
mod fidelities;
mod fragmentation;
mod invariants;
mod kernels;
mod links;
mod mapping_reference;
mod mappings;
mod migration;
mod overtaking;
mod partitions;
mod placement;
mod priority;
mod programs;
mod queueing;
mod random;
mod serving;
mod shortcuts;
mod slurm;
mod slurm_reference;
mod state_aware;
mod world;
