//! Tiles and clusters, from seeded random cameras.

use std::collections::BTreeMap;

use glam::{DVec3, dvec3};
use lodscope_asset::{Asset, Semantic};
use lodscope_base::cancel::Task;
use lodscope_base::geometry::{Aabb, Bvh, Surface};
use lodscope_base::random::random;
use lodscope_formats as formats;
use lodscope_measure::hausdorff;
use lodscope_measure::select::{ErrorProjection, Lens};
use lodscope_reduce::hierarchy::{CLUSTER_TRIANGLES, Hierarchy, HierarchyKind};
use lodscope_scene::samples;
use lodscope_test_support::*;
use serde_json::{Value, json};

const KINDS: [HierarchyKind; 2] = [HierarchyKind::Tiles(300), HierarchyKind::Clusters];

fn build(asset: &Asset, kind: HierarchyKind) -> Hierarchy {
    Hierarchy::build(&formats::read_bytes("a.glb".as_ref(), &glb(asset)).unwrap(), kind, &Task::default()).unwrap()
}

fn ball(u: f64, v: f64) -> DVec3 {
    let point = (globe(u, v) * 1e9).round() / 1e9;
    point * (0.8 + 0.3 * samples::noise(point * 2.5 + 7.0, 3))
}

/// Closed shapes, so that any open edge is a crack: a plain one, one of two materials with a UV seam, and one with a
/// belt that cannot be simplified, since each of its faces is a UV island.
fn closed_shapes() -> [Asset; 3] {
    let half = |from: f64| grid(120, 40, move |u, v| ball(u, from + v / 2.0)).with_grid_uvs();
    let stuck = grid(160, 100, ball).with(Semantic::Uv(0), |corner| match corner.face.centroid() {
        middle if middle.y.abs() < 0.3 && middle.x > 0.0 => [middle.y, middle.z],
        _ => corner.place.into(),
    });
    let parts = vec![half(0.0).material(0).build(), half(0.5).material(1).build()];
    [asset(grid(120, 80, ball).build()), draft(vec![(json!({}), parts)]).finish().unwrap(), asset(stuck.build())]
}

/// Cameras from inside the bounds to far off, with tolerances that give a mix of depths.
fn cameras(bounds: Aabb, count: u64) -> impl Iterator<Item = (DVec3, ErrorProjection)> {
    (0..count).map(move |camera| {
        let [x, y, z, far, tolerance, fov] = [0, 1, 2, 3, 4, 5].map(|draw| random(camera * 6 + draw));
        let eye = bounds.center() + (dvec3(x, y, z) - 0.5).normalize() * bounds.diagonal() * 0.2 * 12f64.powf(far);
        (
            eye,
            ErrorProjection {
                lens: Lens { fov_y_rad: 0.6 + fov, height_px: 1080.0 },
                error_px: 2.0 * 12f64.powf(tolerance),
            },
        )
    })
}

#[test]
#[ignore = "slow"]
fn no_cut_has_a_crack() {
    for (shape, kind) in closed_shapes().iter().flat_map(|shape| KINDS.map(|kind| (shape, kind))) {
        let hierarchy = build(shape, kind);
        let mut mixed = 0;
        for (eye, projection) in cameras(shape.bounds().0, 40) {
            let cut = hierarchy.cut(eye, projection);
            assert_eq!(open_edges(&hierarchy.asset(&cut)), Vec::<[DVec3; 2]>::new(), "{kind:?} from {eye}");
            mixed += usize::from(hierarchy.by_depth(&cut).len() > 1);
        }
        assert!(mixed >= 10, "{kind:?}: only {mixed} cuts mix depths");
        assert!(open_edges(&hierarchy.asset(&hierarchy.coarsest())).is_empty());
        assert!(hierarchy.triangles(&hierarchy.coarsest()) * 3 < shape.counts().triangles);
    }
}

#[test]
fn an_open_terrain_is_open_only_at_its_outline() {
    let terrain = samples::terrain(90).unwrap();
    for hierarchy in KINDS.map(|kind| build(&terrain, kind)) {
        for (eye, projection) in cameras(terrain.bounds().0, 40) {
            let ends = open_edges(&hierarchy.asset(&hierarchy.cut(eye, projection))).concat();
            assert!(ends.iter().all(|end| (end.x.abs().max(end.z.abs()) - 240.0).abs() < 1e-3), "from {eye}");
        }
    }
}

/// The largest distance on screen from a corner or the middle of a face to another surface.
fn sampled_px(from: &Surface, to: &Bvh, eye: DVec3, lens: Lens) -> f64 {
    let mut hint = 0;
    let on_screen = |point: DVec3| {
        let nearest = to.nearest(point, hint);
        hint = nearest.face;
        (nearest.distance - to.aabb().diagonal() * 1e-6) * lens.px_per_unit() / point.distance(eye)
    };
    let points = from.triangles().flat_map(|face| [face.0[0], face.0[0].midpoint(face.0[1]), face.centroid()]);
    points.map(on_screen).fold(0.0, f64::max)
}

