//! All of a chain's levels in one binary FBX. Each level is one mesh, and they share one skeleton.

mod animation;
mod chain;
mod materials;
mod mesh;
mod model;
mod rig;
mod tree;

pub(crate) use chain::{Grouping, write};
