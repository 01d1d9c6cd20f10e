//! Octahedral impostors, as lodscope draws, saves and exports them.

use glam::{DVec3, dvec3};
use lodscope_asset::{Asset, Semantic};
use lodscope_bake::settings::{BakeSettings, Rebuild};
use lodscope_reduce::billboard::{BillboardOptions, Hemisphere, ImpostorOptions};
use lodscope_test_support::*;
use serde_json::json;

use super::card_clouds::shrub;

fn ending(rebuild: Rebuild) -> BakeSettings {
    let mut settings = ratios(&[]);
    settings.set_ending(rebuild, true);
    settings
}

/// Three balls of three colours, away from the origin, so that any view that is turned or mirrored shows.
pub(crate) fn balls() -> Asset {
    let ball =
        |(place, radius): (DVec3, f64)| grid(24, 12, move |u, v| dvec3(2.0, 3.0, -1.0) + place + globe(u, v) * radius);
    let all = [(DVec3::X, 0.5), (DVec3::Y * 1.2, 0.6), (DVec3::Z, 0.7)]
        .map(ball)
        .into_iter()
        .fold(Soup::default(), Soup::and);
    let color = |corner: Corner| {
        (DVec3::AXES[(corner.face.centroid() - dvec3(2.0, 3.0, -1.0)).max_position()] * 0.6 + 0.05).into()
    };
    let mut builder = draft(vec![(json!({}), vec![all.with::<3>(Semantic::Color(0), color).material(0).build()])]);
    builder.scene.materials[0].metallic = 0.0;
    builder.finish().unwrap()
}

#[test]
#[ignore = "slow"]
fn at_64_px_an_impostor_looks_far_more_like_its_source_than_crossed_billboards() {
    for asset in [shrub(), balls()] {
        let source = source(&asset);
        let billboard = BillboardOptions { planes: Some(3), ..Default::default() };
        let [crossed, impostor] = [Rebuild::Billboard(billboard), Rebuild::Impostor(Default::default())]
            .map(|rebuild| only_level(&source, &ending(rebuild)));
        assert_eq!((impostor.counts.triangles, impostor.counts.draw_calls), (2, 1));
        assert_near(impostor.measured().unwrap().coverage, 1.0, 0.1);
        let [crossed, impostor] = [crossed, impostor].map(|level| flip(&source, &level.asset, &level.materials, 64.0));
        assert!(impostor < 0.65 * crossed, "{impostor}, {crossed}");
    }
}

#[test]
#[ignore = "slow"]
fn a_half_sphere_is_round_its_own_axis_and_is_judged_from_above() {
    let source = source(&balls());
    let [full, y, z] = [None, Some(Hemisphere::Y), Some(Hemisphere::Z)].map(|hemisphere| {
        let level =
            only_level(&source, &ending(Rebuild::Impostor(ImpostorOptions { frames: 8, size_px: 48, hemisphere })));
        level.measured().unwrap().appearance_error
    });
    assert!(y < full * 1.1 && z < full * 1.1, "{full}, {y}, {z}");
}

#[test]
fn an_impostor_is_exported_with_its_shader_or_left_out() {
    let folder = Folder::new();
    folder.write("balls.glb", glb(&balls()));
    folder.succeed("bake balls.glb --ratios 0.5 --impostor=half --format obj");
    let manifest = folder.json("balls.lod.json");
    assert_eq!(manifest["bake"]["levels"][1]["impostor"]["hemisphere"], "y");
    assert_eq!([&manifest["levels"][2]["origin"], &manifest["levels"][2]["file"]], ["impostor", "balls_LOD2.glb"]);
    folder.succeed("check .");
    for (target, shader) in [
        ("godot", "lodscope_impostor.gdshader"),
        ("three", "lodscope_impostor.js"),
        ("unity", "LodscopeSurface.hlsl"),
        ("table", "lodscope_impostor.glsl"),
    ] {
        folder.succeed(&format!("export balls.lod.json --target {target} --out .{target}"));
        let uniforms = &folder.json(&format!(".{target}/balls.{target}.export.json"))["levels"][2]["impostor"];
        let has_file =
            uniforms["shape_map"].as_str().is_some_and(|file| folder.at(&format!(".{target}/{file}")).is_file());
        assert!(uniforms["half_sphere"] == true && has_file == ["unity", "table"].contains(&target));
        assert!(
            String::from_utf8(folder.read(&format!(".{target}/{shader}")))
                .unwrap()
                .contains("ImpostorPoint impostor_point(")
        );
    }
    for target in ["gltf", "unreal", "babylon", "bevy"] {
        assert!(
            folder
                .succeed(&format!("export balls.lod.json --target {target} --out .{target}"))
                .stderr
                .contains("impostor is left out")
        );
        assert_eq!(
            folder.json(&format!(".{target}/balls.{target}.export.json"))["levels"].as_array().unwrap().len(),
            2
        );
    }
    folder.edit_json("balls.lod.json", |manifest| {
        manifest["bake"]["levels"][1]["impostor"] = json!({ "frames": 32, "size_px": 512 })
    });
    folder.refuse("bake balls.glb", &["bake.levels[1].impostor", "4096"]);
}
