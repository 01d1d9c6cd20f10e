//! Settings that one level can override, what frees a level that is held, and the flags on levels.

use glam::DVec3;
use lodscope_asset::Semantic;
use lodscope_bake::Flag;
use lodscope_bake::settings::{BakeSettings, PartSettings, SelectionSettings};
use lodscope_base::cancel::to_completion;
use lodscope_base::geometry::Bvh;
use lodscope_measure::hausdorff;
use lodscope_reduce::simplify::StopReason;
use lodscope_test_support::*;
use serde_json::json;

#[test]
#[ignore = "slow"]
fn an_override_gives_one_level_what_the_setting_gives_them_all() {
    let folder = Folder::with_hero();
    let bake = |settings: serde_json::Value| {
        folder.write("hero.lod.json", json!({ "source": "hero.obj", "bake": settings }).to_string());
        let levels = folder.report("bake hero.lod.json --quality preview --overwrite")["assets"][0]["levels"].clone();
        [1, 2].map(|level| levels[level]["hash"].clone())
    };
    let plain = bake(json!({ "levels": [{ "ratio": 0.4 }, { "ratio": 0.05 }], "chained": false }));
    for (key, value) in [
        ("feature_angle_deg", json!(3)),
        ("seam_penalty", json!(20_000)),
        ("min_triangles", json!(300)),
        ("chained", json!(true)),
        ("format", json!("obj")),
        ("attribute_weights", json!({ "uv": 30 })),
    ] {
        let mut one_level = json!({ "levels": [{ "ratio": 0.4 }, { "ratio": 0.05 }], "chained": false });
        let mut all = json!(null);
        all.clone_from(&one_level);
        one_level["levels"][1][key] = value.clone();
        all[key] = value;
        let one_level = bake(one_level);
        let all = bake(all);
        assert!(one_level[0] == plain[0] && one_level[1] != plain[1] && one_level[1] == all[1], "{key}");
    }
    folder.edit_json("hero.lod.json", |manifest| manifest["bake"]["levels"][1]["seam_penalty"] = json!(-1));
    folder.refuse("bake hero.lod.json", &["bake.levels[1].seam_penalty"]);
}

#[test]
fn a_border_that_one_level_locks_is_the_sources_even_in_a_chain() {
    let source = source(&asset(grid(30, 30, hills).build()));
    let mut settings = BakeSettings { lock_border: Some(false), ..ratios(&[0.3, 0.15]) };
    settings.levels[1].lock_border = Some(true);
    for quality in QUALITIES {
        let open: Vec<_> =
            bake_at(quality, &source, &settings).levels().map(|level| open_edges(&level.asset)).collect();
        assert!(open[0].len() < 120 && open[1] == open_edges(source.asset()), "{quality:?}");
    }
}

#[test]
fn a_dropped_part_stays_dropped_and_counts_in_the_error() {
    let source = source(&rocks());
    let mut settings = ratios(&[0.5, 0.25, 0.1]);
    settings.levels[1].drop_parts.insert("Flint".to_owned());
    let chain = bake_at(QUALITIES[0], &source, &settings);
    assert_eq!(chain.levels().map(|level| level.counts.draw_calls).collect::<Vec<_>>(), [4, 3, 3]);
    assert!(chain.entries[0].error().unwrap() < 0.2 && chain.entries[1].level.surface_error().unwrap() > 2.5);
    let written = gltf_json(&glb(&chain.entries[2].level.asset));
    assert!(
        written["nodes"][0]["name"] == "Flint"
            && written["nodes"][0].get("mesh").is_none()
            && written["meshes"].as_array().unwrap().len() == 3
    );

    settings.levels[2].drop_parts.extend(["Chalk", "Slate", "Rolling"].map(String::from));
    assert!(bake_at(QUALITIES[0], &source, &settings).skipped[0].reason.contains("all its parts are dropped"));
}

