//! Holds ropes, poles and strips in place. Their faces all lie along them, so meshopt sees no cost in their shrinking
//! away.

use std::collections::BTreeMap;
use std::f32::consts::TAU;

use foldhash::{HashMap, HashSet};
use glam::{Vec2, Vec3};
use lodscope_base::geometry::Triangle;

use super::indexed_lod::IndexedLod;
use crate::simplify::PreparedMesh;
use crate::simplify::wedge_mesh::WedgeMesh;

/// A thin part is locked at intervals of this many of the level's edge lengths.
const CELL_EDGES: f32 = 8.0;
/// A part is thin if its radius is under this share of an edge length.
const THIN_RADIUS: f32 = 0.125;
/// The most of a level's triangles that go to holding thin parts. Each hold takes about six.
const TRIANGLE_SHARE: f32 = 0.35;
/// A piece that vanishes is put back if it is longer than this many of the level's edges.
const LOST_EDGES: f32 = 2.0;

/// For each position, the area round it, and how fast that area grows as the surface is inflated. On a tube their ratio
/// is the radius, and over bumps the growth sums to zero.
pub(crate) struct Curvatures(Vec<Vec2>);

impl Curvatures {
    pub(crate) fn new(wedge_mesh: &WedgeMesh) -> Self {
        let mut sums = vec![(0.0, Vec3::ZERO); wedge_mesh.positions.len()];
        for face in &wedge_mesh.faces {
            let [a, b, c] = face.map(|wedge| wedge_mesh.position_of(wedge).position);
            let area_normal = (b - a).cross(c - a);
            let normal = area_normal.normalize_or_zero();
            for (&wedge, opposite) in face.iter().zip([c - b, a - c, b - a]) {
                let (area, gradient) = &mut sums[wedge_mesh.wedges[wedge as usize].position_id as usize];
                *area += area_normal.length() / 6.0;
                *gradient += normal.cross(opposite) / 2.0;
            }
        }
        let curvatures = sums.into_iter().zip(&wedge_mesh.positions).map(|((area, gradient), position)| {
            Vec2::new(area, if position.on_border { gradient.length() } else { gradient.dot(position.normal) })
        });
        Self(curvatures.collect())
    }
}

/// The positions to lock in a level of `faces`: three close together in each stretch of a thin part, the longest first.
pub(super) fn holds(prepared: &PreparedMesh, curvatures: &Curvatures, faces: usize) -> Vec<u32> {
    let positions = &prepared.wedge_mesh.positions;
    let edge = prepared.edge_length(faces);
    let used = || {
        positions
            .iter()
            .zip(0u32..)
            .filter(|(position, _)| position.wedges > 0 && !prepared.cards.has(position.component))
    };
    let cell = |id: u32| {
        (positions[id as usize].component, (positions[id as usize].position / (edge * CELL_EDGES) + 1e3).as_uvec3())
    };
    let mut sums = HashMap::<_, Vec2>::default();
    for (_, id) in used() {
        *sums.entry(cell(id)).or_default() += curvatures.0[id as usize];
    }
    sums.retain(|_, sum| sum.x < sum.y * edge * THIN_RADIUS && sum.y > TAU * edge);
    let mut members = HashMap::<_, Vec<u32>>::default();
    for (_, id) in used().take_while(|_| !sums.is_empty()).filter(|&(_, id)| sums.contains_key(&cell(id))) {
        members.entry(cell(id)).or_default().push(id);
    }
    let mut stretches: Vec<_> = members.into_iter().map(|(cell, ids)| (sums[&cell].y, ids)).collect();
    stretches.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    stretches.truncate((faces as f32 * TRIANGLE_SHARE / 6.0) as usize);

    let mut centres = HashMap::<u32, glam::Vec4>::default();
    for (position, _) in used().take_while(|_| !stretches.is_empty()) {
        *centres.entry(position.component).or_default() += position.position.extend(1.0);
    }
    let hold = |(_, mut ids): (f32, Vec<u32>)| {
        let sort_from = |ids: &mut [u32], from: Vec3| {
            ids.sort_by_cached_key(|&id| positions[id as usize].position.distance_squared(from).to_bits());
        };
        // Start from the outermost position, so that the tip of a part is held.
        let centre = centres[&positions[ids[0] as usize].component];
        sort_from(&mut ids, centre.truncate() / centre.w);
        let outermost = positions[ids[ids.len() - 1] as usize].position;
        sort_from(&mut ids, outermost);
        ids.into_iter().take(3)
    };
    stretches.into_iter().flat_map(hold).collect()
}

/// The positions to lock so that the long pieces which `start` has and `level` has lost keep four corners each.
pub(super) fn holds_of_lost_pieces(
    prepared: &PreparedMesh,
    [start, level]: [&IndexedLod; 2],
    faces: usize,
) -> Vec<u32> {
    let wedge_mesh = &prepared.wedge_mesh;
    let component = |face: &[u32; 3]| wedge_mesh.position_of(face[0]).component;
    let left = HashSet::from_iter(level.faces.iter().map(component));
    let mut lost = BTreeMap::<u32, Vec<u32>>::new();
    for face in start.faces.iter().filter(|face| !left.contains(&component(face))) {
        lost.entry(component(face)).or_default().extend(start.position_ids(*face));
    }
    let place = |id: u32| wedge_mesh.positions[id as usize].position.as_dvec3();
    // Each corner is the point farthest from the triangle of those before it.
    let corners = |ids: Vec<u32>| {
        let farthest = |from: [u32; 3]| {
            let distance = |id: &u32| Triangle(from.map(place)).distance_squared(place(*id));
            ids.iter().copied().max_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(from[0])
        };
        let a = farthest([ids[0]; 3]);
        let b = farthest([a; 3]);
        let c = farthest([a, b, b]);
        (place(a).distance(place(b)) as f32, [a, b, c, farthest([a, b, c])])
    };
    let least_length = LOST_EDGES * prepared.edge_length(faces);
    let mut long = Vec::from_iter(lost.into_values().map(corners).filter(|piece| piece.0 > least_length));
    long.sort_by(|a, b| b.0.total_cmp(&a.0));
    long.into_iter().take((faces as f32 * TRIANGLE_SHARE / 6.0) as usize).flat_map(|piece| piece.1).collect()
}
