//! A Godot 4 scene that holds every level.

use serde_json::Value;

use super::impostor::GODOT_SHADER;

pub(crate) const SCRIPT: &str = "lodscope_lod.gd";

/// A node's name, in quotes. Godot escapes a string as JSON does.
pub(crate) fn godot_name(name: &str) -> Value {
    name.replace(['.', ':', '@', '/', '"', '%'], "_").into()
}

/// `record` is the export's, with each level's file and ranges.
pub(crate) fn scene(name: &str, record: &Value) -> String {
    let levels = record["levels"].as_array().map_or(&[][..], Vec::as_slice);
    let mut text = format!("[gd_scene format=3]\n\n[ext_resource type=\"Script\" path=\"{SCRIPT}\" id=\"script\"]\n");
    for (index, level) in levels.iter().enumerate() {
        text += &format!("[ext_resource type=\"PackedScene\" path={} id=\"level{index}\"]\n", level["file"]);
    }
    if let Some(uniforms) = levels.last().and_then(|last| last["impostor"].as_object()) {
        text += &format!("[ext_resource type=\"Shader\" path=\"{GODOT_SHADER}\" id=\"shader\"]\n");
        let mut material =
            "\n[sub_resource type=\"ShaderMaterial\" id=\"impostor\"]\nshader = ExtResource(\"shader\")\n".to_owned();
        for (name, value) in uniforms {
            if value.is_string() {
                text += &format!("[ext_resource type=\"Texture2D\" path={value} id=\"{name}\"]\n");
                material += &format!("shader_parameter/{name} = ExtResource(\"{name}\")\n");
            } else {
                material += &format!("shader_parameter/{name} = {value}\n");
            }
        }
        text += &material;
    }
    let [x, y, z] = [0, 1, 2].map(|axis| &record["center"][axis]);
    let radius = &record["radius"];
    let name = godot_name(name);
    text += &format!(
        "\n[node name={name} type=\"Node3D\"]\nscript = ExtResource(\"script\")\ncenter = Vector3({x}, {y}, {z})\nradius = {radius}\n"
    );
    for (index, level) in levels.iter().enumerate() {
        text += &format!("\n[node name=\"LOD{index}\" parent=\".\" instance=ExtResource(\"level{index}\")]\n");
        for (key, value) in level.as_object().into_iter().flatten().filter(|entry| entry.0.starts_with("visibility_")) {
            text += &format!("metadata/{key} = {value}\n");
        }
        if level["impostor"].is_object() {
            text += "metadata/material = SubResource(\"impostor\")\n";
        }
    }
    text
}
