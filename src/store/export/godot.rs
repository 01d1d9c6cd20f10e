//! A Godot 4 scene that inherits from the GLB with every level, and has the script that switches them.

use lodscope_asset::Asset;
use lodscope_base::geometry::Triangle;
use serde_json::Value;

use super::bundle::ExportFiles;
use super::impostor::GODOT_SHADER;
use super::scripts::GODOT_SCRIPT;

/// Import settings that turn mipmaps on. Otherwise Godot adds them only once its editor has drawn the texture in 3D,
/// which is also when it compresses it.
const WITH_MIPMAPS: &str = "[remap]\n\nimporter=\"texture\"\n\n[params]\n\nmipmaps/generate=true\n";
/// Import settings with no compression, which would ruin an impostor's heights, normals and outline.
const UNCOMPRESSED: &str = "[remap]\n\nimporter=\"texture\"\n\n[params]\n\nmipmaps/generate=true\ncompress/mode=0\n\
                     detect_3d/compress_to=0\nprocess/fix_alpha_border=false\n";

/// A valid Godot node name, as a quoted string. Godot escapes a string as JSON does.
pub fn godot_name(name: &str) -> Value {
    name.replace(['.', ':', '@', '/', '"', '%'], "_").into()
}

pub fn godot_header() -> String {
    format!("[gd_scene format=3]\n\n[ext_resource type=\"Script\" path=\"{GODOT_SCRIPT}\" id=\"script\"]\n")
}

/// The scene-file properties of a node that switches levels. `record` is the export record of a chain or a group.
pub fn godot_switching(record: &Value, switches: &[&Value]) -> String {
    let numbers = |pointers: &[&str]| {
        let all = switches.iter().flat_map(|switch| pointers.iter().filter_map(|pointer| switch.pointer(pointer)));
        Vec::from_iter(all.map(Value::to_string)).join(", ")
    };
    let distances = numbers(&["/refine_distance", "/coarsen_distance"]);
    let limits =
        numbers(&["/limits/distance", "/limits/pixel_size", "/limits/view_height", "/limits/orthographic_height"]);
    let [x, y, z] = [0, 1, 2].map(|axis| &record["center"][axis]);
    let (radius, fade_s, has_cull) = (&record["radius"], &record["fade_s"], !record["cull"].is_null());
    format!(
        "script = ExtResource(\"script\")\ncenter = Vector3({x}, {y}, {z})\nradius = {radius}\n\
         switches = PackedVector2Array({distances})\nlimits = PackedVector4Array({limits})\n\
         has_cull = {has_cull}\nfade_s = {fade_s}\n"
    )
}

/// Sets the import settings of each of a model's textures.
pub(super) fn set_import_settings(bundle: &mut ExportFiles, model: &Asset) {
    let images = &model.scene().images;
    for image in images {
        bundle.set_import_settings(image, WITH_MIPMAPS);
    }
    let impostors = model.resolved_materials().iter().filter(|material| material.impostor.is_some());
    for map in impostors.flat_map(|material| material.maps().chain(&material.occlusion_map)) {
        bundle.set_import_settings(&images[map.sampled.image], UNCOMPRESSED);
    }
}

/// The scene-file text of an occluder: its resource, and its node below `parent`.
pub fn godot_occluder(id: &str, parent: &str, triangles: &[Triangle]) -> [String; 2] {
    let corners = triangles.iter().flat_map(|triangle| triangle.0).flat_map(|corner| corner.as_vec3().to_array());
    let vertices = Vec::from_iter(corners.map(|coordinate| coordinate.to_string())).join(", ");
    let indices = Vec::from_iter((0..triangles.len() * 3).map(|index| index.to_string())).join(", ");
    [
        format!(
            "\n[sub_resource type=\"ArrayOccluder3D\" id=\"{id}\"]\nvertices = PackedVector3Array({vertices})\nindices = PackedInt32Array({indices})\n"
        ),
        format!(
            "\n[node name=\"LodscopeOccluder\" type=\"OccluderInstance3D\" parent=\"{parent}\"]\noccluder = SubResource(\"{id}\")\n"
        ),
    ]
}

/// The text of the `.tscn` file. `model` is the GLB's name, and `record` the export's record.
pub(super) fn scene(name: &str, model: &str, record: &Value, occluder: Option<&[Triangle]>) -> String {
    let levels = record["levels"].as_array().map_or(&[][..], Vec::as_slice);
    let mut text =
        godot_header() + &format!("[ext_resource type=\"PackedScene\" path={} id=\"model\"]\n", Value::from(model));
    let switches = levels.iter().skip(1).chain([&record["cull"]]).filter(|switch| !switch.is_null());
    let mut root = format!("\n[node name={} instance=ExtResource(\"model\")]\n", godot_name(name));
    root += &godot_switching(record, &Vec::from_iter(switches));
    if let Some(uniforms) = levels.last().and_then(|last| last["impostor"].as_object()) {
        text += &format!("[ext_resource type=\"Shader\" path=\"{GODOT_SHADER}\" id=\"shader\"]\n");
        text += "\n[sub_resource type=\"ShaderMaterial\" id=\"impostor\"]\nshader = ExtResource(\"shader\")\n";
        text.extend(uniforms.iter().map(|(name, value)| format!("shader_parameter/{name} = {value}\n")));
        root += "impostor_material = SubResource(\"impostor\")\n";
    }
    let [resource, node] = occluder.map(|triangles| godot_occluder("occluder", ".", triangles)).unwrap_or_default();
    [text, resource, root, node].concat()
}