#[test]
fn every_cut_is_within_the_tolerance_by_measure_and_not_far_within() {
    let [plain, seamed, _] = closed_shapes();
    for (shape, kind) in
        [plain, seamed, samples::terrain(90).unwrap()].iter().flat_map(|shape| KINDS.map(|kind| (shape, kind)))
    {
        let hierarchy = build(shape, kind);
        let source = Bvh::new(shape.rest_surface());
        let mut closest = 0f64;
        for (eye, projection) in cameras(source.aabb(), 10) {
            let cut = hierarchy.cut(eye, projection);
            let drawn = Bvh::new(hierarchy.asset(&cut).rest_surface());
            let [there, back] = [(&source, &drawn), (&drawn, &source)]
                .map(|(from, to)| sampled_px(from.surface(), to, eye, projection.lens));
            let found = there.max(back);
            let claimed = hierarchy.error_px(&cut, eye, projection);
            assert!(
                found <= claimed && claimed <= projection.error_px * 1.000_001,
                "{kind:?}: {found}, {claimed}, {projection:?}"
            );
            closest = closest.max(found / projection.error_px);

            let bound = cut
                .iter()
                .filter_map(|&piece| hierarchy.origin(piece))
                .map(|group| group.surface_error)
                .fold(0.0, f64::max);
            let measured = hausdorff(&source, &drawn, &Task::default()).unwrap();
            assert!(measured.lower <= bound && bound <= measured.upper * 2.0, "{kind:?}: {measured:?}, {bound}");
        }
        assert!(closest > 0.4, "{kind:?}: no cut comes nearer than {closest} of its tolerance");
    }
}

#[test]
fn errors_and_boxes_only_grow_and_the_finest_pieces_are_the_source() {
    for (shape, kind) in closed_shapes().iter().flat_map(|shape| KINDS.map(|kind| (shape, kind))) {
        let hierarchy = build(shape, kind);
        for group in hierarchy.groups() {
            for finer in group.members.iter().filter_map(|&member| hierarchy.origin(member)) {
                assert!(finer.error <= group.error && finer.surface_error <= group.surface_error);
                assert_eq!(group.bounds.union(finer.bounds), group.bounds);
            }
        }
        let finest: Vec<_> = (0..hierarchy.pieces().len()).filter(|&piece| hierarchy.origin(piece).is_none()).collect();
        assert_eq!(hierarchy.triangles(&finest), shape.counts().triangles);
        let most = if kind == HierarchyKind::Clusters { CLUSTER_TRIANGLES } else { 300 };
        assert!(finest.iter().all(|&piece| hierarchy.pieces()[piece].triangles() <= most));
    }
}

#[test]
fn a_flat_floor_is_refined_for_its_pattern() {
    let floor = || grid(64, 64, |x, z| dvec3(x, 0.0, -z));
    let speckled = floor().with(Semantic::Color(0), |corner| [samples::noise(corner.position * 30.0, 1); 3]);
    let projection = lodscope_bake::settings::SelectionSettings::default().projection();
    for kind in KINDS {
        let [plain, speckled] = [floor(), speckled.clone()].map(|floor| {
            let hierarchy = build(&asset(floor.build()), kind);
            hierarchy.triangles(&hierarchy.cut(dvec3(0.5, 1.0, -0.5), projection))
        });
        assert!(plain < 600 && speckled > plain * 8, "{kind:?}: {plain} and {speckled}");
    }
}

fn tiles_of(tile: &Value) -> Vec<&Value> {
    [tile].into_iter().chain(tile["children"].as_array().into_iter().flatten().flat_map(tiles_of)).collect()
}

