//! All of a chain's levels in one binary FBX. Each part of each level is a mesh, and they share one skeleton.

mod animation;
mod chain;
mod materials;
mod mesh;
mod model;
mod rig;
mod tree;

pub use chain::{FbxChain, Grouping, write};
pub use materials::FbxSlot;
