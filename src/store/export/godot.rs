//! A Godot 4 scene that holds every level.

use serde_json::Value;

pub(crate) const SCRIPT: &str = "lodscope_lod.gd";

/// Godot escapes a string as JSON does.
fn quoted(text: &str) -> Value {
    text.into()
}

/// `record` is the export's, with each level's file and ranges.
pub(crate) fn scene(name: &str, record: &Value) -> String {
    let levels = record["levels"].as_array().map_or(&[][..], Vec::as_slice);
    let mut text = format!("[gd_scene format=3]\n\n[ext_resource type=\"Script\" path=\"{SCRIPT}\" id=\"script\"]\n");
    for (index, level) in levels.iter().enumerate() {
        text += &format!("[ext_resource type=\"PackedScene\" path={} id=\"level{index}\"]\n", level["file"]);
    }
    let [x, y, z] = [0, 1, 2].map(|axis| &record["center"][axis]);
    let radius = &record["radius"];
    let name = quoted(&name.replace(['.', ':', '@', '/', '"', '%'], "_"));
    text += &format!(
        "\n[node name={name} type=\"Node3D\"]\nscript = ExtResource(\"script\")\ncenter = Vector3({x}, {y}, {z})\nradius = {radius}\n"
    );
    for (index, level) in levels.iter().enumerate() {
        text += &format!("\n[node name=\"LOD{index}\" parent=\".\" instance=ExtResource(\"level{index}\")]\n");
        for (key, value) in level.as_object().into_iter().flatten().filter(|entry| entry.0.starts_with("visibility_")) {
            text += &format!("metadata/{key} = {value}\n");
        }
    }
    text
}
