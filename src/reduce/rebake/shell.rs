//! The outer shell of a mesh, from meshopt's voxel remesher, with the thin parts that fall through its grid put back.

use foldhash::HashMap;
use glam::{DVec3, Vec3};
use lodscope_asset::join::concatenated;
use lodscope_asset::{Primitive, Semantic};
use lodscope_base::error::Invalid;
use lodscope_base::geometry::{Aabb, Bvh, DisjointSets, Edges, Ray, Surface};
use meshopt::{RemeshOptions, SimplifyOptions};
use rayon::prelude::*;

use crate::simplify::Mix;

/// The voxels along a mesh's longest side. With fewer, a shell does not resemble the mesh, and meshopt accepts no more.
const RESOLUTIONS: std::ops::RangeInclusive<u32> = 8..=256;
/// In voxels. The shell is simplified at once to within this error, since most of its faces lie on flat areas.
const THINNING_ERROR: f32 = 0.08;
/// In voxels. A part has fallen through the grid if it stands `STRAY_TIP` out of the shell. It is kept down to
/// `STRAY_ROOT`.
const STRAY_TIP: f64 = 1.0;
const STRAY_ROOT: f64 = 0.3;

/// The shell of `solid`, with the skin weights and morphs of its nearest points. None if `solid` is only a few voxels
/// across.
pub(super) fn shell(solid: &Primitive, voxel: f32) -> Result<Option<Primitive>, Invalid> {
    let solid = solid.compacted();
    let extent = Aabb::around(solid.positions().iter().map(|point| point.as_dvec3())).size().max_element() as f32;
    let resolution = ((extent / voxel + 2.5) as u32).min(*RESOLUTIONS.end());
    if !RESOLUTIONS.contains(&resolution) {
        return Ok(None);
    }
    let voxel = extent / (resolution - 2) as f32;
    let positions: &[[f32; 3]] = bytemuck::cast_slice(solid.positions());
    let corners = meshopt::remesh_decoder(solid.indices(), positions, resolution, RemeshOptions::Solve);
    let (points, faces) = manifold(bytemuck::cast_slice(&corners), voxel);
    if faces.is_empty() {
        return Ok(None);
    }
    // A deforming shell is not simplified here, since an area that is flat at rest may bend.
    let indices = if solid.streams().len() > 1 { faces.into_flattened() } else { thinned(&points, &faces, voxel) };
    // What is thinner than a voxel has no volume, and may be thinned away altogether.
    if indices.is_empty() {
        return Ok(None);
    }
    let shell = with_motion_of(&solid, &points, indices);
    let strays = strays(&solid, &Bvh::new(surface(&shell)), voxel.into());
    let all: Vec<_> = (0..solid.vertex_count() as u32).collect();
    Ok(Some(concatenated(&[shell, solid.gather(&all, strays.into_flattened())], solid.material())?.compacted()))
}

fn thinned(points: &[Vec3], faces: &[[u32; 3]], voxel: f32) -> Vec<u32> {
    let options = SimplifyOptions::PreserveFolds | SimplifyOptions::ErrorAbsolute;
    let points: &[[f32; 3]] = bytemuck::cast_slice(points);
    meshopt::simplify_decoder(faces.as_flattened(), points, faces.len() / 8 * 3, voxel * THINNING_ERROR, options, None)
}

fn surface(primitive: &Primitive) -> Surface {
    Surface {
        points: primitive.positions().iter().map(|point| point.as_dvec3()).collect(),
        faces: primitive.faces().to_vec(),
    }
}

/// Welds the remesher's face corners into a manifold. The remesher gives both sides of a sheet the same points, which
/// are separated here.
fn manifold(corners: &[Vec3], voxel: f32) -> (Vec<Vec3>, Vec<[u32; 3]>) {
    let mut known = HashMap::default();
    let mut weld = |corner: Vec3| {
        let next = known.len() as u32;
        *known.entry(corner.to_array().map(f32::to_bits)).or_insert(next)
    };
    let welded = corners.as_chunks::<3>().0.iter().map(|face| (*face, face.map(&mut weld)));
    let (triangles, faces): (Vec<_>, Vec<_>) = welded.filter(|(_, [a, b, c])| a != b && b != c && c != a).unzip();
    let normals: Vec<_> = triangles.iter().map(|&[a, b, c]| (b - a).cross(c - a).normalize_or_zero()).collect();
    let mut fans = DisjointSets::new(faces.len() * 3);
    for sides in Edges::new(faces.iter().copied()).iter() {
        let (forward, mut backward): (Vec<&_>, Vec<&_>) = sides.iter().partition(|side| side.from < side.to);
        // Pair each face with the neighbour that bends least from it. It pairs with its own back only at a rim.
        for side in forward {
            let likeness = |at: &usize| normals[backward[*at].face as usize].dot(normals[side.face as usize]);
            let Some(best) = (0..backward.len()).max_by(|a, b| likeness(a).total_cmp(&likeness(b))) else { break };
            let other = backward.swap_remove(best);
            for (side_step, other_step) in [(0, 1), (1, 0)] {
                fans.join(
                    side.face * 3 + u32::from((side.corner + side_step) % 3),
                    other.face * 3 + u32::from((other.corner + other_step) % 3),
                );
            }
        }
    }
    let labels = fans.into_labels();
    let mut numbers = vec![0; labels.len()];
    let mut points = Vec::<(Vec3, Vec3)>::new();
    for (corner, &label) in labels.iter().enumerate() {
        if label as usize == corner {
            numbers[corner] = points.len() as u32;
            points.push((triangles[corner / 3][corner % 3], Vec3::ZERO));
        }
        numbers[corner] = numbers[label as usize];
        points[numbers[corner] as usize].1 += normals[corner / 3];
    }
    let lifted = points.into_iter().map(|(point, normal)| point + normal.normalize_or_zero() * (0.01 * voxel));
    (lifted.collect(), numbers.as_chunks().0.to_vec())
}

