//! What is asked of an export.

use lodscope_reduce::simplify::Quality;

use super::rule::Engine;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Options {
    pub engine: Engine,
    pub shadow_meshes: bool,
    pub occluder: bool,
    pub level_colors: bool,
    /// Of Unity's quality settings.
    pub lod_bias: f64,
    /// The lowest that a chain may have been baked at.
    pub least_quality: Quality,
    pub overwrite: bool,
    /// It goes into a subfolder of a larger export, which has the scripts that a project needs once.
    pub is_nested: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            engine: Engine::default(),
            shadow_meshes: false,
            occluder: false,
            level_colors: false,
            lod_bias: 1.0,
            least_quality: Quality::Final,
            overwrite: false,
            is_nested: false,
        }
    }
}
