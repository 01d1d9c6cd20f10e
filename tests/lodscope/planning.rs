//! The default chain: planned by size on screen, with each level's technique chosen by what it costs.

use lodscope_asset::{Array, Asset, AssetBuilder, ChannelTarget, Image, ObjectKind, Property, Semantic, Stream};
use lodscope_bake::settings::{BakeSettings, Origin, SelectionSettings, Target, Technique};
use lodscope_formats::LevelFormat;
use lodscope_reduce::simplify::Quality;
use lodscope_test_support::*;
use serde_json::json;

#[test]
fn a_static_chain_runs_down_to_a_speck_in_one_draw_with_no_idle_level() {
    let source = source(&cluster().finish().unwrap());
    for quality in QUALITIES {
        let chain = bake_at(quality, &source, &static_chain());
        let selector = chain.selector_for(&source, &SelectionSettings::default());
        assert!(
            (3..=7).contains(&chain.entries.len())
                && chain.skipped.is_empty()
                && chain.kept_materials.clone().is_none()
        );
        let flags = lodscope_bake::flags(&chain, &source, &selector).concat();
        assert!(flags.iter().all(|&flag| flag == lodscope_bake::Flag::Shrinks), "{quality:?}: {flags:?}");
        let last = &chain.entries[chain.entries.len() - 1].level;
        assert!(last.is_rebaked() && last.counts.draw_calls == 1 && last.counts.triangles < 200, "{:?}", last.counts);
        if quality == Quality::Final {
            let at_32_px =
                selector.switches().iter().rposition(|switch| switch.screen_coverage * 1080.0 >= 32.0).unwrap();
            let level = &chain.entries[at_32_px - 1].level;
            assert_eq!(level.counts.draw_calls, 1);
            assert!(flip(&source, &level.asset, &level.materials, 32.0) < 0.13);
        }
    }
}

#[test]
fn a_box_of_several_materials_is_one_draw_as_a_speck() {
    let sides = cube(1, |at| at).build();
    let mut scene = AssetBuilder::default();
    let mut side = |(index, faces): (usize, &[u32])| {
        let mut side = sides.with_geometry(faces.to_vec(), sides.streams().to_vec()).unwrap();
        side.set_material(Some(scene.add_material(matt("Paint", [0.9, 0.3 * index as f32, 0.1, 1.0]))));
        side
    };
    let sides = sides.indices().chunks(12).enumerate().map(&mut side).collect();
    scene.add_object("Crate", glam::DVec3::ZERO, sides);
    let chain = bake(&source(&scene.finish().unwrap()), &static_chain());
    let last = chain.levels().last().unwrap();
    assert!(last.counts.draw_calls == 1 && last.counts.triangles <= 12, "{:?}", last.counts);
}

