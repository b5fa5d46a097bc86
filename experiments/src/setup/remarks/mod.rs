//! What a finished setup says about itself.

mod kernels;
mod load;
mod rejections;
mod scheduling;
mod surprises;
