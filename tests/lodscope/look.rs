//! How reduced levels look: solved attributes, layers that keep their order, and thin parts.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3, Vec3, Vec4, dvec3};
use lodscope_asset::{Asset, Material, Semantic};
use lodscope_bake::settings::BakeSettings;
use lodscope_base::geometry::{Bvh, Ray, Triangle};
use lodscope_reduce::simplify::Quality;
use lodscope_test_support::*;
use serde_json::json;

pub(crate) fn normal_mapped_prop() -> Asset {
    let mut scene = draft(vec![(json!({}), vec![vase(112, 64).material(0).build()])]);
    let glaze = |uv: DVec2| [0.55 + 0.3 * (uv.y * 23.0).sin(), 0.5, 0.45 + 0.3 * (uv.x * 6.0 * TAU).cos(), 1.0];
    let dents = |uv: DVec2| [0.5 + 0.15 * (uv.x * 20.0 * TAU).sin(), 0.5 + 0.15 * (uv.y * 70.0).sin(), 0.95, 1.0];
    scene.scene.materials[0] = Material {
        base_color_map: Some(scene.add_texture(painted(256, glaze), None)),
        normal_map: Some(scene.add_texture(painted(256, dents), None)),
        metallic: 0.0,
        roughness: 0.4,
        ..Material::named("Glaze")
    };
    scene.finish().unwrap()
}

/// Simplifies with meshopt, weighing normals and UVs and crossing seams, as gltfpack does at its best.
fn by_meshopt(asset: &Asset, triangles: usize) -> Asset {
    let whole = asset.meshes()[0].primitives[0].compacted();
    let [normals, uvs] = [Semantic::Normal, Semantic::Uv(0)].map(|semantic| whole.stream(&semantic).unwrap());
    let attributes: Vec<_> =
        (0..whole.vertex_count()).flat_map(|row| [normals.row(row), uvs.row(row)].concat()).collect();
    let indices = meshopt::simplify_with_attributes_and_locks(
        whole.indices(),
        &meshopt::VertexDataAdapter::new(bytemuck::cast_slice(whole.positions()), 12, 0).unwrap(),
        &attributes,
        &[0.5, 0.5, 0.5, 1.0, 1.0],
        20,
        &vec![false; whole.vertex_count()],
        triangles * 3,
        1.0,
        meshopt::SimplifyOptions::Permissive,
        None,
    );
    let level = whole.with_geometry(indices, whole.streams().to_vec()).unwrap();
    asset.with_meshes(vec![asset.meshes()[0].with_primitives(vec![level])])
}

#[test]
fn a_normal_mapped_prop_looks_as_good_as_meshopts_with_far_fewer_triangles() {
    let source = source(&normal_mapped_prop());
    let against_peer = |(level, size_px): (&std::sync::Arc<lodscope_bake::Level>, f64)| {
        let peer = by_meshopt(source.asset(), level.counts.triangles * 10 / 7);
        let [ours, other] = [&level.asset, &peer].map(|asset| flip(&source, asset, &source.materials, size_px));
        ours / other
    };
    let chain = bake(&source, &ratios(&[0.25, 0.1, 0.03]));
    let shares: Vec<_> = chain.levels().zip([192.0, 128.0, 64.0]).map(against_peer).collect();
    assert!(shares.iter().product::<f64>() < 1.0, "{shares:?}");
}

#[test]
fn fitted_normals_are_unit_long_and_tangents_stay_across_them() {
    let along = |corner: Corner| {
        let tangent = DVec3::Y.cross(corner.position).normalize_or(DVec3::X);
        [tangent.x, tangent.y, tangent.z, 1.0]
    };
    let ball = grid(48, 32, globe).with_grid_uvs().with(Semantic::Normal, |corner| corner.position.normalize().into());
    for level in reduced_levels(&asset(ball.with(Semantic::Tangent, along).build())) {
        let [normals, tangents] =
            [Semantic::Normal, Semantic::Tangent].map(|semantic| corners(&level, semantic).into_flattened());
        for (normal, tangent) in normals.into_iter().zip(tangents) {
            assert!((normal.length() - 1.0).abs() < 1e-4 && (tangent.length() - 1.0).abs() < 1e-4);
            assert!(normal.dot(tangent).abs() < 0.02, "{normal} {tangent}");
        }
    }
}