#[test]
fn auto_keeps_to_the_materials_where_baking_could_be_wrong_and_says_why() {
    let far = || BakeSettings { levels: vec![Target::Screen(32).into()], ..static_chain() };
    let reason = |asset: Asset, settings: &BakeSettings| {
        let chain = bake_at(Quality::Preview, &source(&asset), settings);
        assert_eq!(chain.entries[0].level.origin(), Origin::Baked);
        chain.kept_materials.clone().unwrap()
    };
    let changed = |change: fn(&mut AssetBuilder)| {
        let mut scene = cluster();
        change(&mut scene);
        reason(scene.finish().unwrap(), &far())
    };
    assert!(
        changed(
            |scene| scene.scene.materials[2].base_color_map = Some(scene.add_texture(Image::missing("lost.png"), None))
        )
        .contains("missing")
    );
    assert!(
        changed(|scene| scene.scene.materials.fill(matt("lambert1", [0.5, 0.5, 0.5, 1.0]))).contains("placeholders")
    );
    assert!(
        changed(|scene| _ = scene.scene.materials[0].passthrough.add_extension("VENDOR_toon"))
            .contains("shading of its own")
    );
    let with_variants = changed(|scene| {
        let variants = scene.meshes[0].primitives[0].passthrough_mut().add_extension("KHR_materials_variants");
        variants.insert("mappings".to_owned(), json!([{ "material": 1, "variants": [0] }]));
    });
    assert!(with_variants.contains("variants"));
    let pulsing = changed(|scene| {
        let mut pulse = clip(vec![(0, Property::Scale, Array::from_rows([[0.0; 3], [1.0; 3]]))]);
        pulse.channels[0].target =
            ChannelTarget::Pointer { object: Some((ObjectKind::Material, 0)), path: "emissiveFactor".to_owned() };
        scene.add_animation(pulse);
    });
    assert!(pulsing.contains("animated"));
    let labelled = changed(|scene| {
        let ball = &mut scene.meshes[0].primitives[0];
        let labels =
            Stream::new(Semantic::Custom("_PART".to_owned()), Array::from_rows(vec![[7.0]; ball.vertex_count()]));
        *ball = ball.with_geometry(ball.indices().to_vec(), [ball.streams(), &[labels]].concat()).unwrap();
    });
    assert!(labelled.contains("labels"));
    assert!(
        reason(cluster().finish().unwrap(), &BakeSettings { format: LevelFormat::Obj, ..far() }).contains("format")
    );
    let mut tile = draft(vec![(json!({}), vec![grid(24, 24, hills).material(0).build()])]);
    tile.scene.materials[0] = matt("Grass", [0.1, 0.6, 0.1, 1.0]);
    assert!(reason(tile.finish().unwrap(), &far()).contains("border is locked"));
}

#[test]
fn a_technique_that_is_asked_for_by_name_is_used_with_a_warning() {
    let mut scene = cluster();
    scene.scene.materials[2].base_color_map = Some(scene.add_texture(Image::missing("lost.png"), None));
    let settings = BakeSettings { technique: Some(Technique::Proxy), ..ratios(&[0.05]) };
    let chain = bake_at(Quality::Preview, &source(&scene.finish().unwrap()), &settings);
    assert!(chain.entries[0].level.is_rebaked() && chain.warnings().concat().contains("a texture is missing"));
}

#[test]
fn ratios_stored_entries_and_the_reduce_flag_keep_the_materials() {
    let folder = Folder::new();
    folder.write("toy.glb", glb(&cluster().finish().unwrap()));
    let origins = |flags: &str| {
        let report = folder.report(&format!("bake toy.glb --quality preview {flags}"));
        Vec::from_iter(
            report["assets"][0]["levels"].as_array().unwrap()[1..]
                .iter()
                .map(|level| level["origin"].as_str().unwrap().to_owned()),
        )
    };
    assert_eq!(origins("--static").last().unwrap(), "proxy");
    assert_eq!(origins("--ratios 0.3,0.03"), ["baked"; 2]);
    folder.edit_json("toy.lod.json", |manifest| manifest["bake"]["levels"][1]["technique"] = json!("rebake"));
    assert_eq!(origins(""), ["baked", "rebaked"]);
    let reduced = origins("--plan --technique reduce");
    assert!(reduced.len() > 2 && reduced.iter().all(|origin| origin == "baked"));
    assert!(!folder.at("toy_textures/baked_color.png").exists());
}

#[test]
fn a_plan_that_gives_no_level_says_why_once() {
    let chain = bake(&source(&asset(cube(1, |at| at).build())), &BakeSettings::default());
    assert!(chain.entries.is_empty() && chain.skipped.len() == 1 && chain.skipped[0].reason.contains("too little"));
}

#[test]
#[ignore = "slow"]
fn the_sample_has_several_parts_and_ends_in_a_proxy() {
    let source = source(&lodscope_scene::samples::hydrant().unwrap());
    assert!(source.counts.draw_calls >= 5 && source.asset().placements().len() >= 5);
    let chain = bake(&source, &lodscope_scene::samples::sample_tuning(lodscope_scene::samples::Sample::Hydrant).bake);
    assert_eq!(chain.levels().last().unwrap().origin(), Origin::Proxy);
}
