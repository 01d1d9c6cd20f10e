//! Chains as engines get them.

use glam::{DVec3, dvec3};
use lodscope_asset::{Asset, LocalPose, Semantic};
use lodscope_bake::settings::SelectionSettings;
use lodscope_base::geometry::Aabb;
use lodscope_formats as formats;
use lodscope_measure::select::{Lens, Selector, Threshold, View};
use lodscope_store::export::table::Table;
use lodscope_store::export::{Engine, EngineRule, Extent, RuleInputs};
use lodscope_test_support::*;
use serde_json::{Value, json};

use crate::corpus::{blender, meshes, validator_errors};

/// An engine's rule for a cube of 2 m, at 60 degrees and 15% hysteresis.
fn rule_of_cube(engine: Engine, distances: &[f64], cull: Option<f64>, (can_move, lod_bias): (bool, f64)) -> EngineRule {
    let tuned: Selector = SelectionSettings::default().selector(distances.iter().map(|_| 0.01), 3f64.sqrt());
    let tuned = tuned.adjusted(
        distances.iter().map(|&distance| Some(Threshold::Distance(distance))),
        cull.map(Threshold::Distance),
        1.0,
    );
    let extent = Extent { center: DVec3::Y, longest_side: 2.0, box_radius: 3f64.sqrt() };
    EngineRule::new(engine, &tuned, RuleInputs { extent, triangles: Vec::new(), can_move, lod_bias })
}

fn cube_rule(engine: Engine, distances: &[f64], cull: Option<f64>) -> EngineRule {
    rule_of_cube(engine, distances, cull, (false, 1.0))
}

#[test]
fn each_engine_gets_the_worked_numbers_of_its_rule() {
    for (engine, level, pointer, wanted) in [
        (Engine::Unity, 0, "/screen_relative_transition_height", 0.0866),
        (Engine::Unity, 1, "/screen_relative_transition_height", 0.01732),
        (Engine::Unreal, 1, "/screen_size", 0.15),
        (Engine::Gltf, 0, "/screen_coverage", 0.15),
        (Engine::Unity, 0, "/fade_transition_width", 0.0866 * 0.15 / (1.0 - 0.0866)),
        (Engine::Godot, 1, "/refine_distance", 20.0),
        (Engine::Three, 1, "/coarsen_distance", 23.0),
    ] {
        assert_near(
            cube_rule(engine, &[20.0], Some(100.0)).numbers(level).pointer(pointer).unwrap().as_f64().unwrap(),
            wanted,
            1e-3,
        );
    }
    let close = cube_rule(Engine::Unity, &[0.5, 1.0, 20.0], None);
    let heights = [0, 1, 2, 3].map(|level| close.numbers(level)["screen_relative_transition_height"].as_f64().unwrap());
    assert!(heights[0] < 1.0 && heights.is_sorted_by(|a, b| a > b) && heights[3] == 0.0, "{heights:?}");
    assert!(
        close.departures.iter().any(|line| line.contains("LOD 1 is clamped"))
            && close.selector().level(1.5, DVec3::ONE, Some(2)) == 0
    );
    assert_eq!(cube_rule(Engine::Three, &[20.0, 20.0, 21.0], None).levels, [0, 2, 3]);
    let skeletal = rule_of_cube(Engine::Unreal, &[20.0], None, (true, 1.0)).numbers(1);
    assert_near(skeletal["screen_size"].as_f64().unwrap(), 0.15 / 1.15, 1e-3);
    assert_near(skeletal["lod_hysteresis"].as_f64().unwrap(), 0.15 - 0.15 / 1.15, 1e-3);
    // A bias of 2 leaves no room for a switch at 2.5 m.
    let starts = [1.0, 2.0].map(|bias| rule_of_cube(Engine::Unity, &[2.5], None, (false, bias)).span(1).0[1]);
    assert!(starts[0] == 2.5 && (starts[1] - 3.467).abs() < 0.01, "{starts:?}");
}

fn levels_of(folder: &Folder, file: &str) -> Vec<Asset> {
    let import = formats::read(&folder.at(file)).unwrap();
    [vec![import.asset], import.artist_levels].concat()
}

