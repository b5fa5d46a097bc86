//! What a finished setup says about itself.

mod load;
mod rejections;
mod surprises;
