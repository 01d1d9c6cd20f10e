//! What Final gains over Preview, thin parts and foliage, and the kinds of target.

use std::f64::consts::TAU;

use glam::{DVec3, dvec3};
use lodscope_bake::settings::{BakeSettings, SelectionSettings, Target};
use lodscope_base::cancel::to_completion;
use lodscope_base::geometry::Bvh;
use lodscope_measure::fidelity::fidelity;
use lodscope_measure::hausdorff;
use lodscope_reduce::simplify::{Budget, Look, Quality, Simplifier, StopReason};
use lodscope_test_support::*;
use serde_json::json;

fn targets(targets: Vec<Target>) -> BakeSettings {
    BakeSettings { levels: targets.into_iter().map(Into::into).collect(), ..four_ratios() }
}

#[test]
fn final_has_much_less_error_and_gives_up_nothing_for_it() {
    let smooth =
        lump().with_grid_uvs().with(lodscope_asset::Semantic::Normal, |corner| corner.position.normalize().into());
    for source in [lump(), smooth].map(|soup| source(&asset(soup.build()))) {
        let [preview, fitted] = QUALITIES.map(|quality| bake_at(quality, &source, &four_ratios()));
        let mut product = 1.0;
        for (preview, fitted) in preview.levels().zip(fitted.levels()) {
            let ratio = fitted.surface_error().unwrap() / preview.surface_error().unwrap();
            assert!(ratio <= 1.0 && fitted.counts.triangles.abs_diff(preview.counts.triangles) <= 2);
            let [at_final, at_preview] = [fitted, preview].map(|level| fidelity(source.asset(), &level.asset));
            assert!(
                at_final.rms <= at_preview.rms * 1.06
                    && at_final.normal_deg <= at_preview.normal_deg * 1.05 + 0.05
                    && at_final.uv_drift <= at_preview.uv_drift * 1.05 + 1e-5,
                "{at_final:?} against {at_preview:?}"
            );
            product *= ratio;
        }
        assert!(product.powf(0.25) < 0.65, "{product}");
    }
}

#[test]
fn a_thin_spike_is_kept_while_triangles_allow_and_counts_once_it_is_gone() {
    let plate = grid(40, 40, |u, v| hills(u, v) + DVec3::Z * 0.01 * (20.0 * u).sin() * (23.0 * v).sin());
    let spike = grid(6, 12, |u, v| {
        dvec3(0.5, 0.5, 0.8 * v) + dvec3((u * TAU).cos(), (u * TAU).sin(), 0.0) * 0.001 * (1.0 - v * v)
    });
    let source = source(&asset(plate.and(spike).build()));
    for level in bake(&source, &four_ratios()).levels() {
        assert!(level.asset.rest_surface().aabb().max.z > 0.75 && level.surface_error().unwrap() < 0.05);
    }
    for level in bake_at(QUALITIES[0], &source, &BakeSettings { min_triangles: 1, ..ratios(&[0.01, 0.0006]) }).levels()
    {
        assert!(level.surface_error().unwrap() >= 0.8 - level.asset.rest_surface().aabb().max.z - 1e-3);
    }
}

#[test]
fn small_holes_through_a_plate_close_and_are_not_drawn_out_into_slits() {
    // The holes are 0.01 wide, in the cells that are odd both ways.
    let cuts = [0.0, 0.24, 0.25, 0.49, 0.5, 0.74, 0.75, 1.0];
    let is_solid = |[x, y]: [usize; 2]| x < 7 && y < 7 && (x % 2 == 0 || y % 2 == 0);
    let quad = |[a, b, c]: [DVec3; 3]| grid(1, 1, move |u, v| a + (b - a) * u + (c - a) * v);
    let mut plate = Soup::default();
    for [x, y] in (0..49).map(|cell| [cell % 7, cell / 7]).filter(|&cell| is_solid(cell)) {
        let low = [(x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1)].map(|(x, y)| dvec3(cuts[x], cuts[y], 0.0));
        let high = low.map(|corner| corner.with_z(0.01));
        plate = plate.and(quad([high[0], high[1], high[3]])).and(quad([low[0], low[3], low[1]]));
        let beside = [[x, y.wrapping_sub(1)], [x + 1, y], [x, y + 1], [x.wrapping_sub(1), y]];
        for side in (0..4).filter(|&side| !is_solid(beside[side])) {
            plate = plate.and(quad([low[side], low[(side + 1) % 4], high[side]]));
        }
    }
    let level = only_level(&source(&asset(plate.build())), &targets(vec![Target::Triangles(64)]));
    // A closed hole's middle is half its width from the source.
    assert!(level.counts.triangles <= 64 && level.surface_error().unwrap() < 0.006, "{:?}", level.surface_error());
}

