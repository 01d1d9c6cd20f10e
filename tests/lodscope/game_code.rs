//! What game code can do to level 0, it can do to every level, unless the user has said that the asset is static.

use std::collections::BTreeSet;
use std::sync::Arc;

use glam::{DVec3, dvec3};
use lodscope_asset::{Array, Asset, AssetBuilder, Instances, Property, Semantic, plain};
use lodscope_bake::settings::{BakeSettings, Origin, SelectionSettings, Target, Technique};
use lodscope_bake::{Chain, Source};
use lodscope_base::geometry::{Bvh, Ray, Surface, Triangle};
use lodscope_document::usage::{Drawn, Usage};
use lodscope_test_support::*;
use serde_json::json;

/// What one node draws.
fn part(asset: &Asset, name: &str) -> Surface {
    let mut surface = Surface::default();
    for posed in asset.posed(asset.rest_pose()).filter(|posed| asset.label(posed.placement.node) == name) {
        let first = surface.points.len() as u32;
        surface.faces.extend(posed.faces().map(|face| face.map(|vertex| first + vertex)));
        surface.points.extend(posed.positions());
    }
    surface
}

/// Checks that each part by itself is within about the level's error of its source, so that a game can move it
/// anywhere.
#[track_caller]
fn assert_parts_stand_alone(source: &Source, chain: &Chain, names: &[&str]) {
    for (entry, name) in chain.entries.iter().flat_map(|entry| names.iter().map(move |name| (entry, name))) {
        let [whole, reduced] = [source.asset(), &entry.level.asset].map(|asset| Bvh::new(part(asset, name)));
        assert!(!reduced.surface().faces.is_empty(), "{name} is gone from {:?}", entry.level.counts);
        // Skip the faces that the part itself hides, which stay hidden wherever it moves.
        let is_outside = |face: &Triangle| {
            let ray = Ray { origin: face.centroid() + face.normal() * 1e-4, direction: face.normal().as_vec3() };
            whole.first_hit(ray, 0, f64::INFINITY, |_| true).is_none()
        };
        let outside = whole.surface().triangles().filter(|face| face.area() > 0.0 && is_outside(face));
        let distance = outside.map(|face| reduced.nearest(face.centroid(), 0).distance).fold(0.0, f64::max);
        assert!(distance < 2.0 * entry.error().unwrap(), "{name} is off by {distance}, in {:?}", entry.error());
    }
}

fn sizes(sizes_px: &[u32], settings: BakeSettings) -> BakeSettings {
    BakeSettings { levels: sizes_px.iter().map(|&size_px| Target::Screen(size_px).into()).collect(), ..settings }
}

#[test]
fn with_no_flags_every_level_has_each_part_on_its_own_node_and_material() {
    let source = source(&vehicle());
    let chain = bake(&source, &BakeSettings::default());
    assert!(chain.entries.len() >= 3 && chain.kept_materials.is_none());
    for level in chain.levels() {
        assert!(level.origin() == Origin::Reduced && level.asset.scene() == source.asset().scene());
    }
    assert_parts_stand_alone(&source, &chain, &["Hull", "Turret", "Hatch", "Wheel0", "Wheel3"]);
}

#[test]
fn what_another_node_hides_is_kept_and_measured_unless_the_asset_is_static() {
    let [shell, core] = [1.0, 0.4].map(|size| vec![lump().moved(|at| at * size).material(0).build()]);
    let source =
        source(&draft(vec![(json!({ "name": "Shell" }), shell), (json!({ "name": "Core" }), core)]).finish().unwrap());
    let by_ratio = ratios(&[0.3, 0.015]);
    let mut lid_apart = BakeSettings { is_static: true, ..by_ratio.clone() };
    lid_apart.parts.entry("Shell".to_owned()).or_default().apart = true;
    for settings in [by_ratio, lid_apart] {
        assert_parts_stand_alone(&source, &bake(&source, &settings), &["Shell", "Core"]);
    }
}

