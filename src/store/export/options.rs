//! The options of an export.

use lodscope_bake::settings::SelectionSettings;
use lodscope_reduce::simplify::Quality;

use super::rule::Engine;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Options {
    pub engine: Engine,
    pub shadow_meshes: bool,
    pub occluder: bool,
    pub level_colors: bool,
    /// The LOD bias in Unity's quality settings.
    pub lod_bias: f64,
    /// The lowest bake quality that may be exported.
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
pub struct BatchPlace<'a> {
    /// How many folders the chain lies below the top one, which holds the shared textures and scripts.
    pub depth: usize,
    /// Selection settings to use instead of the chain's.
    pub selection: Option<&'a SelectionSettings>,
}
