//! The values on each wedge that a level should keep, besides its position.

use foldhash::HashMap;
use glam::{Vec2, Vec3};
use lodscope_asset::{Asset, Primitive, Semantic, Stream};
use lodscope_measure::raster::directions;
use rayon::iter::ParallelIterator;

use super::motion::{Moves, POSES};
use super::wedge_mesh::WedgeMesh;
use crate::welded::WeldedMesh;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum AttributeKind {
    Normal,
    Uv,
    Color,
    Motion,
}

/// The most attribute columns that meshopt accepts.
const MAX_COLUMNS: usize = 32;
/// The largest scale for a further UV set. A set that needs more holds data or noise, not a mapping.
const MAX_UV_GAIN: f32 = 16.0;
/// The length of a label's code. Two labels differ by more than two colours do, so that a small region outlasts a tint.
const LABEL_CONTRAST: f32 = 2.0;

/// A row for each wedge. A column that is the same everywhere is left out, and so costs no time.
pub(crate) struct Attributes {
    pub kinds: Vec<AttributeKind>,
    pub values: Vec<f32>,
}

impl Attributes {
    pub(crate) fn new(
        asset: &Asset,
        mesh: &WeldedMesh,
        wedge_mesh: &WedgeMesh,
        normals: &[Vec3],
        moves: &[Moves],
    ) -> Self {
        let wedges = &wedge_mesh.wedges;
        let mut kinds = Vec::new();
        let mut columns = Vec::new();
        let mut add = |kind: AttributeKind, width: usize, value: &dyn Fn(usize, usize) -> f32| {
            for component in 0..width {
                let column = || (0..wedges.len()).map(|wedge| value(wedge, component));
                if column().any(|entry| entry != value(0, component)) && kinds.len() < MAX_COLUMNS {
                    kinds.push(kind);
                    columns.push(Vec::from_iter(column()));
                }
            }
        };
        let primitives: Vec<_> = mesh.parts.iter().map(|part| part.primitive_of(asset)).collect();
        let place = |wedge: usize| {
            let part = wedges[wedge].part as usize;
            (part, (wedges[wedge].vertex - mesh.parts[part].first_vertex) as usize)
        };
        let streams =
            |semantic: Semantic| Vec::from_iter(primitives.iter().map(|primitive| primitive.stream(&semantic)));

        add(AttributeKind::Normal, 3, &|wedge, axis| normals[wedge][axis]);
        let first_uvs = streams(Semantic::Uv(0));
        add(AttributeKind::Uv, 2, &|wedge, axis| {
            let (part, vertex) = place(wedge);
            first_uvs[part].map_or(0.0, |uvs| uvs.vec2(vertex)[axis])
        });
        let colors = streams(Semantic::Color(0));
        add(AttributeKind::Color, 4, &|wedge, channel| {
            let (part, vertex) = place(wedge);
            colors[part].map_or(0.0, |colors| colors.vec4(vertex)[channel])
        });
        let codes: Vec<_> = primitives.iter().map(|primitive| label_codes(primitive)).collect();
        add(AttributeKind::Color, 3, &|wedge, axis| {
            let (part, vertex) = place(wedge);
            codes[part].get(vertex).map_or(0.0, |code| code[axis])
        });
        let further_sets: std::collections::BTreeSet<_> =
            primitives.iter().flat_map(|primitive| primitive.uv_sets()).filter(|&set| set > 0).collect();
        for set in further_sets {
            let uvs = streams(Semantic::Uv(set));
            let gains = uv_gains(mesh, &primitives, set);
            add(AttributeKind::Uv, 2, &|wedge, axis| {
                let (part, vertex) = place(wedge);
                uvs[part].map_or(0.0, |uvs| uvs.vec2(vertex)[axis] * gains[part])
            });
        }
        // Motion goes last, since only meshopt reads these columns, and it can do with fewer poses.
        if !moves.is_empty() {
            add(AttributeKind::Motion, 3 * POSES, &|wedge, column| moves[wedge][column / 3][column % 3]);
        }
        let values = (0..wedges.len()).flat_map(|wedge| columns.iter().map(move |column| column[wedge])).collect();
        Self { kinds, values }
    }

    pub(crate) fn columns_of(&self, kind: AttributeKind) -> impl Iterator<Item = usize> {
        (0..self.kinds.len()).filter(move |&column| self.kinds[column] == kind)
    }

    pub(crate) fn row(&self, wedge: u32) -> &[f32] {
        &self.values[wedge as usize * self.kinds.len()..][..self.kinds.len()]
    }
}

/// For each part, the scale that makes a slide in a further UV set count as much as one in the first. A lightmap's UVs
/// are far smaller than those of a tiling texture. Zero for a copy of the first set.
fn uv_gains(mesh: &WeldedMesh, primitives: &[&Primitive], set: u32) -> Vec<f32> {
    let sets: Vec<_> =
        primitives.iter().map(|primitive| [0, set].map(|set| primitive.stream(&Semantic::Uv(set)))).collect();
    // For each part, the summed edge lengths on the surface, in the first UV set, and in `set`.
    let mut lengths = vec![Vec3::ZERO; primitives.len()];
    for face in &mesh.faces {
        let part = face.part as usize;
        let [a, b, _] = mesh.triangle(face).0;
        let [first, further] = sets[part].map(|uvs| {
            let uv = |corner: usize| {
                uvs.map_or(Vec2::ZERO, |uvs| uvs.vec2((face.vertices[corner] - mesh.parts[part].first_vertex) as usize))
            };
            uv(0).distance(uv(1))
        });
        lengths[part] += Vec3::new(a.distance(b) as f32, first, further);
    }
    let gain = |(length, [first, further]): (Vec3, &[_; 2])| {
        if first == further { 0.0 } else { (length.x.max(length.y) / length.z).min(MAX_UV_GAIN) }
    };
    lengths.into_iter().zip(&sets).map(gain).collect()
}

/// For each vertex, a vector that encodes its labels, so that moving the border between two labels has a cost. Empty if
/// there is no such border: per-face labels make seams, and per-vertex ids mark out no region.
fn label_codes(primitive: &Primitive) -> Vec<Vec3> {
    let marks_regions = |stream: &&Stream| {
        let is_mixed = |face: &&[u32; 3]| {
            face.iter().any(|&vertex| stream.array.row(vertex as usize) != stream.array.row(face[0] as usize))
        };
        (1..=primitive.faces().len() / 2).contains(&primitive.faces().iter().filter(is_mixed).count())
    };
    let labels: Vec<_> = primitive.streams().iter().filter(|stream| stream.is_label()).filter(marks_regions).collect();
    if labels.is_empty() {
        return Vec::new();
    }
    let mut ranks = HashMap::default();
    let rank = |vertex: usize| {
        let key: Vec<_> =
            labels.iter().flat_map(|stream| stream.array.row(vertex)).map(|&value| value as i64).collect();
        let next = ranks.len();
        *ranks.entry(key).or_insert(next)
    };
    let rank_of: Vec<_> = (0..primitive.vertex_count()).map(rank).collect();
    // Spread the codes evenly over a sphere, so that no two are much alike and none lies between two others.
    let codes: Vec<_> = directions(ranks.len()).map(|direction| direction.as_vec3() * LABEL_CONTRAST).collect();
    rank_of.into_iter().map(|rank| codes[rank]).collect()
}