#[test]
fn merging_saves_draw_calls_and_moves_nothing() {
    let source = source(&rocks());
    let mut settings = ratios(&[0.3]);
    let apart = bake_at(QUALITIES[0], &source, &settings).entries.remove(0).level;
    settings.levels[0].merge_parts = true;
    let merged = bake_at(QUALITIES[0], &source, &settings).entries.remove(0).level;
    assert_near(merged.measured().unwrap().posed_error.unwrap(), apart.measured().unwrap().posed_error.unwrap(), 0.03);

    let read = lodscope_test_support::source(&merged.asset);
    assert_eq!(
        (read.counts.draw_calls, read.counts.triangles, read.asset().scene().animations.len()),
        (2, apart.counts.triangles, 1)
    );
    assert!(to_completion(|task| hausdorff(&read.bvh, &Bvh::new(apart.asset.rest_surface()), task)).upper < 1e-3);
    let faces = corners(read.asset(), Semantic::Position).into_iter().zip(corners(read.asset(), Semantic::Normal));
    let inward =
        faces.filter(|([a, b, c], normals)| (b - a).cross(c - a).dot(normals.iter().sum::<DVec3>()) < 0.0).count();
    assert!(inward * 100 < read.counts.triangles, "the mirrored rock is inside out");

    // A level with every triangle is worth having if it is merged.
    settings.set_targets(ratios(&[1.0]).targets());
    assert_eq!(bake_at(QUALITIES[0], &source, &settings).entries[0].level.counts.draw_calls, 2);
}

#[test]
fn dropped_normal_maps_leave_both_formats_and_count_in_the_appearance() {
    let folder = Folder::with_hero();
    folder.write("hero.mtl", "newmtl first\nmap_Kd maps/skin.png\nmap_Bump maps/bumps.png\n");
    folder.write("maps/bumps.png", png([210, 128, 255]));
    let levels = json!([{ "ratio": 0.5, "format": "obj" }, { "ratio": 0.3, "drop_normal_maps": true }, { "ratio": 0.2, "format": "obj" }]);
    folder.write("hero.lod.json", json!({ "source": "hero.obj", "bake": { "levels": levels } }).to_string());
    let levels = folder.report("bake hero.obj --quality preview")["assets"][0]["levels"].clone();
    let has_map =
        |file: &str| lodscope_formats::read(&folder.at(file)).unwrap().asset.scene().materials[0].normal_map.is_some();
    assert_eq!(["hero_LOD1.obj", "hero_LOD2.glb", "hero_LOD3.obj"].map(has_map), [true, false, false]);
    assert!(
        levels[2]["appearance_error"].as_f64().unwrap() > 2.0 * levels[1]["appearance_error"].as_f64().unwrap(),
        "{levels}"
    );
    let written = gltf_json(&folder.read("hero_LOD2.glb"));
    assert_near(levels[2]["bytes"].as_f64().unwrap(), written["buffers"][0]["byteLength"].as_f64().unwrap(), 0.001);
}

#[test]
fn the_remedy_for_a_missed_target_frees_it_and_the_cause_is_on_the_mesh() {
    let whole = [("Flint".to_owned(), PartSettings { exclude: true, ..PartSettings::default() })].into();
    let on_border: fn(&DVec3) -> bool = |at| (at.truncate() - 0.5).abs().max_element() > 0.4999;
    for (asset, settings, hold, is_cause) in [
        (
            asset(grid(40, 40, hills).build()),
            BakeSettings { lock_border: Some(true), ..ratios(&[0.03]) },
            StopReason::LockedBorder,
            on_border,
        ),
        (rocks(), BakeSettings { parts: whole, ..ratios(&[0.1]) }, StopReason::ExcludedParts, |at| at.x < 1.5),
        (asset(lump().build()), ratios(&[0.015]), StopReason::TriangleFloor, |_| false),
    ] {
        let source = source(&asset);
        let mut settings = settings;
        let level = bake(&source, &settings).entries.remove(0).level;
        let missed = level.missed().unwrap();
        let held_at = &level.reduction().unwrap().held_at;
        assert!(
            missed.held_by == hold
                && held_at.iter().all(is_cause)
                && held_at.is_empty() == (hold == StopReason::TriangleFloor),
            "{missed:?}"
        );
        settings.levels[0] = settings.remedy(0, hold, missed.target).unwrap().1;
        assert!(bake(&source, &settings).entries[0].level.counts.triangles <= missed.target, "{hold:?}");
    }
}

#[test]
fn levels_that_save_little_are_never_selected_or_shrink_are_flagged() {
    let source = source(&rocks());
    let mut settings = ratios(&[0.85, 0.4, 0.2, 0.1]);
    settings.levels[2].drop_parts.insert("Flint".to_owned());
    let chain = bake_at(QUALITIES[0], &source, &settings);
    let by_hand = SelectionSettings {
        mode: lodscope_bake::settings::SelectionMode::Distance,
        distances: vec![20.0, 40.0, 90.0, 80.0],
        ..Default::default()
    };
    let flags = lodscope_bake::flags(&chain, &source, &chain.selector(&by_hand, None, source.bounds.radius).unwrap());
    assert_eq!(flags, [vec![Flag::SavesLittle], vec![], vec![Flag::NeverSelected, Flag::Shrinks], vec![Flag::Shrinks]]);
}