/// The share of a lawn's area in which the ground is on top.
fn ground_on_top(asset: &Asset) -> f64 {
    let bvh = Bvh::new(asset.rest_surface());
    let lawn_faces = asset.meshes()[0].primitives[0].faces().len() as u32;
    let places = (0..6400).map(|index| dvec3(f64::from(index % 80), f64::from(index / 80), 1000.0) / 100.0 + 0.1);
    let top = |origin| bvh.first_hit(Ray { origin, direction: -Vec3::Z }, 0, f64::INFINITY, |_| true).unwrap().face;
    places.filter(|&origin| top(origin) >= lawn_faces).count() as f64 / 6400.0
}

/// [`ground_on_top`] for three levels of a lawn `gap` over the ground. If that faces down, it is double-sided.
fn ground_through_lawn(gap: f64, faces_down: bool) -> [f64; 3] {
    let rough = |x: f64, y: f64| hills(x, y) + DVec3::Z * 0.02 * (17.0 * x).sin() * (13.0 * y).cos();
    let lawn = grid(48, 48, |u, v| rough(u, v) + DVec3::Z * gap).material(0);
    let ground = grid(60, 60, |u, v| rough(1.4 * if faces_down { 1.0 - u } else { u } - 0.2, 1.4 * v - 0.2));
    let mut scene = draft(vec![(json!({}), vec![lawn.build()]), (json!({}), vec![ground.material(1).build()])]);
    for (material, color) in scene.scene.materials.iter_mut().zip([[0.1, 0.6, 0.1, 1.0], [0.5, 0.2, 0.1, 1.0]]) {
        (material.base_color, material.double_sided) = (Vec4::from(color), faces_down);
    }
    let source = source(&scene.finish().unwrap());
    assert_eq!(ground_on_top(source.asset()), 0.0);
    let settings = BakeSettings { lock_border: Some(false), ..ratios(&[0.25, 0.1, 0.03]) };
    Vec::from_iter(bake(&source, &settings).levels().map(|level| ground_on_top(&level.asset))).try_into().unwrap()
}

#[test]
fn the_ground_does_not_come_through_a_lawn() {
    let shares = ground_through_lawn(0.002, false);
    assert!(shares.iter().all(|&share| share < 0.002), "{shares:?}");
}

#[test]
fn the_back_of_a_double_sided_surface_does_not_come_through_either() {
    let shares = ground_through_lawn(0.001, true);
    // Ground that is seen from below is moved less freely.
    assert!(shares.iter().all(|&share| share < 0.02), "{shares:?}");
}

#[test]
fn the_sides_of_a_faceted_box_stay_flat() {
    let normal = |corner: Corner| corner.face.normal().into();
    for level in reduced_levels(&asset(cube(20, |at| at).with(Semantic::Normal, normal).build())) {
        for (face, normals) in corners(&level, Semantic::Position).into_iter().zip(corners(&level, Semantic::Normal)) {
            assert!(normals.iter().all(|normal| normal.dot(Triangle(face).normal()) > 0.9999), "{face:?} {normals:?}");
        }
    }
}

#[test]
fn preview_keeps_a_pole() {
    let pole = grid(6, 40, |u, v| dvec3(0.004 * (u * TAU).sin(), 1.0 + 3.0 * v, 0.004 * (u * TAU).cos()));
    let source = source(&asset(lump().and(pole).build()));
    for level in bake_at(Quality::Preview, &source, &ratios(&[0.5, 0.25, 0.1])).levels() {
        assert!(level.asset.rest_surface().aabb().max.y > 3.9);
    }
}

#[test]
fn errors_rise_along_the_sample_boulders_chain() {
    let chain = bake(&source(&lodscope_scene::samples::boulder().unwrap()), &ratios(&[0.5, 0.25, 0.1, 0.03]));
    let errors: Vec<_> = chain.entries.iter().map(|entry| entry.error().unwrap()).collect();
    assert!(errors.len() == 4 && errors.is_sorted(), "{errors:?}");
}

#[test]
fn final_gives_the_same_bytes_on_any_number_of_threads() {
    let prop = normal_mapped_prop();
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| glb(&only_level(&source(&prop), &ratios(&[0.1])).asset))
    });
    assert!(one == three);
}