#[test]
fn ropes_stay_whole_and_keep_some_body() {
    let rope = |i: u32| {
        grid(5, 16, move |u, v| {
            dvec3(0.002 * (u * TAU).sin(), 0.002 * (u * TAU).cos(), 0.0)
                + dvec3(f64::from(i) * 0.2 * v, 0.3 * v * v, 1.0 + 2.0 * v)
        })
    };
    let source = source(&asset((0..8).map(rope).fold(lump(), Soup::and).build()));
    let rope_area = |asset: &lodscope_asset::Asset| {
        asset.rest_surface().triangles().filter(|face| face.centroid().z > 1.3).map(|face| face.area()).sum::<f64>()
    };
    for level in bake(&source, &ratios(&[0.5, 0.25, 0.1])).levels() {
        assert!(
            level.surface_error().unwrap() < 0.06 && rope_area(&level.asset) > 0.4 * rope_area(source.asset()),
            "{:?}, {}",
            level.surface_error(),
            rope_area(&level.asset) / rope_area(source.asset())
        );
    }
}

#[test]
fn leaf_cards_thin_out_gradually_and_keep_their_coverage() {
    let source = source(&asset(tree().with_grid_uvs().build()));
    for quality in QUALITIES {
        let chain = bake_at(quality, &source, &four_ratios());
        assert_eq!(chain.entries.len(), 4);
        for (level, ratio) in chain.levels().zip([0.5, 0.25, 0.1, 0.046]) {
            let in_crown = level.asset.rest_surface().triangles().filter(|face| face.centroid().y > 1.4).count();
            assert_near(in_crown as f64, 1000.0 * ratio, 0.3);
            assert_near(level.measured().unwrap().coverage, 1.0, 0.1);
            assert!(level.measured().unwrap().overdraw >= 1.0);
        }
    }
}

#[test]
fn a_crown_loses_the_leaves_that_are_missed_least() {
    let mut dice = Dice::new(1);
    let mut card = |size: f64| {
        let (center, (across, up)) = (dice.point(), dice.point().normalize().any_orthonormal_pair());
        grid(1, 1, move |u, v| center + (across * (u - 0.5) + up * (v - 0.5)) * size)
    };
    let crown = (0..150).map(|_| card(0.2).and(card(0.05))).reduce(Soup::and).unwrap();
    let source = source(&asset(crown.build()));
    for quality in QUALITIES {
        let settings = BakeSettings { grow_leaves: false, ..ratios(&[0.5]) };
        let kept = bake_at(quality, &source, &settings).entries[0].level.asset.area() / source.asset().area();
        assert!(kept > 0.9, "{quality:?}: {kept}");
    }
}

#[test]
fn the_farthest_places_are_pulled_in_for_no_more_triangles() {
    let vase = source(&asset(vase(96, 64).build()));
    let simplifier =
        Simplifier::new(vase.asset().clone(), lodscope_reduce::welded::WeldedMesh::new(vase.asset()), [&[], &[]]);
    let options = BakeSettings::default().options(vase.asset(), &Default::default());
    let reduced = |most_distance: f64| {
        let budget = Budget { most_distance, ..Budget::by_count(2000) };
        let look = Look { materials: &vase.materials, visibility: None };
        let level = to_completion(|task| simplifier.reduce(Quality::Final, None, budget, &options, look, task)).asset;
        let distance = to_completion(|task| hausdorff(&vase.bvh, &Bvh::new(level.rest_surface()), task));
        (level.counts().triangles, distance.lower)
    };
    let (triangles, distance) = reduced(f64::INFINITY);
    let pulled_in = reduced(0.9 * distance);
    assert!(pulled_in.0 == triangles && pulled_in.1 <= 0.9 * distance, "{pulled_in:?} from {distance}");
    assert!(reduced(0.002).1 <= distance, "a distance that cannot be met does no harm");
}

