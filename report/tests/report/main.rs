//! Result folders written by hand, through the public interface.

mod comparison;
mod damage;
mod figures;
mod folder;
mod kernels;
mod page;
