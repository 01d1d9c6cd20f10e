//! The edges that steer the simplifier, and those that the health check found fault with.

use foldhash::HashMap;
use glam::{DVec3, Vec2};
use lodscope_asset::draw_mesh::{DrawBatch, DrawMesh};
use lodscope_asset::{Asset, Pose, Topology};
use lodscope_base::geometry::HalfEdge;
use lodscope_measure::features::Segment;
use lodscope_reduce::health;
use lodscope_reduce::simplify::wedge_faces;
use lodscope_reduce::welded::{Face, WeldedMesh};

use super::placed;

/// The lowest feature angle that is marked. Nearly every edge of a scan is softer, and none of those looks like a
/// crease.
const SOFTEST_CREASE_DEG: f32 = 4.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum EdgeKind {
    Crease,
    Seam,
    Border,
    /// An edge of a face that repair removes or flips, or one where more than two faces meet.
    Fault,
}

impl EdgeKind {
    pub const ALL: [Self; 4] = [Self::Crease, Self::Seam, Self::Border, Self::Fault];
}

#[derive(Clone, Copy)]
struct Edge {
    /// Vertex indices in the edge's primitive.
    ends: [u32; 2],
    angle_deg: f32,
}

/// Edges keyed by kind, mesh and primitive, so that they can follow any pose and show on every instance.
pub struct MarkedEdges(HashMap<(EdgeKind, (usize, usize)), Vec<Edge>>);

impl MarkedEdges {
    pub fn new(asset: &Asset) -> Self {
        let mut mesh = WeldedMesh::new(asset);
        let as_read = mesh.faces.clone();
        health::check_and_repair(asset, lodscope_formats::Repairs::default(), &mut mesh);
        let mut marked = HashMap::<_, Vec<_>>::default();
        let mut mark = |kind, face: &Face, corner: usize, angle_deg| {
            let part = &mesh.parts[face.part as usize];
            let ends = [corner, (corner + 1) % 3].map(|corner| face.vertices[corner] - part.first_vertex);
            marked.entry((kind, (part.placement.mesh, part.primitive))).or_default().push(Edge { ends, angle_deg });
        };

        let mut kept = HashMap::<_, usize>::default();
        for face in mesh.faces.iter() {
            *kept.entry(face.vertices).or_default() += 1;
        }
        for face in &as_read {
            match kept.get_mut(&face.vertices) {
                Some(left @ 1..) => *left -= 1,
                _ => {
                    for corner in 0..3 {
                        mark(EdgeKind::Fault, face, corner, 0.0);
                    }
                }
            }
        }
        let wedges = wedge_faces(asset, &mesh);
        let wedges_of = |side: &HalfEdge| {
            let [a, b] = [0, 1].map(|step| wedges[side.face as usize][(usize::from(side.corner) + step) % 3]);
            [a.min(b), a.max(b)]
        };
        for sides in mesh.edges().iter() {
            let mut mark =
                |kind, angle_deg| mark(kind, &mesh.faces[sides[0].face as usize], sides[0].corner.into(), angle_deg);
            match sides {
                [_] => mark(EdgeKind::Border, 0.0),
                [a, b] => {
                    let [first, second] = [a, b].map(|side| mesh.triangle(&mesh.faces[side.face as usize]).normal());
                    let angle_deg = first.cross(second).length().atan2(first.dot(second)).to_degrees() as f32;
                    if angle_deg > SOFTEST_CREASE_DEG {
                        mark(EdgeKind::Crease, angle_deg);
                    }
                    if wedges_of(a) != wedges_of(b) {
                        mark(EdgeKind::Seam, 0.0);
                    }
                }
                _ => mark(EdgeKind::Fault, 0.0),
            }
        }
        Self(marked)
    }

    /// `asset` is the one that the edges were found in.
    pub(crate) fn segments(&self, kind: EdgeKind, asset: &Asset, pose: &Pose) -> Vec<Segment> {
        let mut segments = Vec::new();
        for (posed, edges) in placed(asset, pose).filter_map(|(key, posed)| Some((posed, self.0.get(&(kind, key))?))) {
            let positions = posed.positions();
            let segment =
                |edge: &Edge| Segment { ends: edge.ends.map(|end| positions[end as usize]), angle_deg: edge.angle_deg };
            segments.extend(edges.iter().map(segment));
        }
        segments
    }

    /// The first UV of each line is its angle, so that a shader can tell the creases for any feature angle.
    pub fn lines(&self, kind: EdgeKind, asset: &Asset, pose: &Pose, origin: DVec3) -> DrawMesh {
        let mut lines = DrawBatch::new(None, Topology::Lines);
        for Segment { ends, angle_deg } in self.segments(kind, asset, pose) {
            lines.positions.extend(ends.map(|end| (end - origin).as_vec3()));
            lines.uvs[0].extend([Vec2::splat(angle_deg); 2]);
        }
        lines.indices.extend(0..lines.positions.len() as u32);
        // A face with no area may have no edge that is long enough to see.
        let points = DrawBatch { topology: Topology::Points, ..lines.clone() };
        let batches = [lines].into_iter().chain((kind == EdgeKind::Fault).then_some(points));
        DrawMesh { batches: batches.filter(|batch| !batch.indices.is_empty()).collect() }
    }
}
