//! The techniques that make a mesh cheaper. They know nothing of settings or of the disk.

pub mod billboard;
mod borders;
pub mod foliage;
pub mod health;
pub mod hierarchy;
mod maps;
pub mod occluder;
pub mod palette;
pub mod rebake;
pub mod rig;
pub mod simplify;
mod swatches;
pub mod welded;
