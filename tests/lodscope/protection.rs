//! Painted protection, colour masks and attribute weights.

use glam::DVec3;
use lodscope_asset::{Asset, Semantic};
use lodscope_bake::settings::Protection;
use lodscope_measure::fidelity::fidelity;
use lodscope_reduce::simplify::{ColorChannel, Dab};
use lodscope_test_support::*;
use serde_json::json;

const NOSE: DVec3 = DVec3::Z;

fn on_nose(asset: &Asset) -> usize {
    asset.rest_surface().triangles().filter(|face| face.centroid().distance(NOSE) < 0.5).count()
}

#[test]
fn paint_and_a_colour_mask_both_draw_triangles_to_their_place() {
    let mask = |corner: Corner| [1.0, 1.0, 1.0, f64::from(corner.position.distance(NOSE) < 0.6)];
    let source = source(&asset(lump().with(Semantic::Color(0), mask).build()));
    let mut settings = ratios(&[0.15]);
    settings.attribute_weights.color = 0.0;
    let painted =
        Protection { dabs: vec![Dab { at: NOSE.into(), radius: 0.6, erase: false }], ..Protection::default() };
    let masked = Protection { vertex_color: Some(ColorChannel::Alpha), ..Protection::default() };
    let erased = Protection { dabs: vec![Dab { erase: true, radius: 0.7, ..painted.dabs[0] }], ..masked.clone() };
    for quality in QUALITIES {
        let [plain, painted, masked, erased] = [&Protection::default(), &painted, &masked, &erased].map(|protect| {
            settings.protect = protect.clone();
            let level = bake_at(quality, &source, &settings).entries.remove(0).level;
            assert_near(level.counts.triangles as f64, 356.0, 0.02);
            on_nose(&level.asset)
        });
        assert!(
            painted >= 2 * plain && masked == painted && erased == plain,
            "{quality:?}: {plain} {painted} {masked} {erased}"
        );
    }
}

#[test]
fn paint_survives_an_export_with_other_vertices_and_says_when_it_no_longer_fits() {
    let folder = Folder::new();
    let paint = json!({ "dabs": [{ "at": NOSE, "radius": 0.6 }] });
    let nose = |protect: &serde_json::Value| {
        folder.write(
            "ball.lod.json",
            json!({ "source": "ball.obj", "bake": { "levels": [{ "triangles": 400 }], "protect": protect } })
                .to_string(),
        );
        let run = folder.succeed("bake ball.obj --quality preview --overwrite");
        assert_eq!(folder.json("ball.lod.json")["bake"]["protect"]["dabs"][0]["radius"], protect["dabs"][0]["radius"]);
        (
            on_nose(&lodscope_formats::read(&folder.at("ball_LOD1.glb")).unwrap().asset),
            run.stderr.contains("touches no vertex"),
        )
    };
    for mut export in [grid(40, 30, globe), grid(57, 36, |u, v| globe(u + 0.3, v))] {
        export.faces.reverse();
        folder.write("ball.obj", obj(&asset(export.build())));
        let (plain, _) = nose(&json!({}));
        let (painted, is_lost) = nose(&paint);
        assert!(painted >= 2 * plain && !is_lost, "{plain} {painted}");
    }
    folder.write("ball.obj", obj(&asset(grid(40, 30, globe).moved(|at| at * 100.0).build())));
    assert!(nose(&paint).1);
}

#[test]
fn a_stroke_keeps_only_the_dabs_that_matter() {
    let mut protect = Protection::default();
    let dab = |x: f64, radius: f64, erase: bool| Dab { at: [x, 0.0, 0.0], radius, erase };
    for step in 0..=1000 {
        protect.paint(dab(f64::from(step) / 1000.0, 0.1, false));
    }
    assert!((30..40).contains(&protect.dabs.len()), "{}", protect.dabs.len());
    protect.paint(dab(0.5, 2.0, true));
    assert_eq!(protect, Protection::default());
}

#[test]
fn a_heavier_attribute_is_kept_better() {
    let warped = |corner: Corner| (corner.place + (corner.place * 14.0).map(f64::sin) * 0.012).into();
    let source = source(&asset(grid(40, 40, hills).with(Semantic::Uv(0), warped).build()));
    let mut settings = ratios(&[0.15]);
    for quality in QUALITIES {
        let [light, heavy] = [0.0, 3.0].map(|weight| {
            settings.attribute_weights.uv = weight;
            fidelity(source.asset(), &bake_at(quality, &source, &settings).entries[0].level.asset).uv_drift
        });
        assert!(heavy < 0.9 * light, "{quality:?}: {heavy} against {light}");
    }
}
