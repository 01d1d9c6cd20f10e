//! What the fit needs to know of the source, whatever the settings.

use crate::base::geometry::{DisjointSets, Edges};
use crate::reduce::simplify::PreparedMesh;
use crate::reduce::simplify::attributes::AttributeKind;

/// A piece of surface with no seam across it.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct UvChart {
    /// About the radius of the largest circle in it: what is lost when it goes.
    pub inradius: f32,
    /// The length on the surface of one unit of its UVs.
    pub uv_length: f32,
}

/// An edge of the source, as seen from one side of any seam on it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Span {
    pub face: u32,
    pub corner: u8,
    pub is_seam: bool,
}

pub(crate) struct SourceCharts {
    /// For each wedge.
    pub chart_of: Vec<u32>,
    /// A chart is named after one of its wedges.
    pub charts: Vec<UvChart>,
    pub spans: Vec<Span>,
    /// For each face.
    pub normals: Vec<glam::Vec3>,
}

impl SourceCharts {
    pub(crate) fn new(PreparedMesh { wedge_mesh, attributes, .. }: &PreparedMesh) -> Self {
        let mut sets = DisjointSets::new(wedge_mesh.wedges.len());
        for &[a, b, c] in &wedge_mesh.faces {
            sets.join(a, b);
            sets.join(a, c);
        }
        let chart_of = sets.into_labels();
        // Twice the area, the perimeter, and the edges' total length on the surface and in UV.
        let mut sums = vec![[0.0; 4]; chart_of.len()];
        for &face in &wedge_mesh.faces {
            sums[chart_of[face[0] as usize] as usize][0] += wedge_mesh.triangle(face).area_normal().length() as f32;
        }
        let mut spans = Vec::new();
        for sides in Edges::new(wedge_mesh.faces.iter().copied()).iter() {
            let side = sides[0];
            let is_end = sides.len() == 1;
            let from = wedge_mesh.position_id(side.from);
            let to = wedge_mesh.position_id(side.to);
            let sums = &mut sums[chart_of[side.from as usize] as usize];
            let steps = attributes.row(side.from).iter().zip(attributes.row(side.to)).zip(&attributes.kinds);
            let length = from.position.distance(to.position);
            sums[1] += if is_end { length } else { 0.0 };
            sums[2] += length;
            sums[3] += steps
                .filter(|step| *step.1 == AttributeKind::Uv)
                .map(|((a, b), _)| (a - b) * (a - b))
                .sum::<f32>()
                .sqrt();
            spans.push(Span {
                face: side.face,
                corner: side.corner,
                is_seam: is_end && (from.on_seam() || to.on_seam()),
            });
        }
        let chart = |[double_area, perimeter, length, uv_length]: [f32; 4]| UvChart {
            inradius: (double_area / perimeter.max(1e-12)).min(double_area.sqrt() * 0.4),
            // Faces that all take one colour from a palette have no UVs to speak of, only noise.
            uv_length: (length / uv_length.max(1e-12)).min(4.0),
        };
        let normals = wedge_mesh.faces.iter().map(|&face| wedge_mesh.triangle(face).normal().as_vec3()).collect();
        Self { chart_of, charts: sums.into_iter().map(chart).collect(), spans, normals }
    }
}
