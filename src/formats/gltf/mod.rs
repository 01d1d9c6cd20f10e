//! glTF 2.0 and GLB. `schema` is the JSON's shape, and `read` and `write` convert between it and the typed scene.

mod accessors;
mod compression;
mod container;
mod read;
mod schema;
mod write;

pub(crate) use read::read;
pub(crate) use write::{extensions_used, images_used, write};
pub use write::{quantised, uri};
