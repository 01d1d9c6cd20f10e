//! The techniques that make a mesh cheaper. They know nothing of settings or of the disk.

pub(crate) mod billboard;
mod borders;
pub(crate) mod foliage;
pub(crate) mod health;
pub(crate) mod hierarchy;
pub(crate) mod occluder;
pub(crate) mod rebake;
pub(crate) mod rig;
pub(crate) mod simplify;
pub(crate) mod welded;
