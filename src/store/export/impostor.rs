//! What an engine needs to draw an impostor: a shader, and the values of its uniforms.

use lodscope_asset::impostor::GLSL;
use lodscope_asset::{Alpha, Asset, Image};
use serde_json::{Value, json};

use super::rule::Engine;

pub(super) const GODOT_SHADER: &str = "lodscope_impostor.gdshader";

/// Its file's name and its text. None for an engine that has none.
pub(super) fn shader(engine: Engine) -> Option<(&'static str, String)> {
    let (file, text) = match engine {
        Engine::Godot => (GODOT_SHADER, include_str!("../../../engines/godot/lodscope_impostor.gdshader")),
        Engine::Three => ("lodscope_impostor.js", include_str!("../../../engines/three/lodscope_impostor.js")),
        Engine::Unity => ("LodscopeImpostor.shader", include_str!("../../../engines/unity/LodscopeImpostor.shader")),
        Engine::Table => ("lodscope_impostor.glsl", "// IMPOSTOR_GLSL\n"),
        Engine::Gltf | Engine::Unreal | Engine::Babylon | Engine::Bevy => return None,
    };
    Some((file, text.replace("// IMPOSTOR_GLSL\n", GLSL)))
}

/// By their names in the shaders. `file` stores a map. None for any other level.
pub(super) fn uniforms(level: &Asset, mut file: impl FnMut(&Image) -> Option<String>) -> Option<Value> {
    let (material, layout) = level.resolved_materials().iter().find_map(|own| Some((own, own.impostor?)))?;
    let Alpha::Mask { cutoff } = material.alpha else { return None };
    let mut uniforms = json!({
        "view_count": f64::from(layout.frames), "half_sphere": layout.is_half, "cutoff": cutoff,
        "roughness": material.roughness, "metallic": material.metallic,
    });
    for (name, map) in [
        ("color_map", material.base_color_map),
        ("shape_map", material.occlusion_map),
        ("surface_map", material.metallic_roughness_map),
        ("glow_map", material.emissive_map),
    ] {
        if let Some(file) = map.and_then(|map| file(&level.scene().images[map.sampled.image])) {
            uniforms[name] = file.into();
        }
    }
    Some(uniforms)
}
