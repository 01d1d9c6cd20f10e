//! Makes a character cheaper to animate and to draw: fewer bones, fewer morph targets, and one skinned mesh.
//!
//! No node, joint or morph target changes its index or its name, so clips and sockets go on working.

mod bones;
mod merge;
mod morphs;
mod rebind;

pub use bones::{BoneOrder, FoldedBones, fold_bones};
pub use merge::merge_skinned;
pub use morphs::{MorphTarget, drop_morphs, morph_sizes};
