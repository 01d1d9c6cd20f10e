//! What is asked of an export.

use lodscope_bake::settings::SelectionSettings;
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
        }
    }
}

/// The place of a chain in an export of several.
#[derive(Debug, Clone, Copy)]
pub struct Among<'a> {
    /// How many folders it is below the top. That has the textures, and the scripts that a project needs once.
    pub depth: usize,
    /// What replaces the chain's own.
    pub selection: Option<&'a SelectionSettings>,
}
