//! Shader programs, compiled once for each set of features: software GL pays for every branch that it skips.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use three_d::{Context, CoreError, Program};

pub(crate) const SCREEN_VERTEX: &str = include_str!("glsl/screen.vert");
pub(crate) const BACKDROP_FRAGMENT: &str = include_str!("glsl/backdrop.frag");
pub(crate) const COPY_FRAGMENT: &str = include_str!("glsl/copy.frag");
const MAPS: &str = include_str!("glsl/maps.glsl");
const MESH_VERTEX: &str = include_str!("glsl/mesh.vert");
const MESH_FRAGMENT: &str = include_str!("glsl/mesh.frag");

#[derive(Default)]
pub(crate) struct MeshPrograms(HashMap<Vec<String>, Program>);

impl MeshPrograms {
    /// The program for a set of features, compiled on first use. Each feature is the text of one `#define`.
    pub(crate) fn get(&mut self, context: &Context, features: Vec<String>) -> Result<&Program, CoreError> {
        Ok(match self.0.entry(features) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let defines: String = entry.key().iter().map(|feature| format!("#define {feature}\n")).collect();
                let impostor = if defines.contains("IMPOSTOR") { lodscope_asset::impostor::GLSL } else { "" };
                let defines = defines + MAPS + impostor;
                entry.insert(Program::from_source(
                    context,
                    &(defines.clone() + MESH_VERTEX),
                    &(defines + MESH_FRAGMENT),
                )?)
            }
        })
    }
}
