//! The default chain: planned by size on screen, with each level's technique chosen by what it costs.

use lodscope_asset::{Array, Asset, AssetBuilder, ChannelTarget, Image, ObjectKind, Property, Semantic, Stream};
use lodscope_bake::settings::{BakeSettings, Origin, SelectionSettings, Target, Technique};
use lodscope_formats::LevelFormat;
use lodscope_reduce::simplify::Quality;
use lodscope_test_support::*;
use serde_json::json;

#[test]
fn a_static_chain_runs_down_to_a_speck_in_one_draw_with_no_idle_level() {
    let source = source(&textured(&cluster().finish().unwrap()));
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
        assert_eq!(chain.entries[0].level.origin(), Origin::Reduced);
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
    folder.write("toy.glb", glb(&textured(&cluster().finish().unwrap())));
    let origins = |flags: &str| {
        let report = folder.report(&format!("bake toy.glb --quality preview {flags}"));
        Vec::from_iter(
            report["assets"][0]["levels"].as_array().unwrap()[1..]
                .iter()
                .map(|level| level["origin"].as_str().unwrap().to_owned()),
        )
    };
    assert!(["proxy", "rebaked"].contains(&origins("--static").last().unwrap().as_str()));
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

fn files(chain: &lodscope_bake::Chain) -> Vec<Vec<u8>> {
    chain.levels().map(|level| glb(&level.asset)).collect()
}

#[test]
fn changing_one_level_leaves_the_others_alone_unless_they_are_chained() {
    let asset = asset(grid(60, 40, |u, v| globe(u, v) * (1.0 + 0.1 * (9.0 * u).sin() * (20.0 * v).sin())).build());
    // Each bake gets a new source, so that the results are not equal just because of a cache.
    let baked = |settings: &BakeSettings| files(&bake(&source(&asset), settings));
    let mut planned = BakeSettings::default();
    let before = baked(&planned);
    planned.levels[1].set_target(Target::Screen(1600));
    planned.levels[1].min_triangles = Some(1_000_000);
    assert!(before.len() >= 4, "{}", before.len());
    assert!(baked(&planned) == [&before[..1], &before[2..]].concat());

    for chained in [false, true] {
        let [a, b] = [0.3, 0.2].map(|middle| baked(&BakeSettings { chained, ..ratios(&[0.5, middle, 0.1]) }));
        assert_eq!([a[0] == b[0], a[1] == b[1], a[2] == b[2]], [true, false, !chained]);
    }
}

#[test]
fn preview_has_the_levels_of_final_and_the_ratio_scales_them() {
    let counts = |quality, planned_ratio| {
        let settings = BakeSettings { planned_ratio, ..BakeSettings::default() };
        let chain = bake_at(quality, &source(&cluster().finish().unwrap()), &settings);
        Vec::from_iter(chain.levels().map(|level| level.counts.triangles as f64))
    };
    let [preview, last] = [Quality::Preview, Quality::Final].map(|quality| counts(quality, 1.0));
    assert_eq!(preview, last);
    let share = counts(Quality::Preview, 0.5)[0] / last[0];
    assert!((0.44..0.56).contains(&share), "{share}");
}

#[test]
fn a_draft_keeps_the_finished_levels_that_have_not_changed() {
    let (source, mut settings) = (source(&cluster().finish().unwrap()), BakeSettings::default());
    let finished = bake(&source, &settings);
    settings.levels[1].set_target(Target::Triangles(finished.entries[1].level.counts.triangles - 10));
    let draft = lodscope_bake::preview(&source, &settings, &Default::default(), drop).unwrap();
    let is_kept = |level| finished.levels().any(|kept| std::sync::Arc::ptr_eq(kept, level));
    assert_eq!(Vec::from_iter(draft.levels().take(3).map(is_kept)), [true, false, true]);
}

#[test]
fn explain_gives_the_reasons_of_a_saved_chain_too_and_the_times_of_a_bake() {
    let folder = Folder::new();
    folder.write("toy.glb", glb(&cluster().finish().unwrap()));
    let explained = || {
        let report = folder.report("bake toy.glb --explain");
        let lines = report["assets"][0]["explanation"].as_array().unwrap().iter();
        Vec::from_iter(lines.map(|line| line.as_str().unwrap().to_owned()))
    };
    let (first, again) = (explained(), explained());
    let levels = folder.json("toy.lod.json")["levels"].as_array().unwrap().len() - 1;
    assert!(first[..levels].iter().all(|line| line.contains("the mean cost would be")), "{first:#?}");
    assert!(first.starts_with(&again) && first[again.len()].starts_with("Time: "), "{first:#?}");
}

#[test]
fn a_target_that_is_typed_beside_planned_takes_its_place() {
    let level: lodscope_bake::settings::LevelRequest =
        serde_json::from_value(json!({ "planned": 3, "ratio": 0.2 })).unwrap();
    assert!(level.target() == Some(Target::Ratio(0.2)) && !level.is_planned());
}

#[test]
#[cfg(target_os = "linux")]
fn the_program_takes_no_inexact_function_from_the_systems_maths_library() {
    let output = std::process::Command::new("nm").args(["-D", "--undefined-only"]).arg(program()).output().unwrap();
    let symbols = String::from_utf8(output.stdout).unwrap();
    let names = Vec::from_iter(symbols.split_whitespace().filter_map(|symbol| Some(symbol.split_once('@')?.0)));
    let inexact = "acos asin atan atan2 cos sin tan sincos cosh sinh tanh hypot exp exp2 exp10 expm1 log log2 log10 log1p pow cbrt";
    let is_inexact = |name: &&&str| inexact.split(' ').any(|listed| listed == name.strip_suffix('f').unwrap_or(name));
    assert!(names.contains(&"malloc"));
    assert_eq!(Vec::from_iter(names.iter().filter(is_inexact)), Vec::<&&str>::new());
}

#[test]
fn a_saved_chain_is_saved_again_without_a_bake_and_as_a_bake_would() {
    let [folder, fresh] = [0; 2].map(|_| Folder::new());
    for folder in [&folder, &fresh] {
        folder.write("toy.glb", glb(&cluster().finish().unwrap()));
    }
    folder.succeed("bake toy.glb --static");
    fresh.succeed("bake toy.glb --static --hysteresis 0.3");
    let path = folder.at("toy.lod.json");
    let stored = lodscope_store::Stored::read(&path).unwrap();
    let mut tuning = stored.tuning();
    tuning.selection.hysteresis = 0.3;
    let source = lodscope_bake::Source::new(lodscope_formats::read(&folder.at("toy.glb")).unwrap()).unwrap();
    let destination = lodscope_store::Destination::new(&path, Some(&stored));
    let saved =
        lodscope_store::bake_and_save(&source, &tuning, Quality::Final, &destination, &Default::default()).unwrap();
    assert!(!saved.was_baked && saved.written == ["toy.lod.json"] && saved.removed.is_empty());
    assert_eq!(folder.json("toy.lod.json"), fresh.json("toy.lod.json"));

    folder.write("toy_LOD1.glb", "damaged");
    let destination = lodscope_store::Destination { overwrite: true, ..destination };
    assert!(
        lodscope_store::bake_and_save(&source, &tuning, Quality::Final, &destination, &Default::default())
            .unwrap()
            .was_baked
    );
    assert_eq!(folder.read("toy_LOD1.glb"), fresh.read("toy_LOD1.glb"));
}

#[test]
#[ignore = "slow"]
fn a_dense_source_keeps_its_threads_and_its_seam_in_the_first_planned_level() {
    use glam::dvec3;
    // meshopt sees no cost in a thread's shrinking along itself.
    let thread = |u: f64, v: f64| {
        let (turn, radius) = (u * std::f64::consts::TAU, 4e-5 * (v * std::f64::consts::PI).sin());
        dvec3(radius * turn.sin(), 1.0 + 0.5 * v, radius * turn.cos())
    };
    let source = source(&asset(grid(512, 256, globe).and(grid(4, 64, thread)).with_grid_uvs().build()));
    assert!(source.counts.triangles > 250_000);
    let first = bake(&source, &BakeSettings::default()).entries.remove(0).level;
    assert!(first.counts.triangles < 20_000 && first.surface_error().unwrap() < 0.01, "{:?}", first.measured());
    assert!(open_edges(&first.asset).is_empty());
}

#[test]
fn a_house_whose_probe_loses_its_timbers_still_gets_levels_in_the_middle_distance() {
    let folder = Folder::new();
    folder.write("house.glb", lodscope_scene::samples::Sample::House.bytes().unwrap());
    let source = source(&lodscope_formats::read(&folder.at("house.glb")).unwrap().asset);
    let chain = bake(&source, &static_chain());
    let size_px = |error: Option<f64>| SelectionSettings::size_at_error(error.unwrap(), source.bounds.radius);
    let at_45_px = chain.entries.iter().rfind(|entry| size_px(entry.error()) >= 45.0).unwrap();
    assert!(2 * at_45_px.level.counts.triangles < source.counts.triangles, "{:?}", at_45_px.level.counts);
}

#[test]
fn a_planned_switch_that_may_be_seen_is_moved_out_until_it_is_not() {
    let source = source(&open("hydrant.glb", lodscope_scene::samples::Sample::Hydrant.bytes().unwrap()).asset);
    let may_be_seen = |chain: &lodscope_bake::Chain, place: usize| {
        let selector = chain.selector_for(&source, &SelectionSettings::default());
        let flip = chain.switch_flips(&source, &selector, Default::default())[place].unwrap();
        lodscope_measure::pop::SwitchScore { flip, error_px: selector.cost_px(place + 1) }.may_be_seen()
    };
    let with_moved_switch = |planned_ratio| {
        let chain = bake(&source, &BakeSettings { planned_ratio, ..BakeSettings::default() });
        Some((chain.entries.iter().position(|entry| entry.reason.contains("farther away"))?, chain))
    };
    let (moved, chain) = [1.0, 0.84, 0.7, 0.6, 0.5].into_iter().find_map(with_moved_switch).unwrap();
    let mut unmoved = chain.clone();
    unmoved.entries[moved].least_error = 0.0;
    assert!(may_be_seen(&unmoved, moved) && !may_be_seen(&chain, moved));

    // A level that was asked for by its count takes over where its error says.
    let counts = chain.levels().map(|level| Target::Triangles(level.counts.triangles).into()).collect();
    let by_count = bake(&source, &BakeSettings { levels: counts, ..BakeSettings::default() });
    assert!(by_count.entries.iter().all(|entry| entry.least_error == 0.0));
}