/// An asset's area, mean normal and bounds: at rest, with every morph target, and half way through the first animation.
fn shapes(asset: &Asset) -> Vec<(f64, DVec3, Aabb)> {
    let animated =
        asset.scene().animations.first().map(|clip| LocalPose::animated(asset, clip, clip.duration_s() / 2.0));
    let shape = |local_pose: LocalPose| {
        let surface = asset.surface(&local_pose.pose(asset, asset));
        let corners = || surface.faces.iter().map(|face| face.map(|vertex| surface.points[vertex as usize]));
        let facing = corners().map(|[a, b, c]| (b - a).cross(c - a)).sum::<DVec3>();
        (surface.area(), facing / surface.area(), Aabb::around(corners().flatten()))
    };
    let morphed = (0..asset.morph_target_count())
        .fold(LocalPose::rest(asset), |local_pose, target| local_pose.with_morph(target, 1.0));
    [LocalPose::rest(asset), morphed].into_iter().chain(animated).map(shape).collect()
}

/// Exports `stem` as each of the targets that hold a whole chain in one file, and reads that back.
fn assert_come_back(folder: &Folder, stem: &str) {
    folder.succeed(&format!("export {stem}.lod.json --quality preview --target table --out table"));
    let record = folder.json(&format!("table/{stem}.table.export.json"));
    let wanted: Vec<_> = record["levels"]
        .as_array()
        .unwrap()
        .iter()
        .map(|level| levels_of(folder, &format!("table/{}", level["file"].as_str().unwrap())).remove(0))
        .collect();
    for (target, extension) in [("gltf", "glb"), ("unity", "fbx"), ("unreal", "fbx"), ("bevy", "glb")] {
        folder.succeed(&format!("export {stem}.lod.json --quality preview --target {target} --out {target}"));
        let found = levels_of(folder, &format!("{target}/{stem}.{extension}"));
        assert_eq!(found.len(), wanted.len(), "{target}");
        for (found, wanted) in found.iter().zip(&wanted) {
            let facts = |asset: &Asset| {
                let materials = primitives(asset)
                    .filter_map(|primitive| primitive.material())
                    .map(|index| &asset.resolved_materials()[index]);
                let textured = materials
                    .filter(|material| material.base_color_map.is_some())
                    .map(|material| material.name.clone());
                (
                    asset.counts().triangles,
                    asset.morph_target_count() > 0,
                    asset.scene().animations.len(),
                    std::collections::BTreeSet::from_iter(textured),
                )
            };
            assert_eq!(facts(found), facts(wanted), "{stem} for {target}");
            for (found, wanted) in shapes(found).into_iter().zip(shapes(wanted)) {
                let off = (found.2.center().distance(wanted.2.center()) + found.2.size().distance(wanted.2.size()))
                    / wanted.2.diagonal();
                assert!(
                    off < 0.005 && (found.0 / wanted.0 - 1.0).abs() < 0.005 && found.1.distance(wanted.1) < 0.01,
                    "{stem} for {target}: {found:?} against {wanted:?}"
                );
            }
        }
    }
}

fn baked_hero() -> Folder {
    let folder = Folder::with_hero();
    folder.succeed("bake hero.obj --quality preview --ratios 0.3,0.05 --up z --height 5 --cull 0.005");
    folder
}

#[test]
fn one_file_exports_reopen_as_the_same_chain() {
    let folder = baked_hero();
    assert_come_back(&folder, "hero");
    assert_near(levels_of(&folder, "unity/hero.fbx")[0].bounds().0.size().y, 5.0, 1e-4);
    let document = gltf_json(&folder.read("gltf/hero.glb"));
    let manifest = folder.json("hero.lod.json");
    let top = &document["nodes"][document["scenes"][0]["nodes"][0].as_u64().unwrap() as usize];
    for (index, wanted) in
        [&manifest["levels"][1]["screen_coverage"], &manifest["levels"][2]["screen_coverage"], &json!(0.005)]
            .into_iter()
            .enumerate()
    {
        assert_near(top["extras"]["MSFT_screencoverage"][index].as_f64().unwrap(), wanted.as_f64().unwrap(), 1e-9);
    }
    assert_eq!(["materials", "images"].map(|key| document[key].as_array().unwrap().len()), [1, 1]);
    assert_eq!(
        folder.report("check . --quality preview")["assets"].as_array().unwrap().len(),
        1,
        "an export is no input"
    );

    folder.write("arm.glb", glb(&arm(dvec3(1.0, 2.0, 3.0))));
    folder.write("face.glb", glb(&asset(lump().with_morph(0, |at| at * at.y.max(0.0)).build())));
    for stem in ["arm", "face"] {
        folder.succeed(&format!("bake {stem}.glb --quality preview --ratios 0.3 --height 0.5"));
        assert_come_back(&folder, stem);
    }
    assert_eq!(gltf_json(&folder.read("gltf/arm.glb"))["skins"].as_array().unwrap().len(), 1);
}

