//! Turns a glTF document into the typed scene.

mod animations;
mod arrays;
mod document;
mod extension_data;
mod materials;
mod meshes;
mod nodes;
mod skins;

pub(crate) use document::read;
