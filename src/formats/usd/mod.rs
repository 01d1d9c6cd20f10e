//! Universal Scene Description.

mod damage;
mod layers;
mod read;
mod write;

pub(crate) use layers::EXTENSIONS;
pub use layers::layers_named_by;
pub(crate) use read::read;
pub use write::{UsdChain, write};
