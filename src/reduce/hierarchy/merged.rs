//! The source as one list of vertices, which every piece indexes. No vertex ever moves, so pieces meet exactly.

use foldhash::HashMap;
use glam::{DVec3, Vec2, Vec3};
use lodscope_asset::{Array, Asset, Mesh, Primitive, Semantic, Stream, join, origin_for};
use lodscope_base::error::Invalid;
use lodscope_base::geometry::{Bvh, Surface};
use lodscope_measure::ConnectedSurface;
use meshopt::SimplifyVertex;

use crate::welded::WeldedMesh;

/// What meshopt weighs besides the position. A stream that a primitive lacks is zero.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct VertexAttributes {
    pub normal: Vec3,
    /// Roughly gamma-encoded, not linear.
    pub color: Vec3,
    /// The UV of the material's first texture.
    pub uv: Vec2,
}

/// meshopt's weight for each float of [`VertexAttributes`], the same as in Preview quality.
const WEIGHTS: [f32; 8] = [0.1, 0.1, 0.1, 1.0, 1.0, 1.0, 1.0, 1.0];

pub(crate) struct MergedMesh {
    /// The source flattened to one mesh on one node.
    flattened: Asset,
    origin: DVec3,
    /// Where each primitive's vertices start.
    firsts: Vec<u32>,
    pub faces: Vec<[u32; 3]>,
    /// Relative to `origin`.
    pub positions: Vec<Vec3>,
    pub attributes: Vec<VertexAttributes>,
    /// For each vertex, the first vertex at the same position.
    pub place_of: Vec<u32>,
    /// Marks the seams of UVs, labels and materials.
    pub flags: Vec<SimplifyVertex>,
    /// [`WEIGHTS`], cut off after the last attribute that is not zero everywhere.
    pub weights: &'static [f32],
}

/// A warning that lists what merging drops from the asset. None if it drops nothing.
pub(crate) fn losses(asset: &Asset) -> Option<String> {
    let lost = [
        (asset.can_move(), "animations, skins and morph targets"),
        (asset.placed_primitives().any(|(_, primitive)| primitive.faces().is_empty()), "points and lines"),
        (!asset.helper_placements().is_empty(), "collision shapes"),
        (asset.placements().len() > 1, "separate nodes"),
    ];
    let lost: Vec<_> = lost.into_iter().filter(|lost| lost.0).map(|lost| lost.1).collect();
    (!lost.is_empty()).then(|| format!("The pieces are of one mesh in the rest pose, without its {}.", lost.join("; ")))
}

impl MergedMesh {
    pub(crate) fn new(asset: &Asset, name: &str) -> Result<Self, Invalid> {
        let origin = origin_for(asset.bounds().0);
        let flattened = join::flattened(asset, name, origin)?;
        let welded = WeldedMesh::new(&flattened);
        let primitives = &flattened.meshes()[0].primitives;
        let mut first_at = vec![None; welded.points.len()];
        let place_of: Vec<u32> = welded
            .point_of
            .iter()
            .zip(0..)
            .map(|(&point, vertex)| *first_at[point as usize].get_or_insert(vertex))
            .collect();
        let apart: Vec<_> = primitives.iter().flat_map(Primitive::positions).copied().collect();
        let attributes: Vec<_> =
            primitives.iter().flat_map(|primitive| vertex_attributes(&flattened, primitive)).collect();
        let numbers: &[[f32; WEIGHTS.len()]] = bytemuck::cast_slice(&attributes);
        let used = numbers.iter().filter_map(|row| row.iter().rposition(|&number| number != 0.0)).max();
        let mut merged = Self {
            origin,
            firsts: welded.parts.iter().map(|part| part.first_vertex).collect(),
            faces: welded.faces.iter().map(|face| face.vertices).collect(),
            // Vertices that differed only by rounding get exactly the same position.
            positions: place_of.iter().map(|&first| apart[first as usize] + 0.0).collect(),
            weights: &WEIGHTS[..used.map_or(0, |last| last + 1)],
            flags: vec![SimplifyVertex::None; place_of.len()],
            attributes,
            place_of,
            flattened,
        };
        merged.mark_seams();
        Ok(merged)
    }

    fn mark_seams(&mut self) {
        let mut is_seam = vec![false; self.place_of.len()];
        for (&first, vertex) in self.place_of.iter().zip(0..).filter(|&(&first, vertex)| first != vertex) {
            let [a, b] = [first, vertex].map(|vertex| self.primitive_of(vertex));
            let [row_a, row_b] = [first, vertex].map(|vertex| (vertex - self.firsts[a]) as usize);
            let mut marks = self.source_primitives()[a]
                .streams()
                .iter()
                .filter(|stream| matches!(stream.semantic, Semantic::Uv(_) | Semantic::Custom(_)));
            is_seam[first as usize] |= a != b || marks.any(|mark| mark.array.row(row_a) != mark.array.row(row_b));
        }
        for (flags, _) in self.flags.iter_mut().zip(&self.place_of).filter(|(_, first)| is_seam[**first as usize]) {
            *flags = SimplifyVertex::Protect;
        }
    }

