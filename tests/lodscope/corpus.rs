//! Real assets, judged by tools that share no code with lodscope. `.ci/run` sets them up.
//!
//! `LODSCOPE_SHARED` names a folder with `corpus/models`, `corpus/formats` and `tools/deviation.py`.

use std::path::{Path, PathBuf};
use std::process::Command;

use lodscope_formats as formats;
use lodscope_test_support::*;
use serde_json::Value;

pub(crate) fn shared(path: &str) -> PathBuf {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared");
    std::env::var_os("LODSCOPE_SHARED").map_or_else(beside, PathBuf::from).join(path)
}

pub(crate) fn meshes(below: &str) -> Vec<PathBuf> {
    let entries =
        walkdir::WalkDir::new(shared(below)).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    let found: Vec<_> = entries.filter(|path| formats::is_mesh(path)).collect();
    assert!(!found.is_empty());
    found
}

pub(crate) fn judge(command: &mut Command) -> Value {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Bakes a mesh, and returns its levels' records.
fn bake_into(folder: &Folder, mesh: &Path, flags: &str) -> Vec<Value> {
    let arguments =
        ["bake", mesh.to_str().unwrap(), "--out", ".", "--json"].into_iter().chain(flags.split_whitespace());
    let run = folder.run_with(&Vec::from_iter(arguments));
    assert_eq!(run.code, Some(0), "{}", run.stderr);
    serde_json::from_str::<Value>(&run.stdout).unwrap()["assets"][0]["levels"].as_array().unwrap()[1..].to_vec()
}

#[test]
#[ignore = "needs the corpus, and Python with numpy, scipy, trimesh and libigl"]
fn reported_errors_agree_with_an_independent_measure() {
    for name in ["kaykit_castle", "spot", "scorpion", "shoe"] {
        let folder = Folder::new();
        let mesh = meshes(&format!("corpus/models/{name}")).remove(0);
        let levels = bake_into(&folder, &mesh, FOUR);
        assert!(levels.len() >= 3);
        for level in levels {
            let found = judge(
                Command::new("python3")
                    .arg(shared("tools/deviation.py"))
                    .arg(&mesh)
                    .arg(folder.at(level["file"].as_str().unwrap())),
            );
            let [reported, truth, diagonal] =
                [&level["surface_error"], &found["hausdorff"], &found["diagonal"]].map(|value| value.as_f64().unwrap());
            assert!(
                name != "scorpion" || level["appearance_error"].as_f64().unwrap() <= 1.25 * reported,
                "a plain scan: {level}"
            );
            println!("{name} {}: {:.4} times the independent measure", level["triangles"], reported / truth);
            assert!(
                truth <= reported && reported <= 1.1 * truth + 1e-4 * diagonal,
                "{name}: {reported} against {truth}"
            );
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn inspect_counts_what_other_readers_do() {
    let table = std::fs::read_to_string(shared("corpus/formats/expected.tsv")).unwrap();
    for row in table.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>()) {
        let run =
            Folder::new().run_with(&["inspect", "--json", shared("corpus/formats").join(row[0]).to_str().unwrap()]);
        assert_eq!(
            serde_json::from_str::<Value>(&run.stdout).unwrap()["triangles"].to_string(),
            row[1],
            "{}: {}",
            row[0],
            run.stderr
        );
    }
}

pub(crate) fn validator_errors(file: &Path) -> Vec<Value> {
    let is_gltf = lodscope_base::files::extension(file).starts_with("gl");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/judges/validate.cjs");
    if is_gltf {
        serde_json::from_value(judge(Command::new("node").arg(script).arg(file))).unwrap()
    } else {
        Vec::new()
    }
}

#[test]
#[ignore = "needs the corpus, and Node with gltf-validator"]
fn every_file_bakes_to_valid_gltf_and_every_model_reaches_a_quarter() {
    for mesh in meshes("corpus") {
        let folder = Folder::new();
        let import = formats::read(&mesh).unwrap();
        let levels = bake_into(&folder, &mesh, FOUR);
        let triangles = import.asset.counts().triangles as u64;
        assert!(triangles <= 3000 || levels[1]["triangles"].as_u64().unwrap() <= triangles.div_ceil(4), "{mesh:?}");
        // Most of the format tests are too small for any level, so the source itself is put through the writer too.
        folder.write("whole.glb", glb(&import.asset));
        let excused = validator_errors(&mesh);
        let whole = import.require_surface().is_ok().then_some("whole.glb");
        for file in levels.iter().map(|level| level["file"].as_str().unwrap()).chain(whole) {
            let errors = validator_errors(&folder.at(file));
            assert!(errors.iter().all(|error| excused.contains(error)), "{mesh:?}, {file}: {errors:?}");
        }
    }
}

#[test]
#[ignore = "needs the corpus, and Node with gltf-validator"]
fn a_static_chain_and_both_techniques_give_valid_gltf() {
    let models = ["barbarian", "coconut_palm", "house_interior", "kaykit_castle", "locomotive", "street_house", "tree"];
    let planned = models.map(|name| (meshes(&format!("corpus/models/{name}")).remove(0), "--static"));
    let by_name =
        ["--ratios 0.9 --technique rebake --texture-size 64", "--triangles 300 --technique proxy --texture-size 64"];
    let forced = meshes("corpus/formats").into_iter().flat_map(|mesh| by_name.map(|flags| (mesh.clone(), flags)));
    let mut baked = 0;
    for (mesh, flags) in planned.into_iter().chain(forced) {
        let folder = Folder::new();
        let levels = bake_into(&folder, &mesh, flags);
        let rebaked: Vec<_> =
            levels.iter().filter(|level| level["origin"] == "rebaked" || level["origin"] == "proxy").collect();
        let excused = if rebaked.is_empty() { Vec::new() } else { validator_errors(&mesh) };
        for level in rebaked {
            let errors = validator_errors(&folder.at(level["file"].as_str().unwrap()));
            assert!(
                errors.iter().all(|error| excused.contains(error)),
                "{mesh:?} {flags}, {}: {errors:?}",
                level["file"]
            );
            baked += 1;
        }
    }
    assert!(baked > 20, "{baked}");
}

/// What Blender finds in each file.
pub(crate) fn blender(folder: &Folder, files: impl IntoIterator<Item = PathBuf>) -> Value {
    let mut blender = Command::new("blender");
    blender.env("PATH", format!("/usr/bin:{}", std::env::var("PATH").unwrap())).args([
        "--background",
        "--factory-startup",
        "--python-exit-code",
        "1",
    ]);
    blender
        .args(["--python", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/judges/blender.py"), "--"])
        .arg(folder.at("found.json"));
    let output = blender.args(files).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    folder.json("found.json")
}

#[test]
#[ignore = "needs the corpus, and Blender with numpy"]
fn blender_finds_the_materials_bones_and_shape_keys_in_every_level() {
    for name in ["mannequiny", "barbarian", "dutch_ship"] {
        let folder = Folder::new();
        let mesh = meshes(&format!("corpus/models/{name}")).remove(0);
        let asset = formats::read(&mesh).unwrap().asset;
        let levels = bake_into(&folder, &mesh, FOUR);
        let found = blender(&folder, levels.iter().map(|level| folder.at(level["file"].as_str().unwrap())));

        let scene = asset.scene();
        let bones: foldhash::HashSet<_> =
            scene.skins.iter().flat_map(|skin| &skin.joints).map(|joint| joint.node).collect();

        for (level, found) in levels.iter().zip(found.as_array().unwrap()) {
            println!("{name}: {found}");
            // Blender merges faces that lie back to back.
            let [imported, written] = [found, level].map(|record| record["triangles"].as_u64().unwrap());
            assert!(imported <= written && imported * 100 >= written * 97, "{name}: {imported} of {written}");
            assert!(
                found["bones"].as_u64().unwrap() >= bones.len() as u64 && found["missing_images"] == 0,
                "{name}: {found}"
            );
            // A part that is smaller than the level's error may be gone, and Blender loads only the materials in use.
            let level_asset = formats::read(&folder.at(level["file"].as_str().unwrap())).unwrap().asset;
            let in_use: foldhash::HashSet<_> =
                primitives(&level_asset).filter_map(|primitive| primitive.material()).collect();
            assert_eq!(level_asset.scene().materials.len(), scene.materials.len(), "{name}");
            assert_eq!(found["materials"], in_use.len(), "{name}");
            assert_eq!(found["shape_keys"], asset.morph_target_count(), "{name}");
            assert_eq!(found["actions"] == 0, scene.animations.is_empty(), "{name}");
        }
    }
}

#[test]
#[ignore = "needs the corpus, and Node with gltf-validator"]
fn every_cut_leaves_valid_gltf() {
    for mesh in meshes("corpus").into_iter().filter(|mesh| lodscope_base::files::extension(mesh) != "obj") {
        let folder = Folder::new();
        let asset = formats::read(&mesh).unwrap().asset;
        let dropped: Vec<_> =
            asset.placements().iter().skip(1).take(1).map(|placement| asset.label(placement.node)).collect();
        let level = serde_json::json!({ "ratio": 0.5, "merge_parts": true, "drop_normal_maps": true, "max_influences": 2, "drop_parts": dropped });
        folder.write(
            "cut.lod.json",
            serde_json::json!({ "source": mesh, "bake": { "levels": [level], "min_triangles": 1 } }).to_string(),
        );
        folder.succeed("bake cut.lod.json --quality preview");
        if folder.at("cut_LOD1.glb").exists() {
            let errors = validator_errors(&folder.at("cut_LOD1.glb"));
            let excused = validator_errors(&mesh);
            assert!(errors.iter().all(|error| excused.contains(error)), "{mesh:?}: {errors:?}");
        }
    }
}

#[test]
#[ignore = "needs the corpus, and Node with gltf-validator and 3d-tiles-validator"]
fn tiles_clusters_and_billboards_of_every_model_are_valid() {
    for mesh in meshes("corpus/models") {
        let folder = Folder::new();
        let excused = validator_errors(&mesh);
        let settings = serde_json::json!({ "source": mesh, "bake": { "levels": [{ "billboard": {} }] } });
        folder.write("a.lod.json", settings.to_string());
        let third = formats::read(&mesh).unwrap().asset.counts().triangles / 3;
        folder.succeed(&format!("tiles a.lod.json --out t --tile-triangles {}", third.max(64)));
        for line in ["cluster a.lod.json --out all.glb", "bake a.lod.json --quality preview"] {
            _ = folder.succeed(line);
        }
        for file in ["all.glb", "a_LOD1.glb"] {
            let errors = validator_errors(&folder.at(file));
            assert!(errors.iter().all(|error| excused.contains(error)), "{mesh:?}, {file}: {errors:?}");
        }
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/judges/tileset.cjs");
        let errors: Vec<Value> =
            serde_json::from_value(judge(Command::new("node").arg(script).arg(folder.at("t/tileset.json")))).unwrap();
        assert!(errors.iter().all(|error| excused.contains(error)), "{mesh:?}: {errors:?}");
    }
}
