//! Finds the UV sets that could be lightmaps. An engine bakes light once, for level 0, and all levels read that map.

use std::collections::BTreeSet;

use glam::{DVec2, DVec3};
use lodscope_base::geometry::Triangle;

use super::{Asset, Primitive, Semantic};

/// How far outside 0 to 1 a UV may lie, to allow for rounding at the map's edge.
const MARGIN: f64 = 0.01;
/// Overlap is tested on a grid with this many points a side.
const GRID: usize = 256;
/// The share of covered grid points that may overlap, since charts that touch share a few.
const MAX_OVERLAP: f64 = 0.01;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lightmap {
    /// The highest set that could be one. Sets are numbered with no gap, so a level needs those below it too.
    pub last_set: u32,
    /// Whether all nodes lie side by side in one map. Otherwise the engine gives each node a map, and a merged node
    /// could read none of them.
    pub is_shared: bool,
}

fn charted_faces(primitive: &Primitive, set: u32) -> impl Iterator<Item = Triangle> {
    let uvs = primitive.stream(&Semantic::Uv(set)).into_iter();
    uvs.flat_map(|uvs| {
        primitive
            .faces()
            .iter()
            .map(|face| Triangle(face.map(|vertex| uvs.vec2(vertex as usize).as_dvec2().extend(0.0))))
    })
}

/// Whether a set lies within 0 to 1 and its faces' total area fits there. A set that tiles, is reused by many leaves or
/// holds data fails.
fn could_be_lightmap(primitive: &Primitive, set: u32) -> bool {
    let is_inside = |uv: DVec3| uv.min_element() >= -MARGIN && uv.max_element() <= 1.0 + MARGIN;
    let area: f64 = charted_faces(primitive, set).map(|face| face.area()).sum();
    area > 0.0 && area <= 1.0 + 4.0 * MARGIN && charted_faces(primitive, set).flat_map(|face| face.0).all(is_inside)
}

/// Whether the faces of different placements overlap in a UV set.
fn placements_overlap(asset: &Asset, set: u32) -> bool {
    let mut owners = vec![None; GRID * GRID];
    let [mut covered, mut shared] = [0.0; 2];
    for (placement, primitive) in asset.placed_primitives() {
        let owner = Some((placement.node, placement.instance));
        for face in charted_faces(primitive, set) {
            let [a, b, c] = face.0.map(|uv| uv.truncate() * GRID as f64);
            let [low, high] = [a.min(b).min(c), a.max(b).max(c)].map(|corner| corner.round().as_usizevec2());
            for (x, y) in (low.y..high.y.min(GRID)).flat_map(|y| (low.x..high.x.min(GRID)).map(move |x| (x, y))) {
                let point = DVec2::new(x as f64, y as f64) + 0.5;
                let sides = [(a, b), (b, c), (c, a)].map(|(from, to)| (to - from).perp_dot(point - from));
                if sides.iter().all(|&side| side > 0.0) || sides.iter().all(|&side| side < 0.0) {
                    let before = std::mem::replace(&mut owners[y * GRID + x], owner);
                    covered += f64::from(before.is_none());
                    shared += f64::from(before.is_some() && before != owner);
                }
            }
        }
    }
    shared > covered * MAX_OVERLAP
}

impl Lightmap {
    /// None if no UV set after the first could be a lightmap.
    pub fn of(asset: &Asset) -> Option<Self> {
        let meshes: BTreeSet<_> = asset.placements().iter().map(|placement| placement.mesh).collect();
        let primitives = meshes.into_iter().flat_map(|mesh| &asset.meshes()[mesh].primitives);
        let sets: BTreeSet<_> = primitives
            .flat_map(|primitive| primitive.uv_sets().filter(move |&set| set > 0 && could_be_lightmap(primitive, set)))
            .collect();
        Some(Self { last_set: *sets.last()?, is_shared: !sets.iter().any(|&set| placements_overlap(asset, set)) })
    }
}