#[test]
fn a_target_can_be_a_count_or_an_error() {
    let source = source(&asset(lump().build()));
    for quality in QUALITIES {
        let chain = bake_at(
            quality,
            &source,
            &targets(vec![Target::Triangles(1000), Target::Error(0.03), Target::Error(1e-7)]),
        );
        let [by_count, by_error] = [0, 1].map(|index| &chain.entries[index].level);
        assert_eq!(by_count.counts.triangles, 1000);
        assert!(
            (0.02..=0.03).contains(&by_error.surface_error().unwrap()),
            "{quality:?}: {:?}",
            by_error.surface_error()
        );
        assert!(
            chain.entries.len() == 2 && chain.skipped[0].reason.contains("within its error"),
            "{:?}",
            chain.skipped
        );
    }
}

#[test]
#[ignore = "slow"]
fn the_auto_chain_is_good_below_its_shares_and_is_stored_as_errors() {
    let folder = Folder::with_hero();
    assert!(folder.succeed("bake hero.obj --ratios 0.04 --pixel-error 0.5").stdout.contains("--plan"));
    assert!(!folder.succeed("bake hero.obj --auto --pixel-error 2").stdout.contains("--plan"));
    let manifest = folder.json("hero.lod.json");
    let levels = &manifest["levels"].as_array().unwrap()[1..];
    assert!(levels.len() >= 3);
    for level in levels {
        let wanted = [0.5, 0.25, 0.12, 0.05][level["request"].as_u64().unwrap() as usize];
        // At the triangle floor a level cannot be made worse.
        let most = if level["triangles"] == 64 { f64::MAX } else { wanted * 1.5 };
        assert!((wanted..most).contains(&level["screen_coverage"].as_f64().unwrap()), "{level}");
    }
    assert_eq!(folder.report("bake hero.obj --fov 30")["assets"][0]["written"], json!(["hero.lod.json"]));
    let screen = SelectionSettings::default();
    assert_near(screen.coverage_at(screen.error_at(0.25, 3.0), 3.0), 0.25, 1e-4);
}

#[test]
fn a_target_that_cannot_be_met_stops_early_and_says_why() {
    let tile = source(&asset(grid(40, 40, hills).build()));
    for quality in QUALITIES {
        let level = bake_at(quality, &tile, &BakeSettings { lock_border: Some(true), ..ratios(&[0.03]) })
            .entries
            .remove(0)
            .level;
        let missed = level.missed().unwrap();
        assert_eq!(
            (missed.held_by, missed.target, missed.over_by),
            (StopReason::LockedBorder, 96, level.counts.triangles - 96)
        );
        assert!(level.surface_error().unwrap() < 0.04, "{quality:?}: {:?}", level.surface_error());
    }
}

#[test]
fn each_preview_level_is_handed_over_before_the_next_is_made() {
    let source = source(&asset(lump().build()));
    let mut lengths = Vec::new();
    lodscope_bake::preview(&source, &four_ratios(), &Default::default(), |chain| lengths.push(chain.entries.len()))
        .unwrap();
    assert_eq!(lengths, [1, 2, 3, 4]);
}

#[test]
fn a_large_mesh_gets_the_same_preview_whatever_was_asked_before() {
    let rough = grid(160, 140, |u, v| {
        hills(u, v) + DVec3::Z * 0.01 * lodscope_scene::samples::noise(dvec3(u, v, 0.0) * 20.0, 3)
    });
    let asset = asset(rough.with_grid_uvs().build());
    let levels = |source: &lodscope_bake::Source, wanted: &[f64]| {
        let chain = lodscope_bake::preview(source, &ratios(wanted), &Default::default(), drop).unwrap();
        for (level, ratio) in chain.levels().zip(wanted) {
            assert_near(level.counts.triangles as f64, ratio * 44_800.0, 0.01);
        }
        chain.levels().map(|level| glb(&level.asset)).collect::<Vec<_>>()
    };
    let used = source(&asset);
    levels(&used, &[0.15]);
    assert!(levels(&used, &[0.7, 0.3]) == levels(&source(&asset), &[0.7, 0.3]));
}
