//! Wavefront OBJ and MTL.

pub(super) mod lines;
pub mod mtl;
mod prepare;
mod read;
mod write;

pub(crate) use mtl::maps_unknown_to_gltf;
pub(crate) use read::read;
pub(crate) use write::{images_used, losses, write, write_library};
