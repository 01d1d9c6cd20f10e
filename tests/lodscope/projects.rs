//! What a project file gives the assets below it.

use lodscope_test_support::*;
use serde_json::{Value, json};

pub(crate) fn write_project(folder: &Folder, below: &str, project: Value) {
    folder.write(&format!("{below}/lodscope.project.json"), project.to_string());
}

/// The three props, each with one quick level.
fn baked_props(more: Value) -> Folder {
    let folder = props();
    write_project(&folder, ".", json!({ "bake": { "levels": [{ "ratio": 0.5 }], "seam_penalty": 10 } }));
    write_project(&folder, "props/b", more);
    folder.succeed("bake props");
    folder
}

fn of_each(folder: &Folder, pointer: &str) -> [f64; 3] {
    let value = |name: &str| folder.json(&format!("props/{name}/{name}.lod.json")).pointer(pointer)?.as_f64();
    ["a", "b", "c"].map(|name| value(name).unwrap())
}

fn stale(folder: &Folder) -> Vec<String> {
    let report: Value = serde_json::from_str(&folder.run("audit props --json").stdout).unwrap();
    let is_stale = |asset: &&Value| asset["state"] != "up_to_date";
    let name = |asset: &Value| asset["name"].as_str().unwrap().to_owned();
    let mut names = Vec::from_iter(report["assets"].as_array().unwrap().iter().filter(is_stale).map(name));
    names.sort();
    assert_eq!(folder.run("check props").code, Some(i32::from(!names.is_empty())));
    names
}

#[test]
fn an_assets_own_choice_comes_first_and_then_the_nearest_file() {
    let folder = baked_props(json!({ "bake": { "seam_penalty": 20 } }));
    folder.succeed("bake props/c --seam-penalty 30");
    assert_eq!(of_each(&folder, "/bake/seam_penalty"), [10.0, 20.0, 30.0]);
    assert_eq!(of_each(&folder, "/bake/levels/0/ratio"), [0.5; 3]);
    assert_eq!(folder.json("props/c/c.lod.json")["chosen"], json!(["bake.seam_penalty"]));

    write_project(&folder, ".", json!({ "bake": { "levels": [{ "ratio": 0.5 }], "seam_penalty": 15 } }));
    assert_eq!(stale(&folder), ["a/a"], "the others do not get it from that file");
    folder.succeed("bake props");
    assert_eq!(of_each(&folder, "/bake/seam_penalty"), [15.0, 20.0, 30.0]);

    std::fs::remove_file(folder.at("props/b/lodscope.project.json")).unwrap();
    assert_eq!(stale(&folder), ["b/b"]);
    folder.succeed("bake props");
    assert_eq!((of_each(&folder, "/bake/seam_penalty"), stale(&folder).len()), ([15.0, 15.0, 30.0], 0));
}

#[test]
fn a_choice_that_equals_the_projects_is_still_a_choice() {
    let folder = baked_props(json!({}));
    folder.succeed("bake props/a --seam-penalty 10");
    folder.edit_json("props/b/b.lod.json", |manifest| manifest["bake"]["seam_penalty"] = 70.into());
    write_project(&folder, ".", json!({ "bake": { "levels": [{ "ratio": 0.5 }], "seam_penalty": 40 } }));
    folder.succeed("bake props");
    assert_eq!(of_each(&folder, "/bake/seam_penalty"), [10.0, 70.0, 40.0]);
}

#[test]
fn a_manifest_from_before_project_files_keeps_every_value_until_it_is_told_to_inherit() {
    let folder = Folder::with_hero();
    folder.succeed("bake hero.obj --ratios 0.5");
    folder.edit_json("hero.lod.json", |manifest| _ = manifest.as_object_mut().unwrap().remove("chosen").unwrap());
    let before = folder.json("hero.lod.json")["bake"].clone();
    write_project(&folder, ".", json!({ "bake": { "seam_penalty": 3 } }));
    folder.succeed("check hero.obj");
    folder.succeed("bake hero.obj");
    assert_eq!(folder.json("hero.lod.json")["bake"], before);

    folder.succeed("bake hero.obj --inherit");
    let after = folder.json("hero.lod.json")["bake"].clone();
    assert_eq!((after["seam_penalty"].as_f64(), &after["levels"]), (Some(3.0), &before["levels"]));
}

#[test]
fn its_limits_hold_for_every_chain_and_make_none_stale() {
    let folder = baked_props(json!({}));
    write_project(&folder, "props/b", json!({ "limits": [{ "level": 1, "triangles": 100 }] }));
    assert_eq!(folder.fault_kinds("props"), ["over_limit"]);
}

#[test]
fn a_mistake_in_it_is_an_error_that_names_the_file_and_the_key() {
    let folder = Folder::with_hero();
    for (project, words) in [
        (json!({ "bake": { "statik": true } }), "static"),
        (json!({ "platform": {} }), "platforms"),
        (json!({ "platforms": { "phone": { "max_triangle": 5 } } }), "max_triangles"),
        (json!({ "platforms": { "phone": { "max_texture_px": 3 } } }), "platforms.phone.max_texture_px"),
        (json!({ "platforms": { "../up": {} } }), "../up"),
        (json!({ "platforms": { "PC": {}, "pc": {} } }), "two platforms"),
        (json!({ "limits": [{ "level": 1 }] }), "check nothing"),
        (json!({ "selection": { "pixel_error": -1 } }), "pixel_error"),
        (json!({ "version": 2 }), "version"),
        (json!([]), "JSON object"),
    ] {
        write_project(&folder, ".", project);
        folder.refuse("bake hero.obj", &["lodscope.project.json", words]);
    }
}
