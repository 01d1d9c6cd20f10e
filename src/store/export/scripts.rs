//! The scripts that go with each engine's exports.
//!
//! The scripts are the same for every asset and read their numbers from its record, so none contains an asset's name.

use super::impostor;
use super::rule::Engine;

pub(crate) const GODOT_SCRIPT: &str = "lodscope_lod.gd";

/// A file of `engines/`, under its own name.
macro_rules! script {
    ($folder:literal, $file:literal) => {
        ($file, include_str!(concat!("../../../engines/", $folder, "/", $file)))
    };
}

/// The file name and the text of each of an engine's scripts.
pub fn scripts(engine: Engine) -> Vec<(&'static str, String)> {
    let engine_scripts: &[_] = match engine {
        Engine::Gltf | Engine::Table | Engine::Usd => &[],
        Engine::Unity => &[
            ("Editor/LodscopeImporter.cs", script!("unity", "LodscopeImporter.cs").1),
            script!("unity", "Lodscope.shader"),
            script!("unity", "LodscopeSurface.hlsl"),
            script!("unity", "LodscopeUniversal.hlsl"),
        ],
        Engine::Unreal => &[script!("unreal", "lodscope_import.py")],
        Engine::Godot => &[
            script!("godot", "lodscope_lod.gd"),
            script!("godot", "lodscope_watcher.gd"),
            script!("godot", "lodscope_dither.gd"),
            script!("godot", "lodscope_lightmap.gd"),
        ],
        Engine::Three => &[
            script!("three", "lodscope.js"),
            script!("three", "lodscope_dither.js"),
            script!("three", "lodscope_impostor.js"),
            script!(".", "lodscope_record.js"),
        ],
        Engine::Babylon => &[script!("babylon", "lodscope_babylon.js"), script!(".", "lodscope_record.js")],
        Engine::Bevy => &[script!("bevy", "lodscope.rs")],
    };
    engine_scripts.iter().map(|&(file, text)| (file, impostor::with_shared_glsl(text))).collect()
}
