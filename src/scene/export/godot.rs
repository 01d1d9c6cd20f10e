//! A Godot 4 scene with every object and every group. A group has two levels: all that is in it, and its proxy.

use lodscope_asset::merge::LEVEL_MARK;
use lodscope_bake::group::NODE;
use lodscope_base::error::Invalid;
use lodscope_formats as formats;
use lodscope_store::export::{ExportFiles, godot_header, godot_name, godot_occluder, godot_switching};
use serde_json::Value;

/// The text of the `.tscn` file. `record` is the export's record, and `bundle` holds the groups' files.
pub(super) fn scene(name: &str, record: &Value, bundle: &ExportFiles) -> Result<String, Invalid> {
    let list = |key: &str| record[key].as_array().into_iter().flatten().enumerate();
    let mut resources = godot_header();
    for (kind, key) in [("asset", "assets"), ("group", "groups")] {
        for (index, entry) in list(key) {
            resources += &format!("[ext_resource type=\"PackedScene\" path={} id=\"{kind}{index}\"]\n", entry["file"]);
        }
    }
    let mut nodes = format!("\n[node name={} type=\"Node3D\"]\n", godot_name(name));
    for (index, file) in list("nodes") {
        resources += &format!("[ext_resource type=\"PackedScene\" path={file} id=\"nodes{index}\"]\n");
        nodes += &format!("\n[node name=\"Nodes{index}\" parent=\".\" instance=ExtResource(\"nodes{index}\")]\n");
    }
    // The path of each group's node.
    let mut paths = Vec::<String>::new();
    let near = |paths: &[String], group: &Value| {
        group.as_u64().map_or(".".to_owned(), |index| format!("{}/Near", paths[index as usize]))
    };
    let mark = |level: usize| format!("metadata/extras = {{\"{LEVEL_MARK}\": {level}}}\n");
    for (index, group) in list("groups") {
        let parent = near(&paths, &group["parent"]);
        let path = format!("{parent}/Group{index}").trim_start_matches("./").to_owned();
        nodes += &format!("\n[node name=\"Group{index}\" type=\"Node3D\" parent=\"{parent}\"]\n");
        nodes += &godot_switching(group, &[group]);
        nodes += &format!("\n[node name=\"Near\" type=\"Node3D\" parent=\"{path}\"]\n{}", mark(0));
        nodes +=
            &format!("\n[node name=\"Far\" parent=\"{path}\" instance=ExtResource(\"group{index}\")]\n{}", mark(1));
        // A huge `lod_bias` turns off the importer's automatic levels, whose errors were never measured.
        nodes += &format!("\n[node name=\"{NODE}\" parent=\"{path}/Far\" index=\"0\"]\nlod_bias = 1e9\n");
        if let Some(file) = group["occluder"].as_str() {
            let surface = formats::read_bytes(file.as_ref(), &bundle.files[file])
                .map_err(|error| lodscope_base::error::invalid!("{error}"))?
                .asset
                .rest_surface();
            let [resource, node] = godot_occluder(
                &format!("occluder{index}"),
                &format!("{path}/Far"),
                &Vec::from_iter(surface.triangles()),
            );
            resources += &resource;
            nodes += &node;
        }
        paths.push(path);
    }
    for (index, object) in list("objects") {
        let name = godot_name(&format!("{} {index}", object["name"].as_str().unwrap_or_default()));
        let rows = [0, 4, 8, 1, 5, 9, 2, 6, 10, 12, 13, 14].map(|at| object["matrix"][at].to_string());
        let parent = near(&paths, &object["group"]);
        nodes +=
            &format!("\n[node name={name} parent=\"{parent}\" instance=ExtResource(\"asset{}\")]\n", object["asset"]);
        nodes += &format!("transform = Transform3D({})\n", rows.join(", "));
        // JSON is valid syntax for a Godot value.
        nodes.extend(object.get("extras").map(|extras| format!("metadata/extras = {extras}\n")));
    }
    nodes.extend(paths.iter().map(|path| format!("\n[editable path=\"{path}/Far\"]\n")));
    Ok(resources + &nodes)
}