    fn source_primitives(&self) -> &[Primitive] {
        &self.flattened.meshes()[0].primitives
    }

    /// Whether the mesh has vertex colours or textures.
    pub(crate) fn has_pattern(&self) -> bool {
        self.weights.len() > 3
    }

    pub(crate) fn primitives(&self) -> usize {
        self.firsts.len()
    }

    pub(crate) fn primitive_of(&self, vertex: u32) -> usize {
        self.firsts.partition_point(|&first| first <= vertex) - 1
    }

    /// A vertex's position in asset space.
    #[inline]
    pub(crate) fn point(&self, vertex: u32) -> DVec3 {
        self.positions[vertex as usize].as_dvec3() + self.origin
    }

    /// The whole source as a surface, with faces in the order of [`Self::faces`].
    pub(crate) fn whole(&self) -> ConnectedSurface {
        let points = (0..self.positions.len() as u32).map(|vertex| self.point(vertex)).collect();
        ConnectedSurface::new(Bvh::new(Surface { points, faces: self.faces.clone() }), &self.places(&self.faces))
    }

    /// A surface of just `faces`, with three unshared points for each.
    pub(crate) fn sheet(&self, faces: &[[u32; 3]]) -> ConnectedSurface {
        let points = faces.as_flattened().iter().map(|&vertex| self.point(vertex)).collect();
        let unshared_faces = (0..faces.len() as u32).map(|face| [0, 1, 2].map(|corner| face * 3 + corner)).collect();
        ConnectedSurface::new(Bvh::new(Surface { points, faces: unshared_faces }), &self.places(faces))
    }

    fn places(&self, faces: &[[u32; 3]]) -> Vec<[u32; 3]> {
        faces.iter().map(|face| face.map(|vertex| self.place_of[vertex as usize])).collect()
    }

    pub(crate) fn asset(&self, mesh: Mesh) -> Asset {
        self.flattened.with_meshes(vec![mesh])
    }

    /// A mesh of the batches' faces, in order and with every stream. Batches share no vertices, and `colors` gives each
    /// one a colour.
    pub(crate) fn mesh<'a>(
        &self,
        batches: impl IntoIterator<Item = &'a [[u32; 3]]>,
        colors: Option<&[[f32; 3]]>,
    ) -> Mesh {
        #[derive(Clone, Default)]
        struct Choice {
            rows: Vec<u32>,
            positions: Vec<[f32; 3]>,
            colors: Vec<[f32; 3]>,
            indices: Vec<u32>,
        }
        let mut choices = vec![Choice::default(); self.primitives()];
        let mut places = HashMap::default();
        for (batch, faces) in batches.into_iter().enumerate() {
            places.clear();
            for face in faces {
                let primitive = self.primitive_of(face[0]);
                let choice = &mut choices[primitive];
                let first = self.firsts[primitive];
                for &vertex in face {
                    let place = *places.entry((primitive, vertex)).or_insert_with(|| {
                        // Where materials meet at a point, meshopt may hand a face the other material's vertex.
                        let source_vertex = if self.primitive_of(vertex) == primitive { vertex } else { face[0] };
                        choice.rows.push(source_vertex - first);
                        choice.positions.push(self.positions[vertex as usize].into());
                        choice.colors.extend(colors.map(|colors| colors[batch]));
                        choice.rows.len() as u32 - 1
                    });
                    choice.indices.push(place);
                }
            }
        }
        let primitive = |(choice, whole): (Choice, &Primitive)| {
            let is_kept = |stream: &&Stream| colors.is_none() || stream.semantic != Semantic::Color(0);
            let gathered = |stream: &Stream| Stream::new(stream.semantic.clone(), stream.array.gather(&choice.rows));
            let mut streams = vec![Stream::new(Semantic::Position, Array::from_rows(choice.positions))];
            streams.extend(whole.streams()[1..].iter().filter(is_kept).map(gathered));
            streams.extend(colors.map(|_| Stream::new(Semantic::Color(0), Array::from_rows(choice.colors))));
            whole.with_geometry(choice.indices, streams).expect("its rows are those of a valid primitive")
        };
        self.flattened.meshes()[0]
            .with_primitives(choices.into_iter().zip(self.source_primitives()).map(primitive).collect())
    }
}

fn vertex_attributes<'a>(asset: &Asset, primitive: &'a Primitive) -> impl Iterator<Item = VertexAttributes> + use<'a> {
    let map = primitive.material().and_then(|index| asset.resolved_materials()[index].maps().next());
    let uvs = map.and_then(|map| primitive.stream(&Semantic::Uv(map.uv_set)));
    let normals = primitive.stream(&Semantic::Normal);
    let colors = primitive.stream(&Semantic::Color(0));
    (0..primitive.vertex_count()).map(move |row| VertexAttributes {
        normal: normals.map_or(Vec3::ZERO, |normals| normals.vec3(row)),
        color: colors.map_or(Vec3::ZERO, |colors| colors.vec3(row).clamp(Vec3::ZERO, Vec3::ONE).sqrt()),
        uv: uvs.map_or(Vec2::ZERO, |uvs| uvs.vec2(row)),
    })
}
