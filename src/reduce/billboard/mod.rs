//! Pictures of an asset that stand in for it, for when it is only some pixels across.
//!
//! They hold its materials and normals, and not its light, so they are lit as the asset was.

mod atlas;
mod crossed;
mod impostor;

pub use crossed::{BillboardOptions, crossed};
pub use impostor::{Hemisphere, ImpostorOptions, impostor};
