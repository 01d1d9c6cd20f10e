//! A level's shadow caster: as few triangles as the shadows' tolerance allows, and nowhere outside what is drawn.

use glam::{DVec3, Vec3};
use lodscope_asset::{Alpha, Array, Asset, AssetBuilder, Primitive, Semantic, Stream, transforms};
use lodscope_base::cancel::Task;
use lodscope_base::error::Invalid;
use lodscope_base::geometry::{Bvh, Surface, Triangle};
use lodscope_measure::Occluders;
use lodscope_reduce::rebake::{RebakeError, Shape, ShapeKey};
use lodscope_reduce::simplify::{BorderLock, Budget, Quality, SimplifyOptions};

use super::settings::BakeSettings;

/// The reduction gets this share of the tolerance. Sinking the caster into the level takes the rest.
const REDUCTION_SHARE: f64 = 0.4;
const SINKING_ROUNDS: usize = 12;
/// The sample points on each face, as barycentric weights in sixths.
const PROBES: [[f64; 3]; 10] = [
    [6.0, 0.0, 0.0],
    [0.0, 6.0, 0.0],
    [0.0, 0.0, 6.0],
    [3.0, 3.0, 0.0],
    [0.0, 3.0, 3.0],
    [3.0, 0.0, 3.0],
    [2.0, 2.0, 2.0],
    [4.0, 1.0, 1.0],
    [1.0, 4.0, 1.0],
    [1.0, 1.0, 4.0],
];

/// Makes a shadow caster that stays within about `tolerance` of `level`. Parts with alpha are kept whole, since their
/// shadows need it. So are double-sided sheets, since any stand-in would shade one side of them.
pub fn shadow_mesh(level: &Asset, tolerance: f64, locks_border: bool, task: &Task) -> Result<Asset, RebakeError> {
    let stays_whole = |primitive: &Primitive| {
        let material = primitive.material().map(|index| &level.scene().materials[index]);
        primitive.faces().is_empty()
            || material.is_some_and(|material| {
                material.alpha != Alpha::Opaque || (material.double_sided && is_sheet(primitive))
            })
    };
    let only = |is_whole: bool| {
        let mut builder = AssetBuilder::from(level);
        for mesh in &mut builder.meshes {
            mesh.primitives.retain(|primitive| stays_whole(primitive) == is_whole);
        }
        builder
    };
    let solid = only(false).finish()?;
    if tolerance == 0.0 || solid.area() == 0.0 {
        return Ok(transforms::shadow(level)?);
    }
    // A light sees faces that no camera does.
    let key = ShapeKey { occluders: Occluders::None, ..ShapeKey::plain() };
    let shape = Shape::new(&solid, &Default::default(), level.bounds().1.radius, key)?;
    let border_lock = if locks_border { BorderLock::All } else { BorderLock::None };
    let options = SimplifyOptions {
        min_triangles: 12,
        border_lock,
        occluders: Occluders::None,
        ..BakeSettings::rigid_options(level)
    };
    let reduced =
        shape.reduce(Quality::Final, Budget::by_tolerance(tolerance * REDUCTION_SHARE), &options, task)?.asset;
    let mut builder = only(true);
    for (index, (reduced, drawn)) in reduced.meshes().iter().zip(shape.asset.meshes()).enumerate() {
        let faces: Vec<_> =
            drawn.primitives.iter().filter(|primitive| !primitive.faces().is_empty()).cloned().collect();
        if faces.is_empty() {
            continue;
        }
        let drawn = lodscope_asset::join::concatenated(&faces, None)?;
        let bvh = Bvh::new(Surface {
            points: drawn.positions().iter().map(|position| position.as_dvec3()).collect(),
            faces: drawn.faces().to_vec(),
        });
        for primitive in reduced.primitives.iter().filter(|primitive| !primitive.faces().is_empty()) {
            let mut caster = sunk(&primitive.compacted(), &bvh, locks_border)?;
            caster.set_material(None);
            builder.meshes[index].primitives.push(caster);
        }
    }
    Ok(transforms::shadow(&builder.finish()?)?)
}

/// Whether a primitive has more open edges than a solid with a few holes would.
fn is_sheet(primitive: &Primitive) -> bool {
    let welded = primitive.clone().without(|_| true).compacted();
    lodscope_base::geometry::Edges::new(welded.faces().iter().copied()).open().count() * 20 > welded.faces().len()
}

/// Moves vertices inward until no face lies outside `drawn`, where it would shade the surface that it replaces.
fn sunk(primitive: &Primitive, drawn: &Bvh, locks_border: bool) -> Result<Primitive, Invalid> {
    let mut points: Vec<_> = primitive.positions().iter().map(|position| position.as_dvec3()).collect();
    let faces: Vec<_> = primitive.faces().iter().map(|face| face.map(|vertex| vertex as usize)).collect();
    let mut outward = vec![DVec3::ZERO; points.len()];
    for face in &faces {
        let normal = Triangle(face.map(|vertex| points[vertex])).normal();
        face.iter().for_each(|&vertex| outward[vertex] += normal);
    }
    for edge in lodscope_base::geometry::Edges::new(primitive.faces().iter().copied()).open().filter(|_| locks_border) {
        edge.ends().into_iter().for_each(|vertex| outward[vertex as usize] = DVec3::ZERO);
    }
    let slack = drawn.diagonal() * 1e-5;
    for _ in 0..SINKING_ROUNDS {
        let mut depths = vec![0f64; points.len()];
        let mut hint = 0;
        for face in &faces {
            let triangle = Triangle(face.map(|vertex| points[vertex]));
            for weights in PROBES.map(|sixths| DVec3::from(sixths) / 6.0) {
                let point = triangle.at(weights);
                hint = drawn.nearest(point, hint).face;
                let under = drawn.triangle(hint);
                let height = (point - under.0[0]).dot(under.normal());
                // Skip a point past the middle of a thin part: sinking would only bring it out on the other side.
                if height > slack && under.normal().dot(triangle.normal()) > 0.0 {
                    for (&vertex, weight) in face.iter().zip(weights.to_array()) {
                        depths[vertex] = depths[vertex].max(height * weight / weights.length_squared());
                    }
                }
            }
        }
        for ((point, outward), depth) in points.iter_mut().zip(&outward).zip(depths) {
            *point -= outward.normalize_or_zero() * depth * 1.1;
        }
    }
    let positions =
        Stream::new(Semantic::Position, Array::from_rows(points.iter().map(|point| Vec3::to_array(&point.as_vec3()))));
    primitive.with_geometry(primitive.indices().to_vec(), [&[positions], &primitive.streams()[1..]].concat())
}
