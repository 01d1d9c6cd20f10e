//! The scripts that go with each engine's exports.
//!
//! They are the same for every asset and read their numbers from its record, so no name is ever part of one.

use super::impostor;
use super::rule::Engine;

pub(crate) const GODOT_SCRIPT: &str = "lodscope_lod.gd";
const RECORD_MODULE: (&str, &str) = ("lodscope_record.js", include_str!("../../../engines/lodscope_record.js"));

/// Each one's file and text.
pub fn scripts(engine: Engine) -> Vec<(&'static str, String)> {
    let own: &[_] = match engine {
        Engine::Gltf | Engine::Table => &[],
        Engine::Unity => &[("Editor/LodscopeImporter.cs", include_str!("../../../engines/unity/LodscopeImporter.cs"))],
        Engine::Unreal => &[("lodscope_import.py", include_str!("../../../engines/unreal/lodscope_import.py"))],
        Engine::Godot => &[(GODOT_SCRIPT, include_str!("../../../engines/godot/lodscope_lod.gd"))],
        Engine::Three => &[("lodscope.js", include_str!("../../../engines/three/lodscope.js")), RECORD_MODULE],
        Engine::Babylon => {
            &[("lodscope_babylon.js", include_str!("../../../engines/babylon/lodscope_babylon.js")), RECORD_MODULE]
        }
        Engine::Bevy => &[("lodscope.rs", include_str!("../../../engines/bevy/lodscope.rs"))],
    };
    // The loader for three.js imports it.
    let shader = impostor::shader(engine).filter(|_| engine == Engine::Three);
    own.iter().map(|&(file, text)| (file, text.to_owned())).chain(shader).collect()
}
