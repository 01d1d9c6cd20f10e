//! FBX: read through ufbx, binary and text, and written as binary.

mod animation;
mod materials;
mod meshes;
mod read;
mod values;
mod visibility;
pub(crate) mod write;

pub(crate) use read::read;