#[test]
fn an_export_harms_no_file_and_refuses_a_stale_chain() {
    let folder = baked_hero();
    let line = "export hero.lod.json --quality preview --target table --out out";
    folder.refuse(
        "export hero.lod.json --quality preview --target table --out . --overwrite",
        &["hero_LOD1.glb", "never exports"],
    );
    folder.write("out/hero.lodt", "theirs");
    folder.refuse(line, &["hero.lodt", "--overwrite"]);
    folder.succeed(&format!("{line} --overwrite"));
    assert_eq!(folder.report(line)["written"], json!([]));
    folder.succeed("bake hero.obj --quality preview --ratios 0.3");
    folder.succeed(line);
    assert!(folder.at("out/hero_LOD1.glb").exists() && !folder.at("out/hero_LOD2.glb").exists());
    folder.write("hero_LOD1.glb", "x");
    folder.refuse(line, &["has been altered"]);
}

/// A manifest's switch distances in metres: moving away, then coming back.
fn switches(manifest: &Value) -> Vec<f64> {
    let all: Vec<_> = manifest["levels"].as_array().unwrap()[1..].iter().chain([&manifest["cull"]]).collect();
    let distances = all
        .iter()
        .map(|level| &level["coarsen_distance"])
        .chain(all.iter().rev().map(|level| &level["refine_distance"]));
    distances
        .map(|distance| distance.as_f64().unwrap() * manifest["units"]["metres_per_unit"].as_f64().unwrap())
        .collect()
}

#[test]
fn the_table_switches_as_the_manifest_says_and_the_options_do_their_jobs() {
    let folder = baked_hero();
    folder.succeed("export hero.obj --quality preview --target table --out out --shadow-meshes --level-colors");
    let bytes = folder.read("out/hero.lodt");
    let mut level = 0;
    let table = Table::parse(&bytes).unwrap();
    for (distance, next) in switches(&folder.json("hero.lod.json")).into_iter().zip([1, 2, 3, 2, 1, 0]) {
        let sides = if next > level { [0.999, 1.001] } else { [1.001, 0.999] };
        assert_eq!(sides.map(|side| table.level((distance * side) as f32, Some(level))), [level, next]);
        level = next;
    }
    // A table that was stored without the part for any camera still opens, and goes by its distances.
    assert_eq!(Vec::from_iter((0..bytes.len()).filter(|&end| Table::parse(&bytes[..end]).is_ok())), [36 + 3 * 16]);
    let stored = Table::parse(&bytes[..36 + 3 * 16]).unwrap();
    let lens = Lens { fov_y_rad: 60f64.to_radians(), height_px: 1080.0 };
    for distance in (0..80).map(|step| 1.13f64.powi(step)) {
        let views = [View::Perspective { lens, distance }];
        assert_eq!(
            [&table, &stored].map(|table| table.level_in(&views, Some(1))),
            [table.level(distance as f32, Some(1)); 2]
        );
    }
    let [whole, shadow, coarser] =
        ["LOD1", "LOD1_shadow", "LOD2"].map(|name| levels_of(&folder, &format!("out/hero_{name}.glb")).remove(0));
    assert!(shadow.counts().triangles < whole.counts().triangles && shadow.counts().vertices < whole.counts().vertices);
    assert!(primitives(&shadow).all(|primitive| primitive.streams().len() == 1) && shadow.scene().images.is_empty());
    let color = |asset| primitives(asset).next().unwrap().stream(&Semantic::Color(0)).unwrap().vec3(0);
    assert_ne!(color(&whole), color(&coarser));
}

