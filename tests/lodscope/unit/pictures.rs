//! The CPU's pictures and the scores that come from them, on shapes whose pixels can be counted by hand.

use glam::{DVec3, Vec2, Vec3, Vec4, dvec3};
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_asset::{Alpha, AssetBuilder, Material};
use lodscope_base::cancel::to_completion;
use lodscope_measure::pop::{self, Geomorph, PopCamera};
use lodscope_measure::raster::{Daylight, RasterCamera, Silhouette, directions, picture};
use lodscope_measure::{Likeness, ReferenceImages, Renderable, appearance};
use lodscope_test_support::*;
use rayon::prelude::*;

struct Model(DrawMesh, MaterialSet);

impl Model {
    fn new(soup: Soup, material: Material) -> Self {
        let mut builder = AssetBuilder::default();
        let material = builder.add_material(material);
        builder.add_object("Model", DVec3::ZERO, vec![soup.material(material).build()]);
        let asset = builder.finish().unwrap();
        Self(DrawMesh::new(&asset, asset.rest_pose(), DVec3::ZERO), MaterialSet::new(&asset))
    }

    fn white(soup: Soup) -> Self {
        Self::new(soup, matt("White", [1.0; 4]))
    }

    fn renderable(&self) -> Renderable<'_> {
        Renderable { draw_mesh: &self.0, materials: &self.1 }
    }

    fn coverages(&self, camera: RasterCamera) -> Vec<f32> {
        picture(&camera, Daylight::of_view(DVec3::Z, 0), &self.0, &self.1).pixels.iter().map(|pixel| pixel.w).collect()
    }
}

/// A rectangle that faces +Z.
fn rectangle([left, bottom]: [f64; 2], [right, top]: [f64; 2], z: f64) -> Soup {
    grid(1, 1, |u, v| dvec3(left + (right - left) * u, bottom + (top - bottom) * v, z))
}

/// A camera that looks from +Z, with a pixel for each unit.
fn camera(size_px: usize) -> RasterCamera {
    RasterCamera::new(DVec3::Z, size_px as f64 / 2.0, size_px)
}

#[test]
fn a_rectangle_covers_its_pixels_and_half_of_those_that_its_edge_halves() {
    let found = Model::white(rectangle([-2.0, 0.0], [0.5, 2.0], 0.0)).coverages(camera(4));
    assert_eq!(found, [[1.0, 1.0, 0.5, 0.0], [1.0, 1.0, 0.5, 0.0], [0.0; 4], [0.0; 4]].concat());
}

#[test]
fn a_back_is_drawn_only_if_its_material_has_two_sides() {
    let covered = |double_sided| {
        let model =
            Model::new(rectangle([1.0, -1.0], [-1.0, 1.0], 0.0), Material { double_sided, ..Material::default() });
        model.coverages(camera(4)).iter().sum::<f32>()
    };
    assert_eq!([false, true].map(covered), [0.0, 4.0]);
}

#[test]
fn what_is_half_as_far_is_twice_as_wide() {
    let model = Model::white(rectangle([-1.0; 2], [1.0; 2], 5.0));
    assert_eq!(model.coverages(camera(8).at_distance(10.0, Vec2::ZERO)).iter().sum::<f32>(), 16.0);
}

#[test]
fn two_panes_that_each_let_half_through_let_a_quarter_through() {
    let panes = rectangle([-1.0; 2], [1.0; 2], 0.0).and(rectangle([-1.0; 2], [0.0, 1.0], 0.5));
    let glass = Material { alpha: Alpha::Blend, ..matt("Glass", [1.0, 1.0, 1.0, 0.5]) };
    assert_eq!(Model::new(panes, glass).coverages(camera(2)), [0.75, 0.5, 0.75, 0.5]);
}

#[test]
fn a_cubes_silhouette_is_the_area_of_the_three_faces_in_view() {
    let radius = 3f64.sqrt();
    let area = directions(8).map(|view| 4.0 * view.abs().element_sum()).sum::<f64>() / 8.0;
    for (double_sided, layers) in [(false, 1.0), (true, 2.0)] {
        let model = Model::new(cube(1, |at| at), Material { double_sided, ..Material::default() });
        let silhouette = Silhouette::new(&model.0, &model.1, radius);
        assert_near(silhouette.mean_area() * (2.0 * radius).powi(2), area, 0.005);
        assert_near(silhouette.overdraw(), layers, 0.001);
    }
}

