//! What an engine needs to draw an impostor: a shader, and the values of its uniforms.

use lodscope_asset::impostor::GLSL;
use lodscope_asset::{Alpha, Asset, Image};
use serde_json::{Value, json};

use super::rule::Engine;

pub(super) const GODOT_SHADER: &str = "lodscope_impostor.gdshader";

pub(super) fn is_drawn_by(engine: Engine) -> bool {
    matches!(engine, Engine::Godot | Engine::Three | Engine::Unity | Engine::Table)
}

/// Puts the code that every engine shares into one engine's shader.
pub(super) fn with_shared_glsl(shader: &str) -> String {
    shader.replace("// IMPOSTOR_GLSL\n", GLSL)
}

/// The name and text of an engine's impostor shader, if it is a separate file. Other engines have it in their scripts.
pub(super) fn separate_shader(engine: Engine) -> Option<(&'static str, String)> {
    match engine {
        Engine::Godot => {
            Some((GODOT_SHADER, with_shared_glsl(include_str!("../../../engines/godot/lodscope_impostor.gdshader"))))
        }
        Engine::Table => Some(("lodscope_impostor.glsl", GLSL.to_owned())),
        _ => None,
    }
}

/// An impostor's uniforms, by their names in the shaders. `file` stores a map and returns its path. None if the level
/// is not an impostor.
pub(super) fn uniforms(level: &Asset, mut file: impl FnMut(&Image) -> Option<String>) -> Option<Value> {
    let (material, layout) =
        level.resolved_materials().iter().find_map(|material| Some((material, material.impostor?)))?;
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
