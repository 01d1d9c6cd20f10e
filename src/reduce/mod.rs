//! The techniques that make a mesh cheaper. They know nothing of settings or of the disk.

pub mod billboard;
pub mod health;
pub mod hierarchy;
pub mod simplify;
pub mod welded;