#[test]
fn a_texture_is_blended_between_its_texels_and_repeats_past_its_edge() {
    let mut builder = AssetBuilder::default();
    let map = builder.add_texture(painted(2, |uv| [1.0, 1.0, 1.0, f64::from(uv.x > 0.5)]), None);
    builder.add_material(Material { base_color_map: Some(map), ..Material::default() });
    builder.add_object(
        "Quad",
        DVec3::ZERO,
        vec![rectangle([0.0; 2], [1.0; 2], 0.0).with_grid_uvs().material(0).build()],
    );
    let asset = builder.finish().unwrap();
    let materials = MaterialSet::new(&asset);
    let alpha =
        |u: f32, blur: f32| lodscope_test_support::material_at(&materials, Some(0), Vec2::new(u, 0.25), blur).alpha;
    let found = Vec4::new(alpha(0.25, 0.0), alpha(0.375, 0.0), alpha(1.75, 0.0), alpha(0.25, 1.0));
    assert!(found.abs_diff_eq(Vec4::new(0.0, 0.25, 1.0, 0.5), 0.004), "{found}");
}

fn error_between(source: &Model, level: &Model) -> f64 {
    let images = ReferenceImages::default();
    let [source, level] = [source, level].map(|model| [model.renderable()]);
    to_completion(|task| appearance(&source, &images, &level, 3f64.sqrt(), Likeness::WithinAPixel, task)).error
}

#[test]
fn the_appearance_error_of_a_moved_cube_is_about_the_move() {
    let source = Model::white(cube(1, |at| at));
    assert!(error_between(&source, &Model::white(cube(2, |at| at))) < 1e-3);
    for shift in [0.05, 0.2] {
        // A view foreshortens the move, and a pixel of it is forgiven, so the error is never much more than the move.
        let error = error_between(&source, &Model::white(cube(1, |at| at + DVec3::X * shift)));
        assert!((0.5 * shift..1.2 * shift).contains(&error), "{error} for {shift}");
    }
}

#[test]
fn another_colour_is_seen_at_the_smallest_size_that_is_drawn() {
    let [white, black] = [1.0, 0.0].map(|grey| Model::new(cube(1, |at| at), matt("Paint", [grey, grey, grey, 1.0])));
    assert!(error_between(&white, &black) > 2.0 * 3f64.sqrt() / 8.0);
}

#[test]
fn a_pop_is_scored_over_what_is_covered_and_peaks_where_the_change_is() {
    let camera = PopCamera {
        toward_viewer: DVec3::Z,
        up: DVec3::Y,
        distance: 10.0,
        radius: 2.0,
        px_per_unit: 100.0,
        room_px: [64; 2],
        shift_px: Vec2::ZERO,
        ground: None,
    };
    assert_eq!(camera.diameter_px(), 40.0);
    let body = || rectangle([-2.0; 2], [0.0, 2.0], 0.0);
    let [whole, chipped] = [body().and(rectangle([1.0; 2], [2.0; 2], 0.0)), body()].map(Model::white);
    let [whole, chipped] = [whole, chipped].map(|model| camera.draw(model.renderable()));
    assert_eq!(pop::difference(&whole, &whole).unwrap().score, 0.0);
    // The chip is pixels 42 to 51 across and 12 to 21 down, and is a ninth of the area.
    let found = pop::difference(&whole, &chipped).unwrap();
    assert!(
        (42..52).contains(&found.peak_at_px[0]) && (12..22).contains(&found.peak_at_px[1]),
        "{:?}",
        found.peak_at_px
    );
    assert_near(found.score, found.peak / 9.0, 0.15);

    let changed = |other: &pop::Frame| whole.pixels.iter().zip(&other.pixels).filter(|(a, b)| a != b).count();
    assert_eq!([0.0, 0.25, 1.0].map(|share| changed(&whole.dithered(&chipped, share))), [0, 25, 100]);
}

#[test]
fn a_geomorph_slides_each_vertex_to_the_nearest_point_of_the_coarser_level() {
    let roof = Model::white(grid(2, 1, |u, v| dvec3(u, v, 0.5 - (u - 0.5).abs())));
    let floor = Model::white(rectangle([0.0; 2], [1.0; 2], 0.0));
    let halfway = Geomorph::new(&roof.0, &floor.0).at(&roof.0, 0.5);
    let expected: Vec<_> = roof.0.batches[0].positions.iter().map(|at| at * Vec3::new(1.0, 1.0, 0.5)).collect();
    assert_eq!(halfway.batches[0].positions, expected);
}
