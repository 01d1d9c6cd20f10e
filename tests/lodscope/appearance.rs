//! The appearance error, the pop view's pictures and the overlays.

use glam::{DVec3, Vec2, dvec3};
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_asset::{Asset, Semantic};
use lodscope_bake::settings::{BakeSettings, ErrorMetric, SelectionSettings};
use lodscope_base::cancel::to_completion;
use lodscope_document::overlay;
use lodscope_document::overlay::{EdgeKind, MarkedEdges};
use lodscope_measure::pop::{Geomorph, PopCamera};
use lodscope_measure::{Renderable, pop};
use lodscope_test_support::*;

fn draw_mesh(asset: &Asset) -> DrawMesh {
    DrawMesh::new(asset, asset.rest_pose(), DVec3::ZERO)
}

pub(crate) fn appearance_error(of: &Asset, against: &Asset) -> f64 {
    let source = source(against);
    let draw_mesh = DrawMesh::new(of, of.rest_pose(), source.bounds.center);
    to_completion(|task| {
        source.appearance(
            Renderable { draw_mesh: &draw_mesh, materials: &MaterialSet::new(of) },
            lodscope_measure::Likeness::WithinAPixel,
            task,
        )
    })
    .error
}

fn plate(cells: u32, color: impl Fn(f64) -> [f64; 3]) -> Asset {
    asset(
        grid(cells, cells, |u, v| dvec3(u, v, 0.0)).with(Semantic::Color(0), |corner| color(corner.position.x)).build(),
    )
}

fn stripe(x: f64) -> [f64; 3] {
    if (0.47..0.53).contains(&x) { [1.0, 0.0, 0.0] } else { [1.0; 3] }
}

#[test]
fn a_vertex_colour_stripe_survives_or_its_loss_pushes_the_switch_outward() {
    let source = source(&plate(40, stripe));
    let mut careless = four_ratios();
    careless.attribute_weights.color = 0.0;
    for quality in QUALITIES {
        for level in bake_at(quality, &source, &four_ratios()).levels() {
            let is_red = |color: &DVec3| color.y < 0.01;
            let faces = corners(&level.asset, Semantic::Color(0))
                .into_iter()
                .zip(level.asset.rest_surface().triangles().collect::<Vec<_>>());
            assert_near(
                faces.filter(|(colors, _)| colors.iter().all(is_red)).map(|(_, face)| face.area()).sum(),
                0.05,
                0.1,
            );
            assert!(level.measured().unwrap().appearance_error < 0.01, "{quality:?}: {:?}", level.measured());
        }
        let chain = bake_at(quality, &source, &BakeSettings { levels: ratios(&[0.03]).levels, ..careless.clone() });
        let selector = chain.selector(&SelectionSettings::default(), None, source.bounds.radius).unwrap();
        assert!(chain.entries[0].level.surface_error().unwrap() < 1e-3);
        assert!(
            selector.errors()[1] > 0.01 && selector.switches()[1].refine_distance > 7.0 * source.bounds.radius,
            "{selector:?}"
        );
    }
    assert!(
        appearance_error(&plate(4, |_| [1.0; 3]), source.asset()) > 0.05,
        "a stripe that is gone counts for its width or more"
    );
}

#[test]
fn the_appearance_error_of_a_texture_that_slides_is_about_how_far_it_slides() {
    let folder = Folder::new();
    let squares =
        image::RgbImage::from_fn(256, 256, |x, y| image::Rgb([if (x / 32 + y / 32) % 2 == 0 { 20 } else { 235 }; 3]));
    folder.write("squares.png", lodscope_asset::images::encode(&squares.into(), image::ImageFormat::Png).unwrap());
    folder.write("plate.mtl", "newmtl first\nmap_Kd squares.png\n");
    let slid = |by: f64, size: f64| {
        let soup = grid(2, 2, |u, v| dvec3(u, v, 0.0) * size)
            .with(Semantic::Uv(0), |corner| (corner.place + Vec2::X.as_dvec2() * by).into());
        folder.write("plate.obj", format!("mtllib plate.mtl\n{}", obj(&asset(soup.material(0).build()))));
        lodscope_formats::read(&folder.at("plate.obj")).unwrap().asset
    };
    assert_eq!(appearance_error(&slid(0.0, 1.0), &slid(0.0, 1.0)), 0.0);
    for (by, size) in [(0.008, 1.0), (0.03, 1.0), (0.03, 1000.0)] {
        let share = appearance_error(&slid(by, size), &slid(0.0, size)) / (by * size);
        assert!((0.5..1.5).contains(&share), "{by}: {share}");
    }
}

#[test]
fn broken_shading_counts_though_no_vertex_has_moved() {
    let ball = |normal: fn(DVec3) -> DVec3| {
        asset(grid(32, 16, globe).with(Semantic::Normal, |corner| normal(corner.position).normalize().into()).build())
    };
    assert!(appearance_error(&ball(|at| at + DVec3::X * 0.8), &ball(|at| at)) > 0.05);
}

#[test]
fn a_plain_smooth_surface_is_still_selected_by_its_distance() {
    let source = source(&asset(lump().build()));
    for entry in QUALITIES.into_iter().flat_map(|quality| bake_at(quality, &source, &four_ratios()).entries) {
        assert!(entry.error().unwrap() <= 1.25 * entry.level.surface_error().unwrap(), "{:?}", entry.level.measured());
    }
}