#[test]
fn a_static_vehicle_is_merged_and_baked_but_for_its_exceptions() {
    let source = source(&textured(&vehicle()));
    let mut settings = sizes(&[32], static_chain());
    let whole = only_level(&source, &settings);
    assert!(whole.is_rebaked() && whole.counts.draw_calls == 1, "{:?}", whole.counts);
    let usage = Usage::new(source.asset(), Some(&whole));
    assert!(usage.nodes.iter().chain(&usage.materials).all(|&drawn| drawn == Drawn::Elsewhere), "{usage:?}");

    settings.parts.entry("Turret".to_owned()).or_default().apart = true;
    settings.keep_materials.insert("Paint".to_owned());
    for quality in QUALITIES {
        let chain = bake_at(quality, &source, &settings);
        let level = &chain.entries[0].level;
        assert!(level.is_rebaked() && level.counts.draw_calls == 4, "{quality:?}: {:?}", level.counts);
        assert_parts_stand_alone(&source, &chain, &["Turret"]);
        let painted = level.asset.placed_primitives().filter(|(_, primitive)| {
            level.asset.scene().materials[primitive.material().unwrap()] == source.asset().scene().materials[0]
        });
        let paint_triangles = painted.map(|(_, primitive)| primitive.faces().len()).sum();
        let usage = Usage::new(source.asset(), Some(level));
        assert!(paint_triangles > 12);
        assert_eq!(usage.materials, [Drawn::Triangles(paint_triangles), Drawn::Elsewhere, Drawn::Elsewhere]);
        assert_eq!(usage.nodes[1..3], [Drawn::Triangles(part(&level.asset, "Turret").faces.len()), Drawn::Elsewhere]);
    }
}

#[test]
fn a_kept_material_keeps_its_texture_and_its_uvs_in_every_technique() {
    let mut scene = AssetBuilder::from(&super::card_clouds::shrub());
    let map = scene.add_texture(painted(16, |uv| [uv.x, uv.y, 0.0, 1.0]), None);
    scene.scene.materials[0].base_color_map = Some(map);
    let trunk = grid(12, 8, |u, v| globe(u, v) * dvec3(0.2, 1.2, 0.2) + DVec3::Y * 1.2);
    scene.meshes[0].primitives = vec![trunk.with(Semantic::Uv(0), |at| [0.5, at.position.y / 2.4]).material(0).build()];
    let folder = Folder::new();
    folder.write("shrub.glb", glb(&scene.finish().unwrap()));
    for technique in ["rebake", "proxy", "cards"] {
        folder.succeed(&format!("bake shrub.glb --triangles 400 --technique {technique} --keep-materials Bark"));
        let level = lodscope_formats::read(&folder.at("shrub_LOD1.glb")).unwrap().asset;
        let is_bark = |material: usize| level.material_label(material) == "Bark";
        let bark =
            level.posed(level.rest_pose()).find(|posed| is_bark(posed.primitive.material().unwrap())).expect(technique);
        assert!(level.resolved_materials()[bark.primitive.material().unwrap()].base_color_map.is_some());
        let uvs = bark.primitive.stream(&Semantic::Uv(0)).unwrap();
        for (row, point) in bark.positions().iter().enumerate() {
            // A coarse trunk reaches past the source's tips, and has their UVs there.
            let wanted = glam::dvec2(0.5, (point.y / 2.4).clamp(0.0, 1.0));
            assert!(uvs.vec2(row).as_dvec2().distance(wanted) < 0.05, "{technique}: {} at {point}", uvs.vec2(row));
        }
    }
    assert!(
        folder
            .succeed(&format!("bake shrub.glb {QUICK} --keep-materials Brak"))
            .stderr
            .contains("no material \"Brak\"")
    );
}

/// Boxes of one material, which no reduction can do much about.
fn cabinet() -> Asset {
    let door = |index: u32| (json!({ "translation": [3 * index, 0, 0] }), vec![cube(3, |at| at).material(0).build()]);
    draft((0..4).map(door).collect()).finish().unwrap()
}

#[test]
fn a_level_is_merged_only_where_it_is_shown_small_however_well_it_measures() {
    let source = source(&cabinet());
    for quality in QUALITIES {
        let chain = bake_at(quality, &source, &static_chain());
        let selector = chain.selector_for(&source, &SelectionSettings::default());
        assert_eq!(Vec::from_iter(chain.levels().map(|level| level.counts.draw_calls)), [4, 1], "{quality:?}");
        let merged_px = selector.switches()[2].screen_coverage * 1080.0;
        assert!(merged_px.round() <= 256.0, "{merged_px}");
    }
}

#[test]
fn draw_calls_never_rise_along_a_chain() {
    let mut scene = draft(vec![(json!({}), vec![tree().material(0).build()])]);
    scene.scene.materials[0] = lodscope_asset::Material { double_sided: true, ..matt("Green", [0.1, 0.4, 0.1, 1.0]) };
    let source = source(&scene.finish().unwrap());
    for quality in QUALITIES {
        let chain = bake_at(quality, &source, &sizes(&[32], static_chain()));
        let level = &chain.entries[0].level;
        assert_eq!((level.origin(), level.counts.draw_calls), (Origin::Cards, 1), "{quality:?}");
    }
}

