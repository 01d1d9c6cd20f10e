//! The pieces that seams cut the source into.

use glam::Vec2;
use lodscope_base::geometry::{DisjointSets, Edges};

use super::attributes::{AttributeKind, Attributes};
use super::wedge_mesh::WedgeMesh;

/// The cap on a chart's `uv_length`. Faces that all take one colour from a palette have UVs that differ only by noise.
const MAX_UV_LENGTH: f32 = 4.0;

/// A piece of surface with no seam across it.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Chart {
    /// About the radius of the largest circle in the chart: the size of what is lost if the chart disappears.
    pub inradius: f32,
    /// The length on the surface of one UV unit.
    pub uv_length: f32,
    /// The reciprocal of `uv_length`, without its cap.
    pub uv_per_length: f32,
}

pub(super) struct Charts {
    pub of_face: Vec<u32>,
    pub list: Vec<Chart>,
}

impl Charts {
    /// `edges` connect positions, not wedges.
    pub(super) fn new(wedge_mesh: &WedgeMesh, attributes: &Attributes, edges: &Edges) -> Self {
        let mut sets = DisjointSets::new(wedge_mesh.wedges.len());
        for &[a, b, c] in &wedge_mesh.faces {
            sets.join(a, b);
            sets.join(a, c);
        }
        let mut numbers = vec![None; wedge_mesh.wedges.len()];
        let mut unused = 0..;
        let number = |face: &[u32; 3]| {
            let number = &mut numbers[sets.find(face[0]) as usize];
            *number = number.or_else(|| unused.next());
            number.unwrap_or_default()
        };
        let of_face: Vec<u32> = wedge_mesh.faces.iter().map(number).collect();

        // For each chart: twice its area and its perimeter, then its edges' total length on the surface and in UV.
        let mut sums = vec![[Vec2::ZERO; 2]; unused.start as usize];
        for (&face, &chart) in wedge_mesh.faces.iter().zip(&of_face) {
            sums[chart as usize][0].x += wedge_mesh.triangle(face).area_normal().length() as f32;
        }
        let uv_columns: Vec<_> = attributes.columns_of(AttributeKind::Uv).collect();
        for sides in edges.iter() {
            for side in sides {
                let [from, to] = wedge_mesh.wedges_on(side);
                let length = wedge_mesh.position_of(from).position.distance(wedge_mesh.position_of(to).position);
                let step = |&column: &usize| (attributes.row(from)[column] - attributes.row(to)[column]).powi(2);
                let [outline, lengths] = &mut sums[of_face[side.face as usize] as usize];
                outline.y += if wedge_mesh.is_chart_border(sides) { length } else { 0.0 };
                *lengths += Vec2::new(length, uv_columns.iter().map(step).sum::<f32>().sqrt());
            }
        }
        let chart = |[outline, lengths]: [Vec2; 2]| Chart {
            inradius: (outline.x / outline.y.max(1e-12)).min(outline.x.sqrt() * 0.4),
            uv_length: (lengths.x / lengths.y.max(1e-12)).min(MAX_UV_LENGTH),
            uv_per_length: lengths.y / lengths.x.max(1e-12),
        };
        Self { of_face, list: sums.into_iter().map(chart).collect() }
    }

    pub(super) fn at(&self, face: u32) -> &Chart {
        &self.list[self.of_face[face as usize] as usize]
    }
}
