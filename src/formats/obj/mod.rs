//! Wavefront OBJ and MTL.

pub(super) mod lines;
mod mtl;
mod prepare;
mod read;
mod write;

pub use mtl::maps_unknown_to_gltf;
pub use read::read;
pub use write::{images_used, losses, write, write_library};