#[test]
fn foliage_that_is_selected_by_appearance_switches_nearer_and_still_reports_its_worst_case() {
    let folder = Folder::new();
    folder.write("tree.glb", glb(&asset(tree().with_grid_uvs().build())));
    let level = |flags: &str| {
        folder.report(&format!("bake tree.glb --quality preview --ratios 0.5 {flags}"))["assets"][0]["levels"][1]
            .clone()
    };
    let worst = level("");
    let seen = level("--error-metric appearance");
    assert_eq!((&worst["error"], &seen["error"]), (&worst["surface_error"], &seen["appearance_error"]));
    assert!(
        seen["surface_error"] == worst["surface_error"]
            && seen["refine_distance"].as_f64() < worst["refine_distance"].as_f64()
    );
    folder.edit_json("tree.lod.json", |manifest| {
        manifest["bake"]["levels"][0]["error_metric"] = serde_json::json!(ErrorMetric::Worst)
    });
    assert_eq!(level("")["error"], worst["error"]);
}

const STAGE: PopCamera = PopCamera {
    toward_viewer: DVec3::Z,
    up: DVec3::Y,
    distance: 10.0,
    radius: 1.0,
    px_per_unit: 935.307,
    room_px: [800, 600],
    shift_px: Vec2::ZERO,
    ground: None,
};

fn frame(stage: PopCamera, draw_mesh: &DrawMesh) -> pop::Frame {
    stage.draw(Renderable { draw_mesh, materials: &MaterialSet::default() })
}

#[test]
fn the_pop_view_draws_at_the_true_pixel_size_and_casts_a_shadow() {
    let ball = draw_mesh(&asset(grid(96, 48, globe).build()));
    let covered = |stage| frame(stage, &ball).pixels.iter().filter(|&&pixel| pixel != pop::backdrop()).count() as f64;
    for distance in [10.0f64, 4.0] {
        let radius_px = STAGE.px_per_unit / (distance * distance - 1.0).sqrt();
        assert_near(covered(PopCamera { distance, ..STAGE }), std::f64::consts::PI * radius_px * radius_px, 0.02);
    }
    let above = PopCamera { toward_viewer: dvec3(0.0, 0.6, 0.8), ..STAGE };
    assert!(covered(PopCamera { ground: Some(1.0), ..above }) > 1.1 * covered(above));
}

#[test]
fn blends_run_from_one_level_to_the_other_and_the_score_follows() {
    let [fine, coarse] = [(48, 24), (8, 5)].map(|(around, up)| draw_mesh(&asset(grid(around, up, globe).build())));
    let [first, last] = [&fine, &coarse].map(|draw_mesh| frame(STAGE, draw_mesh));
    let score = |frame: &pop::Frame| pop::difference(frame, &last).unwrap().score;
    assert!(first.dithered(&last, 0.0) == first && first.dithered(&last, 1.0) == last && score(&last) == 0.0);
    let geomorph = Geomorph::new(&fine, &coarse);
    let [start, middle, end] = [0.0, 0.5, 1.0].map(|share| score(&frame(STAGE, &geomorph.at(&fine, share))));
    assert!(start == score(&first) && start > middle && middle > end && end < 0.4 * start, "{start} {middle} {end}");
    assert!(score(&first.dithered(&last, 0.5)) < start);
}

#[test]
fn edges_are_marked_by_their_kind() {
    let counts = |soup: Soup| {
        let asset = asset(soup.build());
        let edges = MarkedEdges::new(&asset);
        let lines = |kind| {
            edges
                .lines(kind, &asset, asset.rest_pose(), DVec3::ZERO)
                .batches
                .first()
                .map_or(0, |lines| lines.indices.len() / 2)
        };
        EdgeKind::ALL.map(lines)
    };
    assert_eq!(counts(cube(2, |point| point)), [24, 0, 0, 0]);

    let tube = grid(100, 3, |u, v| globe(u, 0.5) + DVec3::Y * v).with_grid_uvs();
    assert_eq!(counts(tube), [0, 3, 200, 0]);
    let mut doubled = grid(2, 2, |u, v| dvec3(u, v, 0.0));
    doubled.faces.push(doubled.faces[0]);
    assert_eq!(counts(doubled), [0, 0, 8, 3]);
}

#[test]
fn the_heat_map_shows_errors_between_vertices_and_parts_that_are_lost() {
    let bump = |u: f64, v: f64| dvec3(u, v, 0.2 * (-((u - 0.3).powi(2) + (v - 0.6).powi(2)) * 200.0).exp());
    let source = source(&asset(grid(40, 40, bump).build()));
    let level = asset(grid(1, 1, |u, v| dvec3(u, v, 0.0)).build());
    let visibility = to_completion(|task| source.visibility(&Default::default(), task));
    let level = lodscope_base::geometry::Bvh::new(level.rest_surface());
    let heat = overlay::heat_map(&source.bvh, &visibility, &level, 0.2, DVec3::ZERO);
    let hottest = |batch: &lodscope_asset::draw_mesh::DrawBatch| {
        batch
            .positions
            .iter()
            .zip(&batch.uvs[0])
            .map(|(at, share)| (*at, share.x))
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .unwrap()
    };
    let [(beneath, warm), (tip, hot)] = [0, 1].map(|batch| hottest(&heat.batches[batch]));
    assert!(beneath.distance(glam::vec3(0.3, 0.6, 0.0)) < 0.03 && warm > 0.3, "{beneath} {warm}");
    assert!(tip.distance(glam::vec3(0.3, 0.6, 0.2)) < 0.01 && (hot - 1.0).abs() < 0.01, "{tip} {hot}");
}