/// A primitive with these points, whose other streams are those of the nearest places on `solid`.
fn with_motion_of(solid: &Primitive, points: &[Vec3], indices: Vec<u32>) -> Primitive {
    let bvh = (solid.streams().len() > 1).then(|| Bvh::new(surface(solid)));
    let mut hint = 0;
    let nearest = |point: &Vec3| {
        let Some(bvh) = &bvh else { return Mix { rows: [0; 3], weights: Vec3::X } };
        hint = bvh.nearest(point.as_dvec3(), hint).face;
        let weights = bvh.triangle(hint).closest_weights(point.as_dvec3()).as_vec3();
        Mix { rows: solid.faces()[hint as usize].map(|vertex| vertex as usize), weights }
    };
    let mixes: Vec<_> = points.iter().map(nearest).collect();
    let mut shell = solid.gather(&Vec::from_iter(mixes.iter().map(|mix| mix.strongest() as u32)), indices);
    for (vertex, (point, mix)) in points.iter().zip(&mixes).enumerate() {
        shell.set(0, vertex, point.as_ref());
        for (slot, stream) in
            solid.streams().iter().enumerate().filter(|(_, stream)| stream.semantic == Semantic::Position).skip(1)
        {
            shell.set(slot, vertex, &mix.of(stream));
        }
        mix.set_influences(solid, usize::MAX, &mut shell, vertex);
    }
    shell
}

/// The faces of the parts that stand out of the shell, such as poles and cables.
fn strays(solid: &Primitive, shell: &Bvh, voxel: f64) -> Vec<[u32; 3]> {
    let surface = surface(solid);
    // The shell is closed, so only a ray from inside leaves it more often than it enters.
    let is_outside = |origin: DVec3, near: u32| {
        let ray = Ray { origin, direction: Vec3::new(0.36, 0.8, 0.48) };
        shell.hits(ray, near, f64::INFINITY).iter().map(|hit| hit.facing.signum()).sum::<f32>() <= 0.0
    };
    let heights = |faces: &[[u32; 3]]| {
        let mut hint = 0;
        let height = |face: &[u32; 3]| {
            let [a, b, c] = face.map(|point| surface.points[point as usize]);
            let middle = (a + b + c) / 3.0;
            let is_small = a.distance(middle).max(b.distance(middle)) < voxel * STRAY_ROOT;
            let probes = [middle, a.lerp(middle, 0.2), b.lerp(middle, 0.2), c.lerp(middle, 0.2)];
            let probe = |&point: &DVec3| {
                let nearest = shell.near_enough(point, hint, voxel * STRAY_ROOT);
                hint = nearest.face;
                if nearest.distance > voxel * STRAY_ROOT && is_outside(point, hint) { nearest.distance } else { 0.0 }
            };
            probes[..if is_small { 1 } else { 4 }].iter().map(probe).fold(0.0, f64::max)
        };
        faces.iter().map(height).collect::<Vec<_>>()
    };
    let heights: Vec<_> = surface.faces.par_chunks(1024).flat_map_iter(heights).collect();
    let standing = || surface.faces.iter().zip(&heights).filter(|(_, height)| **height > 0.0);
    let mut parts = DisjointSets::new(surface.points.len());
    for (&[a, b, c], _) in standing() {
        parts.join(a, b);
        parts.join(a, c);
    }
    let labels = parts.into_labels();
    let mut is_stray = vec![false; labels.len()];
    for (face, &height) in standing() {
        is_stray[labels[face[0] as usize] as usize] |= height > voxel * STRAY_TIP;
    }
    standing().map(|(face, _)| *face).filter(|face| is_stray[labels[face[0] as usize] as usize]).collect()
}