/// Each ball of [`cluster`] with a second UV set: in a square of its own, or over the whole map.
fn lightmapped(is_shared: bool) -> Asset {
    let mut scene = cluster();
    for (ball, mesh) in scene.meshes.iter_mut().enumerate() {
        let radius = if ball == 0 { 1.0 } else { 0.4 };
        let square = glam::dvec2((ball % 3) as f64, (ball / 3) as f64);
        let lightmap =
            |corner: Corner| if is_shared { (square + corner.place * 0.9) / 3.0 } else { corner.place }.into();
        let ball =
            grid(24, 16, globe).moved(|at| at * radius).with_grid_uvs().with(Semantic::Uv(1), lightmap).material(ball);
        mesh.primitives = vec![ball.build()];
    }
    textured(&scene.finish().unwrap())
}

#[test]
fn a_static_level_reads_the_sources_lightmap_at_the_same_places() {
    let lightmap = |asset: &Asset| corners(asset, Semantic::Uv(1)).into_iter().map(Triangle).collect::<Vec<_>>();
    let source = source(&lightmapped(true));
    let level = only_level(&source, &sizes(&[48], static_chain()));
    assert_eq!((level.origin(), level.counts.draw_calls), (Origin::Rebaked, 1));
    let points = corners(source.asset(), Semantic::Uv(1)).into_flattened();
    let faces = (0..points.len() as u32 / 3).map(|face| [0, 1, 2].map(|corner| 3 * face + corner)).collect();
    let charts = Bvh::new(Surface { points, faces });
    // How far the middle of a face is from the place that its light was baked for.
    let slide = |(face, chart): (Triangle, Triangle)| {
        let owner = charts.nearest(chart.centroid(), 0).face;
        source
            .bvh
            .triangle(owner)
            .at(charts.triangle(owner).closest_weights(chart.centroid()))
            .distance(face.centroid())
    };
    let worst = level.asset.rest_surface().triangles().zip(lightmap(&level.asset)).map(slide).fold(0.0, f64::max);
    let pixel = 2.0 * source.bounds.radius / 48.0;
    assert!(worst < 3.0 * pixel, "{} px", worst / pixel);

    // An engine gives each of these nodes a map of its own.
    let source = lodscope_test_support::source(&lightmapped(false));
    let [planned, level] = [None, Some(Technique::Rebake)]
        .map(|technique| only_level(&source, &BakeSettings { technique, ..sizes(&[48], static_chain()) }));
    for level in [&planned, &level] {
        assert_eq!(
            level.asset.placed_primitives().map(|(placement, _)| placement.node).collect::<BTreeSet<_>>(),
            (0..6).collect()
        );
    }
    assert!(
        primitives(&level.asset)
            .all(|primitive| primitive.stream(&Semantic::Uv(1)) != primitive.stream(&Semantic::Uv(0)))
    );
}

#[test]
fn instances_keep_their_colours_in_a_baked_level_and_where_they_become_nodes() {
    let mut scene = cluster();
    let colors = [[1.0, 0.0, 0.0], [0.0, 0.5, 1.0]];
    let attributes = [("TRANSLATION", [[0.0; 3], [0.0, 1.0, 0.0]]), ("_COLOR_0", colors)];
    let instances =
        Instances::new(attributes.map(|(name, rows)| (name.to_owned(), Arc::new(Array::from_rows(rows)))).into());
    scene.scene.nodes[1].instances = instances.unwrap();
    let source = source(&scene.finish().unwrap());
    for technique in [None, Some(Technique::Proxy)] {
        let level = only_level(&source, &BakeSettings { technique, ..sizes(&[32], static_chain()) });
        assert!(level.origin() != Origin::Reduced && !part(&level.asset, "Ball 1").faces.is_empty());
        assert_eq!(level.asset.scene().nodes[1].instances, source.asset().scene().nodes[1].instances);
    }

    let plain = plain::core_only(source.asset(), lodscope_asset::images::as_png_or_jpeg).unwrap();
    let color = |&node: &usize| {
        let primitive = &plain.meshes()[plain.scene().nodes[node].mesh.unwrap()].primitives[0];
        plain.resolved_materials()[primitive.material().unwrap()].base_color.truncate().to_array()
    };
    assert_eq!(Vec::from_iter(plain.scene().nodes[1].children.iter().map(color)), [[0.1, 0.0, 0.0], [0.0, 0.35, 0.1]]);
}