#[test]
fn a_tileset_is_in_metres_with_z_up_and_its_errors_are_true() {
    let folder = Folder::new();
    let lying = grid(48, 48, |x, y| hills(x, y) * 1000.0 + dvec3(50_000.0, 80_000.0, 0.0));
    folder.write("my land.glb", glb(&asset(lying.build())));
    folder.write("land.lod.json", r#"{ "source": "my land.glb", "units": { "metres_per_unit": 0.1, "up": "z" } }"#);
    assert_eq!(folder.report("tiles land.lod.json --out t --tile-triangles 400")["tiles"], 21);
    let tileset = folder.json("t/tileset.json");
    assert_eq!(
        (&tileset["root"]["refine"], &tileset["extras"]["maximumScreenSpaceError"]),
        (&json!("REPLACE"), &json!(2.0))
    );
    let surface = |tile: &Value| {
        let name = tile["content"]["uri"].as_str().unwrap().replace("%20", " ");
        formats::read(&folder.at("t").join(name)).unwrap().asset.rest_surface()
    };
    for tile in tiles_of(&tileset["root"]) {
        let numbers: [f64; 12] = serde_json::from_value(tile["boundingVolume"]["box"].clone()).unwrap();
        let center = DVec3::from_slice(&numbers);
        let half = dvec3(numbers[3], numbers[7], numbers[11]);
        assert!(center.distance(dvec3(5050.0, 8050.0, 0.0)) < 60.0);
        let mut whole = Surface::default();
        for leaf in tiles_of(tile).into_iter().filter(|tile| tile["children"].is_null()).map(surface) {
            whole.faces.extend(leaf.faces.iter().map(|face| face.map(|point| point + whole.points.len() as u32)));
            whole.points.extend(leaf.points);
        }
        assert!(whole.points.iter().all(|point| (dvec3(point.x, -point.z, point.y) - center).abs().cmple(half).all()));
        let found = hausdorff(&Bvh::new(whole), &Bvh::new(surface(tile)), &Task::default()).unwrap();
        let claimed = tile["geometricError"].as_f64().unwrap();
        assert!(found.lower <= claimed && claimed <= found.upper * 1.5, "{found:?} and {claimed}");
    }

    folder.succeed("tiles land.lod.json --out t --tile-triangles 400 --viewer-limit 16");
    let error = |tileset: &Value| tileset["root"]["geometricError"].as_f64().unwrap();
    assert_near(error(&folder.json("t/tileset.json")), error(&tileset) * 8.0, 1e-9);
    folder.succeed("tiles land.lod.json --out t --tile-triangles 2000");
    assert_eq!(folder.contents("t").len(), 5 + 2);
    folder.write("other/tileset.json", "{}");
    folder.refuse("tiles land.lod.json --out other", &["tileset.json", "--overwrite"]);
}

#[test]
fn the_written_hierarchy_gives_the_same_cut_by_its_documented_rule() {
    let folder = Folder::new();
    let [_, shape, _] = closed_shapes();
    folder.write("a.glb", glb(&shape));
    folder.succeed("cluster a.glb");
    let report =
        folder.report("cluster a.glb --cut-at -1,0.5,1 --out cut.glb --pixel-error 8 --fov 90 --resolution 800x800");
    let table = &gltf_json(&folder.read("a.clusters.glb"))["extras"]["lodscope_clusters"];
    let is_fine = |group: &Value| {
        let group = &table["groups"][group.as_u64()? as usize];
        let [min, max] = ["min", "max"].map(|key| serde_json::from_value(group[key].clone()).unwrap());
        Some(group["error"].as_f64()? * 400.0 / 8.0 <= Aabb { min, max }.distance_squared(dvec3(-1.0, 0.5, 1.0)).sqrt())
    };
    let is_drawn = |cluster: &&Value| {
        is_fine(&cluster["made_from"]).unwrap_or(true) && !is_fine(&cluster["group"]).unwrap_or(false)
    };
    let all = formats::read(&folder.at("a.clusters.glb")).unwrap().asset;
    let mut area = BTreeMap::new();
    for run in table["clusters"]
        .as_array()
        .unwrap()
        .iter()
        .filter(is_drawn)
        .flat_map(|cluster| cluster["runs"].as_array().unwrap())
    {
        let [primitive, first, count]: [usize; 3] = serde_json::from_value(run.clone()).unwrap();
        let part = &all.meshes()[1].primitives[primitive];
        let faces = part.faces()[first..][..count].to_vec();
        *area.entry(part.material()).or_insert(0.0) +=
            Surface { points: part.positions().iter().map(|point| point.as_dvec3()).collect(), faces }.area();
    }
    let cut = formats::read(&folder.at("cut.glb")).unwrap().asset;
    assert!(
        area.len() == 2
            && report["cut"]["triangles"] == cut.counts().triangles
            && cut.counts().triangles < shape.counts().triangles
    );
    assert_near(area.values().sum(), cut.rest_surface().area(), 1e-9);

    folder.refuse("cluster a.glb --out a.glb --overwrite", &["a.glb", "never"]);
    assert_eq!(folder.report("bake . --ratios 0.1 --quality preview")["assets"].as_array().unwrap().len(), 1);
    folder.refuse("cluster a.glb --out a_LOD1.glb", &["a_LOD1.glb", "--overwrite"]);
    folder.refuse("cluster a.glb --cut-at 1,2", &["three numbers"]);
}

#[test]
fn a_hierarchy_is_the_same_on_any_number_of_threads() {
    let shape = samples::terrain(70).unwrap();
    for kind in KINDS {
        let [one, three] = [1, 3].map(|threads| {
            let hierarchy =
                rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| build(&shape, kind));
            (hierarchy.all().0, Vec::from_iter(hierarchy.groups().iter().map(|group| group.error)))
        });
        assert!(one == three);
    }
}
