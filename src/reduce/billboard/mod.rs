//! Billboards and impostors: pictures that replace an asset when it is only a few pixels across.
//!
//! They store materials and normals, not lighting, so an engine lights them as it lit the asset.

mod atlas;
mod crossed;
mod impostor;

pub use crossed::{BillboardOptions, crossed};
pub use impostor::{Hemisphere, ImpostorOptions, impostor};