#[test]
fn a_gentle_clip_costs_a_rig_no_bone() {
    let bones = |turn: Option<f32>| {
        let mut rig = AssetBuilder::from(&super::characters::leg());
        let joints = Vec::from_iter(rig.scene.skins[0].joints.iter().map(|joint| joint.node));
        let sway = |turn: f32| {
            let keys = |&joint: &usize| {
                let rest = rig.scene.nodes[joint].rest.affine().to_scale_rotation_translation().1.as_quat();
                (
                    joint,
                    Property::Rotation,
                    Array::from_rows(
                        [rest, rest * glam::Quat::from_rotation_z(turn)].map(|rotation| rotation.to_array()),
                    ),
                )
            };
            clip(joints.iter().map(keys).collect())
        };
        rig.scene.animations = Vec::from_iter(turn.map(sway));
        let chain = bake_at(QUALITIES[0], &source(&rig.finish().unwrap()), &sizes(&[256, 32], BakeSettings::default()));
        chain.levels().map(|level| (level.cuts.folded_bones.clone(), level.bones.len())).unzip::<_, _, Vec<_>, Vec<_>>()
    };
    let [(folded, counts), (folded_with_clip, counts_with_clip)] = [None, Some(0.02)].map(bones);
    assert_eq!(folded_with_clip, folded);
    // At the triangle floor a bone may also lose its last vertex.
    assert!(matches!((&counts[..], &counts_with_clip[..]), ([5, 2..5], [5, 2..5])), "{counts:?}, {counts_with_clip:?}");
}

#[test]
fn a_bake_says_what_static_would_save_and_an_earlier_chain_is_told_once() {
    let folder = Folder::new();
    folder.write("toy.glb", glb(&cluster().finish().unwrap()));
    let bake = |flags: &str| folder.succeed(&format!("bake toy.glb --quality preview --sizes 64 {flags}"));
    let first = bake("");
    assert!(first.stdout.contains("Static: 1 draw for 6") && !first.stderr.contains("--static"), "{}", first.stdout);
    assert!(bake("").stdout.contains("--static"), "a chain that is up to date says so too");

    let as_earlier = || {
        folder.edit_json("toy.lod.json", |manifest| {
            manifest["built_from"]["simplifier"] = json!("meshoptimizer 1.3, method 5")
        })
    };
    as_earlier();
    assert_eq!([bake(""), bake("")].map(|run| run.stderr.contains("--static")), [true, false]);
    as_earlier();
    let last = bake("--static");
    assert!(!(last.stdout + &last.stderr).contains("--static"));
    let manifest = folder.json("toy.lod.json");
    assert!(manifest["bake"]["static"] == true && manifest["levels"][1]["draw_calls"] == 1);
}

#[test]
#[ignore = "slow"]
fn a_preset_and_a_level_pass_static_on() {
    let folder = Folder::new();
    folder.write("level.glb", glb(&cabinet()));
    folder.write("props.preset.json", r#"{ "bake": { "static": true, "keep_materials": ["first"] } }"#);
    let is_static = |manifest: &str| folder.json(manifest)["bake"]["static"] == true;
    let props_are_static = |flags: &str| {
        let report = folder.report(&format!("scene level.glb {flags}"));
        is_static(&report["props"][0].as_str().unwrap().replace(".glb", ".lod.json"))
    };
    assert_eq!(["", "--static", "", "--static=false"].map(props_are_static), [false, true, true, false]);
    folder.succeed(&format!("bake level.glb {QUICK} --preset props"));
    folder.succeed("bake level.glb --quality preview --preset hard-surface");
    assert!(is_static("level.lod.json") && props_are_static(""));
}

#[test]
fn a_gltf_export_switches_each_loose_part_by_itself_at_the_size_of_the_whole() {
    let folder = Folder::new();
    folder.write("cabinet.glb", glb(&cabinet()));
    let coverages = |flags: &str| {
        folder.succeed(&format!("bake cabinet.glb --errors 0.1 --min-triangles 1 {flags}"));
        folder.succeed("export cabinet.lod.json --target gltf --out out");
        let nodes = gltf_json(&folder.read("out/cabinet.glb"))["nodes"].clone();
        Vec::from_iter(
            nodes.as_array().unwrap().iter().filter_map(|node| node["extras"]["MSFT_screencoverage"][0].as_f64()),
        )
    };
    let [loose, whole] = ["", "--static"].map(coverages);
    assert_eq!([loose.len(), whole.len()], [4, 1]);
    // One box has a diagonal of √12, and the row of four one of √129.
    assert_near(loose[0] / whole[0], (12.0f64 / 129.0).sqrt(), 0.02);
}
