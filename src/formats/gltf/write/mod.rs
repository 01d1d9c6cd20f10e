//! Turns the typed scene into a GLB.

mod animations;
mod buffer;
mod document;
mod materials;
mod nodes;
mod packed;
mod quantise;

pub(crate) use document::{extensions_used, images_used, write};
pub use materials::uri;
pub use quantise::quantised;