#[test]
#[cfg(unix)]
fn a_name_stays_text_in_scripts_and_scenes() {
    let folder = Folder::with_hero();
    let name = "a\"]\n[node é";
    folder.write(&format!("{name}.lod.json"), r#"{ "source": "hero.obj" }"#);

    folder.succeed("bake . --quality preview --ratios 0.3");
    for target in ["godot", "unity", "unreal"] {
        assert_eq!(
            folder
                .run_with(&[
                    "export",
                    &format!("{name}.lod.json"),
                    "--quality=preview",
                    "--target",
                    target,
                    "--out",
                    target
                ])
                .code,
            Some(0)
        );
    }
    let text = |file: &str| String::from_utf8(folder.read(file)).unwrap();
    let scene = text(&format!("godot/{name}.tscn"));
    assert!(
        scene.lines().filter(|line| line.starts_with("[node")).count() == 1
            && scene.contains(r#"path="a\"]\n[node é.glb""#),
        "{scene}"
    );
    assert!(
        ["godot/lodscope_lod.gd", "unity/Editor/LodscopeImporter.cs", "unreal/lodscope_import.py"]
            .iter()
            .all(|file| !text(file).contains('é'))
    );
}

#[test]
fn a_folder_is_exported_with_its_subfolders_and_what_is_up_to_date_is_skipped() {
    let folder = Folder::new();
    for stem in ["art/a/rock", "art/b/rock", "art/c/stale"] {
        folder.add_prop(stem, "skin.png", [9, 9, 9]);
    }
    folder.succeed("bake art --quality preview --ratios 0.5");
    folder.write("art/c/skin.png", png([1, 1, 1]));
    let export = |flags: &str| {
        let run = folder.run(&format!("export art --target unity --out out --quality preview {flags}"));
        assert!(run.code == Some(2) && run.stderr.contains("stale.lod.json"), "{}", run.stderr);
        run.stdout.lines().last().unwrap().to_owned()
    };
    assert_eq!(export(""), "2 exported, 0 up to date, 1 failed.");
    let scripts: Vec<_> = folder.contents("out").into_keys().filter(|file| file.ends_with(".cs")).collect();
    assert_eq!(scripts, ["Editor/LodscopeImporter.cs"], "a second copy would not compile");
    assert_eq!(export(""), "0 exported, 2 up to date, 1 failed.");
    std::fs::remove_file(folder.at("out/b/rock.fbx")).unwrap();
    assert_eq!(export(""), "1 exported, 1 up to date, 1 failed.");
    assert_eq!(export("--lod-bias 2"), "2 exported, 0 up to date, 1 failed.");
}

#[test]
fn godot_and_bevy_get_no_extension_that_they_lack() {
    let mut builder = draft(vec![(json!({}), vec![lump().with_grid_uvs().material(0).build()])]);
    let places = lodscope_asset::Array::from_rows([[0.0; 3], [3.0, 0.0, 0.0]]);
    builder.scene.nodes[0].instances =
        lodscope_asset::Instances::new(vec![("TRANSLATION".into(), places.into())]).unwrap();
    let webp = lodscope_asset::images::encode(&image::RgbImage::new(4, 4).into(), image::ImageFormat::WebP).unwrap();
    builder.scene.materials[0].base_color_map =
        Some(builder.add_texture(lodscope_asset::Image::embedded("a", webp), None));
    builder.scene.textures[0].image = None;
    builder.scene.textures[0].passthrough.add_extension("EXT_texture_webp").insert("source".into(), 0.into());
    builder.scene.extensions_used =
        ["EXT_texture_webp", "EXT_mesh_gpu_instancing", "KHR_mesh_quantization"].map(String::from).into();
    builder.scene.extensions_required = builder.scene.extensions_used.clone();
    let folder = Folder::new();
    folder.write("it.glb", glb(&builder.finish().unwrap()));
    folder.succeed(&format!("bake it.glb {QUICK}"));
    let triangles: Vec<_> =
        (0..2).map(|level| folder.json("it.lod.json")["levels"][level]["triangles"].as_u64().unwrap()).collect();
    for target in ["godot", "bevy"] {
        folder.succeed(&format!("export it.glb --quality preview --target {target} --out {target}"));
        let document = gltf_json(&folder.read(&format!("{target}/it.glb")));
        assert!(
            document["extensionsUsed"].is_null() && document["images"][0].to_string().contains("png"),
            "{document}"
        );
        let marked =
            document["nodes"].as_array().unwrap().iter().filter_map(|node| node["extras"]["lodscope_level"].as_u64());
        assert_eq!(marked.count(), 4);
        let levels = levels_of(&folder, &format!("{target}/it.glb"));
        assert_eq!(Vec::from_iter(levels.iter().map(|level| level.counts().triangles as u64)), triangles);
    }
}

#[test]
#[ignore = "needs the corpus, Node with gltf-validator, and Blender with numpy"]
fn real_assets_come_back_whole_through_the_validator_ufbx_and_blender() {
    for name in ["mannequiny", "barbarian", "tree", "kaykit_castle"] {
        let folder = Folder::new();
        let mesh = meshes(&format!("corpus/models/{name}")).remove(0);
        folder.write("it.lod.json", json!({ "source": mesh }).to_string());
        folder.succeed("bake it.lod.json --quality preview --ratios 0.5,0.2 --height 2");
        assert_come_back(&folder, "it");
        folder.succeed("export it.lod.json --quality preview --target bevy --out bevy --shadow-meshes --level-colors");
        for file in ["gltf/it.glb", "bevy/it.glb", "bevy/it_LOD1_shadow.glb"] {
            assert!(
                validator_errors(&folder.at(file)).iter().all(|error| validator_errors(&mesh).contains(error)),
                "{name}, {file}: {:?}",
                validator_errors(&folder.at(file))
            );
        }
        let levels = levels_of(&folder, "gltf/it.glb");
        let source = levels[0].scene();
        let written = levels.iter().map(|level| level.counts().triangles as u64).sum::<u64>();
        for found in blender(&folder, ["unity/it.fbx", "unreal/it.fbx"].map(|file| folder.at(file))).as_array().unwrap()
        {
            println!("{name}: {found}");
            let count = |key: &str| found[key].as_u64().unwrap();
            assert!(
                count("triangles") <= written
                    && count("triangles") * 100 >= written * 97
                    && count("missing_images") == 0,
                "{name}: {found}"
            );
            assert!(
                count("bones") as usize >= source.skins.first().map_or(0, |skin| skin.joints.len()),
                "{name}: {found}"
            );
            assert!(count("shape_keys") as usize >= levels[0].morph_target_count(), "{name}: {found}");
            assert!(
                count("materials") as usize >= source.materials.len()
                    && (count("actions") == 0) == source.animations.is_empty(),
                "{name}: {found}"
            );
        }
    }
}

#[test]
#[ignore = "needs the corpus, and FBX2glTF from npm"]
fn autodesks_sdk_reads_the_textures_and_clips_of_an_export() {
    for name in ["barbarian", "mannequiny", "shoe"] {
        let folder = Folder::new();
        folder.write("it.lod.json", json!({ "source": meshes(&format!("corpus/models/{name}"))[0] }).to_string());
        folder.succeed(&format!("bake it.lod.json {QUICK}"));
        for target in ["unity", "unreal"] {
            folder.succeed(&format!("export it.lod.json --quality preview --target {target} --out {target}"));
            let written = &levels_of(&folder, &format!("{target}/it.fbx"))[0];
            let arguments = ["--binary", "--input", &format!("{target}/it.fbx"), "--output", &format!("{target}/back")];
            let output = folder.command("FBX2glTF").args(arguments).output().unwrap();
            assert!(output.status.success(), "{name}: {output:?}");
            let back = &levels_of(&folder, &format!("{target}/back.glb"))[0];
            let color_maps = |asset: &Asset| {
                let scene = asset.scene();
                let image = |material: &lodscope_asset::ResolvedMaterial| {
                    scene.images[material.base_color_map?.sampled.image].bytes().cloned()
                };
                let materials = asset.resolved_materials();
                let used = primitives(asset).filter_map(|primitive| Some(&materials[primitive.material()?]));
                std::collections::BTreeSet::from_iter(used.filter_map(image))
            };
            assert!(
                color_maps(back) == color_maps(written) && color_maps(back).is_empty() == (name == "mannequiny"),
                "{name}"
            );
            assert_eq!(back.scene().animations.len(), written.scene().animations.len(), "{name}");
        }
    }
}
